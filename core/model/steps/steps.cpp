#include "core/model/steps/steps.h"

#include "core/base/quantile.h"
#include "core/format/names/collectors.h"
#include "core/store/launch_links.h"

namespace wg {
namespace {

constexpr std::size_t firstSteps = 6;
constexpr std::size_t earlySteps = 20;
constexpr std::size_t fewestLightSteps = 5;

/// Quantiles of a longer loop are taken from this many of its steps.
constexpr std::size_t mostStepsMeasured = 100'000;

/// Warpglass starts CUPTI with the program's first CUDA call, and PC sampling with its first launch.
TimeNs endOfProfilerStart(const Run& run, const Worker& worker)
{
    std::optional<Event> first;
    for (const Row* row : worker.rows) {
        Row::Cursor at = row->from(TimeRange::all().begin);
        while (!at.atEnd() && run[at.event().type].kind != EventKind::Kernel && !run.kernels.empty())
            at.next();
        if (!at.atEnd() && (!first || at.startNs() < first->startNs))
            first = at.event();
    }
    if (!first)
        return worker.span.begin;
    return std::min(first->startNs, launchOf(run, *first).value_or(*first).endNs());
}

/// The first step, and the slow ones that follow; at most half of them.
std::size_t countWarmUp(const Steps& steps, std::size_t whole, bool isPlanned)
{
    if (whole < 3)
        return whole == 2 && 4 * steps.durationNs(0) > 5 * steps.durationNs(1) ? 1 : 0;
    std::vector<DurationNs> late;
    for (std::size_t step = whole / 2; step < whole; step += 1 + whole / mostStepsMeasured)
        late.push_back(steps.durationNs(step));
    const DurationNs typicalNs = medianOf(late);
    const DurationNs slowestNs = *std::ranges::max_element(late);
    for (DurationNs& ns : late)
        ns = std::abs(ns - typicalNs);
    const DurationNs usualLimitNs = typicalNs + typicalNs / 20 + 3 * medianOf(late);

    // Compilers and graph capture often wait for a few calls, so a very slow step early on ends no warm-up yet.
    std::size_t warmUp = 1;
    for (std::size_t step = 1; step < std::min(whole / 2, std::clamp(whole / 4, firstSteps, earlySteps)); ++step)
        warmUp = steps.durationNs(step) > 2 * slowestNs ? step + 1 : warmUp;
    const std::size_t surely = warmUp;
    // A step with more collectors on than the late ones is slow for that reason.
    while (warmUp < whole / 2 && steps.durationNs(warmUp) > usualLimitNs &&
           (!isPlanned || steps.kinds[warmUp] <= steps.kinds[whole - 1]))
        ++warmUp;
    // Steps that keep getting shorter are the program's way, and no warm-up.
    return warmUp > earlySteps && warmUp > whole / 4 ? surely : warmUp;
}

void setKindDuring(Steps& steps, const IntervalSet& times, StepKind kind)
{
    for (const TimeRange range : times.ranges()) {
        for (std::size_t step = steps.bounds.firstEndingAfter(range.begin);
             step < steps.size() && steps.bounds[step].begin < range.end; ++step)
            steps.kinds[step] = steps.isSteady(step) ? std::max(kind, steps.kinds[step]) : steps.kinds[step];
    }
}

std::size_t countUpTo(const std::vector<StepKind>& kinds, StepKind last)
{
    return static_cast<std::size_t>(std::ranges::count_if(kinds, [&](StepKind kind) { return kind <= last; }));
}

void chooseSteadyKinds(Steps& steps, const Run& run)
{
    if (!run.asked(automaticCollector))
        return;
    for (const StepKind kind : {StepKind::Sampled, StepKind::Light}) {
        if (countUpTo(steps.kinds, kind) >= fewestLightSteps)
            steps.costliestSteady = kind;
    }
    steps.costlyCount = countUpTo(steps.kinds, StepKind::Detailed) - countUpTo(steps.kinds, steps.costliestSteady);
}

void classify(Steps& steps, const Run& run, ProcessId process)
{
    const Coverage& coverage = Coverage::of(run);
    steps.kinds.assign(steps.size(), StepKind::Light);
    setKindDuring(steps, coverage.sampled(process), StepKind::Sampled);
    setKindDuring(steps, coverage.detailed(process), StepKind::Detailed);
    const bool endsEarly = steps.bounds.lastIsPartial && steps.size() > 1;
    if (endsEarly)
        steps.kinds.back() = StepKind::Partial;
    steps.warmUpCount = countWarmUp(steps, steps.size() - (endsEarly ? 1 : 0), run.asked(automaticCollector));
    std::fill_n(steps.kinds.begin(), steps.warmUpCount, StepKind::WarmUp);

    // If the profiler paused in nearly every step, they must serve, with the pauses taken out.
    const std::vector<StepKind> uninterrupted = steps.kinds;
    setKindDuring(steps, coverage.gaps(process).notIdle, StepKind::Interrupted);
    if (countUpTo(steps.kinds, StepKind::Detailed) <
        std::min<std::size_t>(countUpTo(uninterrupted, StepKind::Detailed), 3))
        steps.kinds = uninterrupted;
    chooseSteadyKinds(steps, run);
}

void measureSteadySteps(Steps& steps)
{
    std::vector<std::pair<DurationNs, std::size_t>> durations;
    DurationNs slowestNs = -1;
    for (std::size_t step = 0; step < steps.size(); ++step) {
        if (!steps.isSteady(step))
            continue;
        if (steps.streaks.empty() || !steps.isSteady(step - 1) || !steps.bounds.followsOn(step))
            steps.streaks.push_back({step, 0});
        ++steps.streaks.back().count;
        const DurationNs durationNs = steps.durationNs(step);
        if (steps.steadyCount++ % (1 + steps.size() / mostStepsMeasured) == 0)
            durations.emplace_back(durationNs, step);
        if (durationNs > slowestNs) {
            slowestNs = durationNs;
            steps.slowest = step;
        }
    }
    steps.steadyRange = steps.rangeOf(steps.streaks.front()).united(steps.rangeOf(steps.streaks.back()));
    if (steps.costlyCount > 0)
        steps.steadyRange = steps.rangeOf(*std::ranges::max_element(steps.streaks, {}, &Steps::Streak::count));
    steps.typical = quantile(durations, 0.5).second;
    steps.lowNs = quantile(durations, 0.1).first;
    steps.highNs = quantile(durations, 0.9).first;
}

} // namespace

const char* stepKindName(StepKind kind)
{
    constexpr std::array names{"light", "sampled", "detailed", "warm-up", "interrupted", "partial"};
    return names.at(static_cast<std::size_t>(kind));
}

std::size_t Steps::steadyStep(std::size_t n) const
{
    for (const Streak streak : streaks) {
        if (n < streak.count)
            return streak.first + n;
        n -= streak.count;
    }
    return typical;
}

IntervalSet Steps::steadyTime() const
{
    IntervalSet time;
    for (const Streak streak : streaks)
        time.append(rangeOf(streak));
    return empty() ? IntervalSet({steadyRange}) : time;
}

Steps findSteps(const Run& run, const StepChoice& choice)
{
    const Coverage& coverage = Coverage::of(run);
    const Worker* busiest = coverage.busiest();
    Steps steps{.level = chooseLevel(run, choice), .steadyRange = busiest ? busiest->span : TimeRange()};
    if (!steps.level)
        return steps;
    const auto* marks = std::get_if<MarkSeries>(&steps.level->by);
    steps.bounds = marks ? placeSteps(run, *marks).bounds : placeSteps(run, *busiest, std::get<Loop>(steps.level->by));
    if (steps.empty()) {
        steps.level.reset();
        return steps;
    }
    if (busiest && !run.wasImported())
        steps.bounds.delayFirst(endOfProfilerStart(run, *busiest));
    const ProcessId process = marks ? marks->process : busiest->process;
    steps.paused = coverage.gaps(process).paused;
    classify(steps, run, process);
    measureSteadySteps(steps);
    return steps;
}

} // namespace wg
