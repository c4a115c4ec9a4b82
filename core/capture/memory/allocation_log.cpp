#include "core/capture/memory/allocation_log.h"

#include <algorithm>

namespace wg {
namespace {

/// A program may try again and again until another frees memory. After this many, failures are written only so often.
constexpr std::uint64_t mostFailuresAtOnce = 1000;
constexpr DurationNs failureIntervalNs = 100 * millisecond;

} // namespace

void AllocationLog::add(const AllocationRecord& record)
{
    const std::scoped_lock lock(m_mutex);
    if (m_context.capturing)
        releaseHeldBack();
    else if (record.bytes > 0)
        return void(m_heldBack[{record.address, record.allocator}] = record);
    else if (m_heldBack.erase({record.address, record.allocator}) != 0)
        return;
    m_allocations.push_back(record);
}

void AllocationLog::add(const TensorTotalsRecord& record)
{
    const std::scoped_lock lock(m_mutex);
    m_totals.push_back(record);
}

void AllocationLog::releaseHeldBack()
{
    if (m_heldBack.empty())
        return;
    for (const auto& [key, record] : std::exchange(m_heldBack, {}))
        m_allocations.push_back(record);
    std::ranges::stable_sort(m_allocations, {}, &AllocationRecord::startNs);
}

void AllocationLog::write(bool withHeldBack)
{
    const std::scoped_lock writing(m_writeMutex);
    std::unique_lock lock(m_mutex);
    if (withHeldBack)
        releaseHeldBack();
    std::vector<AllocationRecord> allocations;
    allocations.reserve(m_allocations.size()); // The program's threads then seldom allocate.
    std::swap(allocations, m_allocations);
    const std::vector<TensorTotalsRecord> totals = std::exchange(m_totals, {});
    lock.unlock();
    m_context.out.write(totals);
    m_context.out.write(allocations);
}

void AllocationLog::addFailure(AllocationFailureRecord record)
{
    record.startNs = wallClockNs();
    std::unique_lock lock(m_mutex);
    if (++m_failures > mostFailuresAtOnce && record.startNs - m_lastFailureNs < failureIntervalNs)
        return;
    m_lastFailureNs = record.startNs;
    lock.unlock();

    CUcontext current = nullptr;
    std::size_t free = 0;
    std::size_t total = 0;
    if (m_context.driver.ctxGetCurrent(&current) == CUDA_SUCCESS && current &&
        m_context.deviceOf(current) == record.device && m_context.driver.memGetInfo(&free, &total) == CUDA_SUCCESS)
        record.freeBytes = static_cast<std::int64_t>(free);
    write(true);
    m_context.out.writeOne(record);
}

} // namespace wg
