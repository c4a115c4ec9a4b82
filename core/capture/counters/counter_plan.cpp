#include "core/capture/counters/counter_plan.h"

#include "core/base/symbol_names.h"

#include <algorithm>
#include <set>
#include <utility>

namespace wg {
namespace {

using Instructions = KnownKernel::Instructions;

constexpr const char* outOfTime = "the time for counters (--replay-budget) was used up";
constexpr const char* tooManyShapes = "it has many launch shapes, and this one is not in every step of a loop";

/// With so few, a program has no layers, and whatever repeats is its loop.
constexpr std::size_t fewKernels = 8;

constexpr std::size_t kernelsWithInstructionCounts = 10;
constexpr int mostReplayedShapes = 4;
constexpr int mostShapesInPasses = 64;
constexpr std::size_t mostKnownShapes = 4096;
constexpr int mostChecks = 2;
constexpr int mostRounds = 3;

/// CUPTI needs up to 2 MB of the host's memory for each.
constexpr std::size_t mostLaunchesInRound = 192;

/// A round that has waited this many steps for a launch ends.
constexpr std::uint64_t stalledAfterSteps = 2;

/// So does one in which the program has gone on to graphs alone.
constexpr std::uint64_t stalledAfterGraphs = 16;

/// A capture range may cover only a part of each step.
constexpr std::uint64_t stalledAfterUncaptured = 10'000;

/// A search of more launches than this is not repeated at once.
constexpr std::uint64_t launchesOfCheapSearch = 64;

/// Of a kernel whose shapes change, a variant joins a round once it is this old.
constexpr std::uint64_t lastingSteps = 12;

/// Passes keep PC sampling off. Kernels that already have a replay leave it this many launches.
constexpr std::uint64_t sampledLaunches = 16;

constexpr double shareWorthReplay = 0.05;

// The part of the budget for first launches: less once the program goes back to earlier kernels, since passes will
// cover them.
constexpr DurationNs guessDivisor = 2;
constexpr DurationNs guessDivisorInLoop = 20;

} // namespace

CounterPlan::CounterPlan(const CaptureSettings& settings)
    : m_chosen(settings.kernels), m_excluded(settings.excludedKernels), m_skip(settings.launchSkip),
      m_count(settings.launchCount), m_budgetNs(settings.replayBudgetNs), m_hasSampler(settings.hotspots),
      m_replays(!settings.noReplay), m_takesPasses(settings.launchCount == 0)
{}

const char* CounterPlan::exclusionOf(std::string_view symbol)
{
    const std::string mangled(symbol);
    const std::string name = demangle(mangled);
    const bool chosen = m_chosen.empty() || m_chosen.matches(name) || m_chosen.matches(mangled);
    m_matched = m_matched || chosen;
    if (isCommunicationKernel(name))
        return "it is a collective, and would hang waiting for its peers";
    if (symbol == "WaitNs")
        return "it has the name of a kernel of CUPTI's own";
    if (!chosen)
        return "--kernels does not match it";
    if (!m_excluded.empty() && (m_excluded.matches(name) || m_excluded.matches(mangled)))
        return "--exclude-kernels matches it";
    return nullptr;
}

KnownKernel& CounterPlan::kernelOf(const Launch& launch)
{
    KnownKernel*& kernel = m_byFunction[launch.function];
    if (!kernel || kernel->symbol != launch.symbol) // New, or the driver has reused the handle of an unloaded function.
        kernel =
            &m_kernels.emplace_back(KnownKernel{std::string(launch.symbol), launch.name, exclusionOf(launch.symbol)});
    if (launch.cooperative)
        kernel->exclusion = "it is a cooperative launch, whose blocks wait for each other";
    return *kernel;
}

bool CounterPlan::hasFewKernels() const
{
    return m_kernels.size() <= fewKernels;
}

void CounterPlan::addTimes(const KernelUses& uses)
{
    for (const auto& [name, use] : uses) {
        m_uses[name].add(use);
        m_kernelTimeNs += use.timeNs;
    }
}

DurationNs CounterPlan::timeOf(const KnownKernel& kernel) const
{
    const auto use = m_uses.find(kernel.name);
    return use != m_uses.end() ? use->second.timeNs : 0;
}

DurationNs CounterPlan::meanTimeOf(const KnownKernel& kernel) const
{
    const auto use = m_uses.find(kernel.name);
    return use != m_uses.end()
               ? use->second.timeNs / std::max<DurationNs>(static_cast<DurationNs>(use->second.launches), 1)
               : 0;
}

bool CounterPlan::wantsCheck(const KnownKernel& kernel) const
{
    return !kernel.endsAlone && m_count == 0 && (m_takesPasses || m_countsInstructions);
}

/// CUPTI never samples a kernel whose instructions were counted before the sampler had seen a launch of it.
bool CounterPlan::mayPatch(const KnownKernel& kernel) const
{
    return !m_hasSampler || kernel.wasSampled;
}

bool CounterPlan::wantsPasses(const KnownVariant& variant) const
{
    const KnownKernel& kernel = *variant.kernel;
    return m_takesPasses && variant.needsPasses && variant.rounds < mostRounds && variant.launches >= m_skip &&
           !kernel.exclusion && kernel.endsAlone && mayPatch(kernel) && kernel.shapesInPasses < mostShapesInPasses &&
           isWithin(m_passesNs);
}

bool CounterPlan::wantsInstructions(const KnownKernel& kernel) const
{
    return m_countsInstructions && kernel.instructions != Instructions::Tried && !kernel.exclusion && kernel.endsAlone;
}

/// Outside a settled loop the ranking is unsure, and most kernels of a framework's first step would be in the top ten.
bool CounterPlan::countsInstructionsNow(const KnownVariant& variant) const
{
    const KnownKernel& kernel = *variant.kernel;
    if (!mayPatch(kernel))
        return false;
    if (!m_replays && !m_chosen.empty() && m_countsInstructions && kernel.instructions != Instructions::Tried)
        return true; // The only way to the counts of a kernel that runs once.
    if (!wantsInstructions(kernel))
        return false;
    if (kernel.instructions == Instructions::Chosen)
        return !kernel.countsAt || kernel.countsAt == &variant;
    const auto takesLonger = [&](const auto& use) { return use.second.timeNs > timeOf(kernel); };
    return variant.launches > 1 && (hasFewKernels() || !m_chosen.empty() ||
                                    (variant.replayedNs > 0 && std::cmp_less(std::ranges::count_if(m_uses, takesLonger),
                                                                             kernelsWithInstructionCounts)));
}

bool CounterPlan::replays(const KnownVariant& variant, const char*& whyNot) const
{
    const std::uint64_t number = variant.launches - 1 - m_skip;
    if (m_count != 0) {
        whyNot = variant.hasValues || isWithin(m_replaysNs) ? nullptr : outOfTime;
        return number < m_count && isWithin(m_replaysNs);
    }
    if (!m_replays)
        whyNot = "it did not repeat in a steady loop, and --no-replay was given";
    if (!m_replays || variant.wasReplayTried || !variant.needsPasses)
        return false;
    const KnownKernel& kernel = *variant.kernel;
    const bool takesMuchTime =
        static_cast<double>(timeOf(kernel)) > shareWorthReplay * static_cast<double>(m_kernelTimeNs);
    const bool matters = !m_chosen.empty() || (number > 0 && takesMuchTime);
    if (!matters && number > 0 && m_takesPasses)
        return false;
    const bool seemsToLoop = m_takesPasses && 4 * m_returns > m_kernels.size();
    if (kernel.replayedShapes >= mostReplayedShapes && m_budgetNs != 0)
        whyNot = tooManyShapes;
    else if (!isWithin(m_replaysNs, matters ? 1 : (seemsToLoop ? guessDivisorInLoop : guessDivisor)))
        whyNot = outOfTime;
    return !whyNot;
}

bool CounterPlan::chooseInstructions(const std::vector<LaunchHistory::Use>& step)
{
    // Of a kernel's variants, the one with the most threads in a step stands for it.
    std::map<KnownKernel*, std::pair<double, const KnownVariant*>> largest;
    std::map<const KnownKernel*, DurationNs> timesNs;
    for (const auto& [variant, launches] : step) {
        if (variant->kernel->exclusion)
            continue;
        largest[variant->kernel] =
            std::max(largest[variant->kernel], {variant->threads * static_cast<double>(launches), variant});
        timesNs[variant->kernel] += static_cast<DurationNs>(launches) * meanTimeOf(*variant->kernel);
    }
    std::vector<KnownKernel*> ranked;
    for (const auto& entry : largest)
        ranked.push_back(entry.first);
    std::ranges::sort(ranked, std::greater(), [&](const KnownKernel* kernel) { return timesNs[kernel]; });
    ranked.resize(std::min(ranked.size(), kernelsWithInstructionCounts));
    bool choseAny = false;
    for (KnownKernel* kernel : ranked) {
        if (!wantsInstructions(*kernel))
            continue;
        const bool isNew = std::exchange(kernel->instructions, Instructions::Chosen) == Instructions::NotChosen;
        kernel->countsAt = isNew ? largest[kernel].second : nullptr; // Otherwise its shapes change with each step.
        choseAny = choseAny || isNew;
    }
    return choseAny;
}

void CounterPlan::beginRound(const Recurrence& anchor, bool mayWait)
{
    const std::size_t period = anchor.period();
    const std::uint64_t stepBegin = anchor.at.at(period);
    if (m_launch < m_nextSearchAt)
        return;
    if (const std::uint64_t searched = m_launch - anchor.at.at(2 * period); searched > launchesOfCheapSearch)
        m_nextSearchAt = m_launch + searched / 8;
    std::set<const KnownVariant*> before;
    for (const LaunchHistory::Use& use : m_history.between(anchor.at.at(2 * period), stepBegin))
        before.insert(use.variant);
    const std::vector<LaunchHistory::Use> step = m_history.between(stepBegin, m_launch);
    std::set<const KnownKernel*> changing;
    for (const LaunchHistory::Use& use : step) {
        if (use.variant->kernel->changesShape || !before.contains(use.variant))
            changing.insert(use.variant->kernel);
    }
    std::vector<KnownVariant*> members;
    for (const auto& [variant, launches] : step) {
        // One launch that stops coming ends the round for all.
        const bool isLasting =
            !changing.contains(variant->kernel) ||
            (variant->launches >= lastingSteps && m_launch - variant->firstAt >= lastingSteps * (m_launch - stepBegin));
        if (wantsPasses(*variant) && before.contains(variant) && isLasting && members.size() < mostLaunchesInRound &&
            (members.empty() || members.front()->context == variant->context))
            members.push_back(variant);
    }
    if (members.empty() || (mayWait && std::ranges::all_of(members, &KnownVariant::hasValues)))
        return;
    for (KnownVariant* member : members)
        ++member->rounds;
    const Turn turn{.round = ++m_rounds, .launches = members.size()};
    m_round = {&anchor, period, std::move(members), turn, m_launch - stepBegin, m_launch, m_kernels.size(), m_launch};
}

/// It counts against the members that stopped coming. In the warm-up that is to be expected.
void CounterPlan::abandonRound()
{
    const bool beganTooEarly = m_round->knownKernels != m_kernels.size();
    for (KnownVariant* member : m_round->members) {
        const bool isMissing =
            member == m_round->members[m_round->turn.index] || member->recurrence.at.front() < m_round->lastTurnAt;
        member->rounds -= isMissing && !beganTooEarly ? 0 : 1;
        member->kernel->changesShape |= isMissing && !beganTooEarly;
    }
    m_round.reset();
}

void CounterPlan::followLoop(KnownVariant& variant, bool beginsStep)
{
    if (m_round && (m_launch - m_round->lastTurnAt > stalledAfterSteps * m_round->stepLaunches ||
                    (m_round->knownKernels <= fewKernels && !hasFewKernels())))
        abandonRound();
    if (m_round && m_round->anchor->at.at(m_round->period) == m_round->stepBegin)
        m_round->stepBegin = m_round->anchor->at.front();
    if (m_round || m_count != 0 || m_launch < m_countingUntil)
        return;
    const bool mayWait = m_hasSampler && variant.launches <= m_skip + sampledLaunches;
    if (hasFewKernels()) {
        if (variant.launches > 2 && wantsPasses(variant) && !countsInstructionsNow(variant))
            beginRound(variant.recurrence, mayWait);
    } else if (beginsStep) {
        const Recurrence& anchor = variant.kernel->recurrence;
        const std::uint64_t stepBegin = anchor.at.at(anchor.period());
        // The ranking shifts a little from step to step, which must not put the passes off.
        if (m_countingUntil > m_loop.newKernelAt())
            beginRound(anchor, mayWait);
        if (!m_round && chooseInstructions(m_history.between(stepBegin, m_launch)))
            m_countingUntil = 2 * m_launch - stepBegin;
        else if (!m_round)
            beginRound(anchor, mayWait);
    }
}

CounterPlan::Action CounterPlan::actionFor(KnownVariant& variant, const char*& whyNot)
{
    KnownKernel& kernel = *variant.kernel;
    whyNot = kernel.exclusion;
    if (kernel.exclusion || variant.launches <= m_skip)
        return Action::None;
    if (m_round && m_round->members[m_round->turn.index] == &variant && variant.recurrence.at[1] < m_round->stepBegin)
        return Action::Pass;
    if (!(m_round && variant.rounds > 0) && replays(variant, whyNot)) {
        variant.wasReplayTried = true;
        return Action::Replay;
    }
    if (!m_round && countsInstructionsNow(variant)) {
        kernel.instructions = Instructions::Tried;
        return Action::CountInstructions;
    }
    return wantsCheck(kernel) ? Action::Check : Action::None;
}

CounterPlan::Decision CounterPlan::decide(const Launch& launch)
{
    KnownKernel& kernel = kernelOf(launch);
    const std::pair key(launch.context, launch.shape);
    const bool isUntracked =
        kernel.variants.size() >= mostKnownShapes && m_count == 0 && !kernel.variants.contains(key);
    const auto& [x, y, z, u, v, w, shared] = launch.shape;
    const KnownVariant fresh{.kernel = &kernel,
                             .context = launch.context,
                             .threads = 1.0 * x * y * z * u * v * w,
                             .wasReplayTried = isUntracked,
                             .needsPasses = !isUntracked};
    KnownVariant& variant = kernel.variants.try_emplace(isUntracked ? decltype(key)() : key, fresh).first->second;
    m_launch = m_history.add(variant);
    m_graphsInRow = m_uncapturedInRow = 0;
    if (kernel.recurrence.at[1] != 0 && kernel.recurrence.at[1] < m_loop.newKernelAt())
        ++m_returns;
    followLoop(variant, m_loop.launched(m_history, kernel, launch.now - m_replaysNs - m_passesNs));

    const char* reason = nullptr;
    Decision decision{actionFor(variant, reason), &variant, variant.launches - 1, m_round ? m_round->turn : Turn()};
    if (reason && std::exchange(kernel.reported, reason) != reason)
        decision.newReason = reason;
    m_sinceReplayNs = decision.action == Action::Replay ? 0 : m_sinceReplayNs + variant.replayedNs;
    const bool isBrief = m_count != 0 && variant.replayedNs > 0 && variant.replayedNs <= 100 * microsecond &&
                         m_sinceReplayNs <= millisecond;
    decision.keepsHardware = m_round || m_launch < m_countingUntil || isBrief;
    if ((decision.action == Action::None || decision.action == Action::Check) && !decision.keepsHardware)
        kernel.wasSampled = true;
    return decision;
}

void CounterPlan::launchedOutsideCapture()
{
    if (++m_uncapturedInRow > stalledAfterUncaptured)
        m_round.reset();
}

void CounterPlan::launchedGraph()
{
    if (++m_graphsInRow > stalledAfterGraphs)
        m_round.reset();
}

CounterPlan::Action CounterPlan::insteadOfReplay(const Decision& decision)
{
    decision.variant->kernel->wasSampled = decision.variant->kernel->wasSampled || !decision.keepsHardware;
    return wantsCheck(*decision.variant->kernel) ? Action::Check : Action::None;
}

/// A kernel that waits for the program lasts as long as we wait for it, and one that is merely long does not.
DurationNs CounterPlan::patienceOfCheckNs(const Decision& decision, bool mayWaitForHost) const
{
    // A benchmark's gate kernel gives up after a while, and must not be kept waiting that long.
    return (mayWaitForHost ? 50 * millisecond : second) + meanTimeOf(*decision.variant->kernel) * 5 / 4;
}

void CounterPlan::succeeded(const Decision& decision, DurationNs durationNs)
{
    KnownVariant& variant = *decision.variant;
    variant.kernel->endsAlone = true;
    variant.kernel->failedChecks = 0;
    if (decision.action == Action::Replay) {
        ++variant.kernel->replayedShapes;
        variant.hasValues = true;
        variant.replayedNs = std::max<DurationNs>(durationNs, 1);
        addTimes({{variant.kernel->name, {.timeNs = durationNs}}});
    } else if (decision.action == Action::Pass && isDue(decision.turn)) {
        variant.hasValues = true;
        m_round->lastTurnAt = m_launch;
        Turn& turn = m_round->turn;
        turn.index = (turn.index + 1) % turn.launches;
        turn.pass += turn.index == 0 ? 1 : 0;
    }
}

const char* CounterPlan::failed(const Decision& decision)
{
    KnownKernel& kernel = *decision.variant->kernel;
    if (decision.action == Action::Pass && isDue(decision.turn))
        m_round.reset();
    if (++kernel.failedChecks < mostChecks)
        return nullptr;
    return kernel.exclusion = kernel.reported =
               "it or earlier work does not end while the program is held, so they may wait for each other or the host";
}

void CounterPlan::endRound(std::uint64_t round, bool isComplete)
{
    if (!m_round || m_round->turn.round != round)
        return;
    for (KnownVariant* member : m_round->members) {
        member->needsPasses = !isComplete;
        member->hasValues = member->hasValues || isComplete;
        member->kernel->shapesInPasses += isComplete ? 1 : 0;
    }
    m_round.reset();
}

void CounterPlan::forgo(Action action)
{
    if (action == Action::Pass)
        m_round.reset();
    (action == Action::Pass ? m_takesPasses : m_countsInstructions) = false;
}

bool CounterPlan::ranOutOfTime() const
{
    return std::ranges::any_of(m_kernels, [](const KnownKernel& kernel) {
        return kernel.reported == outOfTime &&
               std::ranges::any_of(kernel.variants, [](const auto& entry) { return !entry.second.hasValues; });
    });
}

} // namespace wg
