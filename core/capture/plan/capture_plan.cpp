#include "core/capture/plan/capture_plan.h"

#include <algorithm>
#include <cmath>

namespace wg {
namespace {

using Part = CapturePlan::Part;

/// Without a new kernel for this long, a loop has settled. It also gives the host's sampler some 200 samples.
constexpr DurationNs settledAfterNs = 200 * millisecond;
constexpr DurationNs longestPhaseNs = 5 * second;

/// The first is in the warm-up.
constexpr std::uint64_t enoughStacks = 4;

/// Shared out among the kernels by their time. A full GPU gives that many in 0.2 s.
constexpr double samplesInAll = 400'000;
constexpr double fewestSamples = 2000;

constexpr double shareThatMatters = 0.01;
constexpr double shareToReturnFor = 0.05;
constexpr int mostReturnsForKernel = 2;

// The budgets add up to 2 s. The cost of stacks is measured. That of sampling cannot be, so it is taken to be the most
// that we have seen: 15% of the time, and a quarter of a second for each start and stop.
constexpr std::array budgetsNs{600 * millisecond, 1400 * millisecond};
constexpr double samplingCost = 0.15;
constexpr DurationNs samplerSwitchNs = 250 * millisecond;

/// In a long run each budget grows back by one part in this many of the time.
constexpr DurationNs refillDivisor = 2000;

/// A program that makes ever new names must not grow our memory.
constexpr std::size_t mostKernels = 65536;

DurationNs timeOf(const KernelUses& uses)
{
    DurationNs totalNs = 0;
    for (const auto& [name, use] : uses)
        totalNs += use.timeNs;
    return totalNs;
}

double shareOf(const KernelUse& use, DurationNs totalNs)
{
    return static_cast<double>(use.timeNs) / static_cast<double>(std::max<DurationNs>(totalNs, 1));
}

/// How much a kernel with this share of the time has of what it needs; 1 is enough.
double fill(Part part, const KernelUse& all, double share)
{
    return part == Part::Stacks ? static_cast<double>(all.launchesWithStack) / enoughStacks
                                : static_cast<double>(all.samples) / std::max(share * samplesInAll, fewestSamples);
}

/// With less than this a kernel is worth another phase.
constexpr double scantFill = 1.0 / enoughStacks;

} // namespace

void CapturePlan::update(const Progress& progress)
{
    bool hasNewKernel = false;
    bool hasLaunches = false;
    for (const auto& [name, use] : progress.kernels) {
        hasLaunches = hasLaunches || use.launches > 0;
        if (m_kernels.size() >= mostKernels && !m_kernels.contains(name))
            continue;
        KernelUse& all = m_kernels[name].all;
        hasNewKernel = hasNewKernel || (all.launches == 0 && use.launches > 0);
        all.add(use);
    }
    // A long kernel shows only when it has ended.
    const DurationNs workingNs = hasLaunches ? std::max(progress.elapsedNs, timeOf(progress.kernels)) : 0;
    for (const Part part : {Part::Stacks, Part::Samples})
        update(part, progress, workingNs, hasNewKernel);
}

void CapturePlan::update(Part part, const Progress& progress, DurationNs workingNs, bool hasNewKernel)
{
    State& state = stateOf(part);
    if (state.on && hasNewKernel) {
        state.window.clear();
        state.windowNs = 0;
    } else {
        state.windowNs += workingNs;
    }
    for (const auto& [name, use] : progress.kernels) {
        if (use.launches > 0 && m_kernels.contains(name))
            state.window[name].add(use);
    }

    if (!state.on) {
        state.spentNs = std::max<DurationNs>(state.spentNs - progress.elapsedNs / refillDivisor, 0);
        if (state.windowNs >= settledAfterNs)
            returnIfNeeded(part);
        return;
    }
    // The sampler slows the host, which costs nothing while one kernel runs on and on.
    const DurationNs launchingNs = std::min(workingNs, progress.elapsedNs);
    state.onNs += launchingNs;
    state.spentNs +=
        part == Part::Stacks ? progress.stackCostNs : std::llround(samplingCost * static_cast<double>(launchingNs));
    const DurationNs endingNs = part == Part::Samples ? samplerSwitchNs : 0;
    if (state.spentNs + endingNs >= budgetsNs.at(static_cast<std::size_t>(part)) || state.onNs >= longestPhaseNs ||
        (state.windowNs >= settledAfterNs && (part != Part::Stacks || !progress.awaitsRepeat) && hasEnough(part)))
        state = {.on = false, .spentNs = state.spentNs + endingNs};
}

bool CapturePlan::hasEnough(Part part)
{
    State& state = stateOf(part);
    const DurationNs totalNs = timeOf(state.window);
    const auto shareNow = [&](std::uint32_t name) {
        return state.window.contains(name) ? shareOf(state.window[name], totalNs) : 0;
    };
    if (std::ranges::any_of(state.awaited, [&](std::uint32_t name) {
            return fill(part, m_kernels[name].all, shareNow(name)) < scantFill;
        }))
        return false;
    // Many small kernels together can matter to a flame graph, but not to anyone who reads one kernel's lines.
    double lacking = 0;
    for (const auto& [name, use] : state.window) {
        if (const double share = shareOf(use, totalNs); fill(part, m_kernels[name].all, share) < 1)
            lacking = part == Part::Stacks ? lacking + share : std::max(lacking, share);
    }
    return lacking < shareThatMatters;
}

void CapturePlan::returnIfNeeded(Part part)
{
    State& state = stateOf(part);
    const KernelUses window = std::exchange(state.window, {});
    state.windowNs = 0;
    const DurationNs budgetNs = budgetsNs.at(static_cast<std::size_t>(part));
    if (state.spentNs > budgetNs - budgetNs / 4)
        return;
    const DurationNs totalNs = timeOf(window);
    std::vector<std::uint32_t> lacking;
    double lackingShare = 0;
    for (const auto& [name, use] : window) {
        const Kernel& kernel = m_kernels[name];
        const double share = shareOf(use, totalNs);
        if (kernel.all.launches < 2 || kernel.returns.at(static_cast<std::size_t>(part)) >= mostReturnsForKernel ||
            fill(part, kernel.all, share) >= scantFill || (part == Part::Samples && share < shareToReturnFor))
            continue;
        lacking.push_back(name);
        lackingShare += share;
    }
    if (lackingShare < shareToReturnFor)
        return;
    for (const std::uint32_t name : lacking)
        ++m_kernels[name].returns.at(static_cast<std::size_t>(part));
    state = {.spentNs = state.spentNs, .awaited = std::move(lacking)};
}

} // namespace wg
