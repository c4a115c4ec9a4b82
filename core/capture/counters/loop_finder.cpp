#include "core/capture/counters/loop_finder.h"

#include <algorithm>

namespace wg {
namespace {

// The host launches a model's layers quickly, and does not wait between them.
constexpr DurationNs settledAfterNs = 50 * millisecond;
constexpr std::uint64_t settledAfterWaits = 2;

// The launches before the latest new kernel hold the first step, so as many again hold a whole one. A loop that comes
// late in a long run need not wait for that many.
constexpr std::uint64_t launchesOfLongStep = 2000;
constexpr DurationNs longStepNs = second;

// A framework sets its tensors up in short loops over a kernel or two.
constexpr std::size_t smallLoopKernels = 3;
constexpr std::uint64_t launchesOfSmallLoop = 200;

/// One kernel in this many may be rarer than a step: those that log a value, or were left from the warm-up.
constexpr std::size_t rarerThanStep = 8;

const KnownKernel* markerBetween(const LaunchHistory& history, std::uint64_t begin, std::uint64_t end)
{
    std::vector<std::pair<const KnownKernel*, std::uint64_t>> counts;
    std::map<const KnownKernel*, std::size_t> indices;
    for (const auto& [variant, launches] : history.between(begin, end)) {
        const auto [entry, isNew] = indices.try_emplace(variant->kernel, counts.size());
        if (isNew)
            counts.emplace_back(variant->kernel, 0);
        counts[entry->second].second += launches;
    }
    if (counts.empty() || (counts.size() <= smallLoopKernels && end - begin < launchesOfSmallLoop))
        return nullptr;
    std::ranges::stable_sort(counts, {}, [](const auto& count) { return count.second; });
    const auto& [kernel, launches] = counts[counts.size() / rarerThanStep];
    return launches >= 2 ? kernel : nullptr;
}

} // namespace

bool LoopFinder::mayHaveSettled(std::uint64_t launch, TimeNs now) const
{
    const DurationNs elapsedNs = now - m_newKernelNs;
    return (m_waits >= settledAfterWaits || elapsedNs >= settledAfterNs) &&
           (launch - m_newKernelAt >= std::min(m_newKernelAt, launchesOfLongStep) || elapsedNs >= longStepNs);
}

bool LoopFinder::launched(const LaunchHistory& history, const KnownKernel& kernel, TimeNs now)
{
    const std::uint64_t launch = kernel.recurrence.at.front();
    if (kernel.recurrence.at[1] == 0) {
        m_marker = nullptr;
        m_newKernelAt = m_nextLookAt = launch;
        m_newKernelNs = now;
        m_waits = 0;
    } else if (launch >= m_nextLookAt && mayHaveSettled(launch, now)) {
        // The program may have left an earlier loop without launching anything new.
        const std::uint64_t since = std::min<std::uint64_t>(launch - m_newKernelAt, LaunchHistory::capacity);
        m_marker = markerBetween(history, launch + 1 - since, launch + 1);
        if (const KnownKernel* later = markerBetween(history, launch + 1 - since / 2, launch + 1);
            later && (!m_marker || m_marker->recurrence.at.front() < launch - since / 2))
            m_marker = later;
        m_nextLookAt = launch + since / 8;
    }
    return m_marker == &kernel;
}

} // namespace wg
