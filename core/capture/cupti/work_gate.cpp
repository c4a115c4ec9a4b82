#include "core/capture/cupti/work_gate.h"

#include <atomic>
#include <utility>

namespace wg {
namespace {

/// How deep this thread is in gated calls. The thread that closed the gate counts as one deep, so it passes freely.
thread_local int depthInGate = 0;
thread_local std::uint64_t gateOfDepth = 0;

std::atomic<std::uint64_t> gatesMade = 0;

constexpr std::chrono::seconds patienceBeforeSeal(3);

} // namespace

WorkGate::WorkGate() : m_number(++gatesMade) {}

/// A thread that was inside a call when an earlier capture ended never left that capture's gate.
int& WorkGate::depth() const
{
    if (std::exchange(gateOfDepth, m_number) != m_number)
        depthInGate = 0;
    return depthInGate;
}

bool WorkGate::waitUntilOpen(std::unique_lock<std::mutex>& lock)
{
    while (m_closed && !m_breached && !m_retired) {
        if (m_changed.wait_for(lock, patienceBeforeSeal) == std::cv_status::timeout && m_closed && !m_sealed) {
            m_breached = true;
            m_changed.notify_all();
        }
    }
    return !m_closed && !m_retired;
}

void WorkGate::enter()
{
    if (depth()++ > 0)
        return;
    std::unique_lock lock(m_mutex);
    waitUntilOpen(lock);
    ++m_inside;
}

void WorkGate::leave()
{
    if (depth() == 0)
        return;
    if (--depth() > 0)
        return;
    const std::scoped_lock lock(m_mutex);
    if (--m_inside == 0 && m_closed)
        m_changed.notify_all();
}

bool WorkGate::close(DurationNs patienceNs)
{
    if (depth() > 0)
        return false;
    std::unique_lock lock(m_mutex);
    if (!waitUntilOpen(lock))
        return false;
    m_closed = true;
    m_sealed = m_breached = false;
    if (m_changed.wait_for(lock, std::chrono::nanoseconds(patienceNs), [this] { return m_inside == 0 || m_retired; }) &&
        !m_retired) {
        depth() = 1;
        return true;
    }
    m_closed = false;
    m_changed.notify_all();
    return false;
}

bool WorkGate::seal()
{
    const std::scoped_lock lock(m_mutex);
    m_sealed = !m_breached && !m_retired;
    return m_sealed;
}

void WorkGate::retire(DurationNs patienceNs)
{
    std::unique_lock lock(m_mutex);
    m_changed.wait_for(lock, std::chrono::nanoseconds(patienceNs), [this] { return !m_closed; });
    m_retired = true;
    m_changed.notify_all();
}

void WorkGate::open()
{
    depth() = 0;
    const std::scoped_lock lock(m_mutex);
    m_closed = false;
    m_changed.notify_all();
}

} // namespace wg
