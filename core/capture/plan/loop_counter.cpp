#include "core/capture/plan/loop_counter.h"

#include <algorithm>
#include <span>
#include <utility>
#include <vector>

namespace wg {
namespace {

// The layers of a model also repeat, but the host launches them quickly and does not wait between them. A graph that
// repeats is no layer.
constexpr DurationNs loopSettledAfterNs = 50 * millisecond;
constexpr std::uint64_t settledAfterWaits = 2;

// A program with so few kernels has no layers.
constexpr std::size_t fewKernels = 8;
constexpr std::uint64_t settledAfterLaunches = 200;

// A kernel or two that run far less often than all others, and after them, only check or log a value.
constexpr std::size_t mostLoggingKernels = 2;
constexpr std::uint64_t loggingPeriod = 8;

constexpr std::size_t mostHandles = 65536;

} // namespace

std::optional<std::uint64_t> LoopCounter::launched(const void* handle, bool isGraph, TimeNs now)
{
    if (m_launches.size() >= mostHandles && !m_launches.contains(handle))
        return std::nullopt;
    const auto [entry, isNew] = m_launches.try_emplace(handle, Launches{.order = m_launches.size()});
    Launches& launches = entry->second;
    ++launches.inAll;
    if (isNew) {
        ++m_window;
        m_windowBeginNs = now;
        m_unrepeated = m_waits = m_windowLaunches = 0;
        m_isSettled = false;
    } else if (!m_isSettled) {
        launches.inWindow = std::exchange(launches.window, m_window) == m_window ? launches.inWindow + 1 : 1;
        if (launches.inWindow <= 2)
            launches.inWindow == 1 ? ++m_unrepeated : --m_unrepeated;
        const bool isSimple = m_launches.size() <= fewKernels && ++m_windowLaunches >= settledAfterLaunches;
        if (m_unrepeated == 0 &&
            (isGraph || isSimple || now - m_windowBeginNs >= loopSettledAfterNs || m_waits >= settledAfterWaits))
            settle();
    }
    return m_anchor == handle ? std::optional(launches.inAll - 1) : std::nullopt;
}

void LoopCounter::settle()
{
    m_isSettled = true;
    if (m_anchor && m_launches[*m_anchor].window == m_window)
        return;
    std::vector<std::pair<const void*, Launches>> loop;
    std::ranges::copy_if(m_launches, std::back_inserter(loop),
                         [&](const auto& each) { return each.second.window == m_window; });
    const auto countOf = [](const auto& each) { return each.second.inWindow; };
    std::ranges::sort(loop, {}, countOf);
    auto rarest = loop.begin();
    for (std::size_t i = 1; i <= mostLoggingKernels && i < loop.size(); ++i) {
        const auto cameLater = [&](const auto& each) { return each.second.order > loop[i].second.order; };
        if (countOf(loop[i]) >= loggingPeriod * countOf(loop[i - 1]) &&
            std::ranges::all_of(std::span(loop).first(i), cameLater))
            rarest = loop.begin() + static_cast<std::ptrdiff_t>(i);
    }
    // The window need not end with a step, so counts that differ by one are equal.
    const auto end = std::ranges::upper_bound(loop, countOf(*rarest) + 1, {}, countOf);
    m_anchor = std::ranges::min_element(rarest, end, {}, [](const auto& each) { return each.second.order; })->first;
}

} // namespace wg
