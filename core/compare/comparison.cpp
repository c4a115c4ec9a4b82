#include "core/compare/comparison.h"

#include "core/analysis/kernels/kernel_table.h"
#include "core/base/units.h"
#include "core/compare/conditions.h"

#include <cmath>
#include <fmt/format.h>
#include <future>
#include <utility>

namespace wg {
namespace {

// The standard deviations between runs that are assumed until there are recordings enough to measure them. A kernel
// varies with clocks and with where its memory lies; copies and gaps depend on the host, which varies far more.
constexpr double kernelNoise = 0.007;
constexpr double kernelNoiseNs = 50;
constexpr double hostNoise = 0.05;

/// A few ticks of the GPU's timer.
constexpr double smallestKernelEffectNs = 100;

/// The error given to a kernel with too few launches, and the share of the time that such kernels may have.
constexpr double thinKernelError = 0.1;
constexpr double mostThinShare = 0.2;

/// With fewer steps, each kernel's launches say more.
constexpr std::size_t fewestSteadySteps = 2;

struct Timed {
    const Steps* steps = nullptr;
    std::vector<KernelTiming> kernels;
    RunTiming whole;
};

using AllTimed = BothSides<std::vector<Timed>>;

void forEachRecording(const BothSides<Recordings>& runs, const auto& work)
{
    const auto workOnSide = [&](std::size_t side) {
        for (std::size_t recording = 0; recording < runs[side].size(); ++recording)
            work(side, recording);
    };
    auto base = std::async(std::launch::async, workOnSide, 0);
    workOnSide(1);
    base.get();
}

/// One recording given twice would make the noise between runs look like none.
bool dropRepeats(Recordings& runs)
{
    Recordings distinct;
    for (const RunPtr& run : runs) {
        if (std::ranges::none_of(distinct, [&](const RunPtr& other) { return isSameRecording(*run, *other); }))
            distinct.push_back(run);
    }
    return std::exchange(runs, distinct).size() > distinct.size();
}

double meanOver(const std::vector<Timed>& side, std::size_t match, double KernelTiming::* field)
{
    double sum = 0;
    for (const Timed& timed : side)
        sum += timed.kernels[match].*field;
    return sum / static_cast<double>(side.size());
}

bool differ(double a, double b)
{
    return std::abs(a - b) > 0.1 * std::max(a, b);
}

void timeAll(AllTimed& all, const BothSides<Recordings>& runs, const Matching& matching, bool bySteps)
{
    forEachRecording(runs, [&](std::size_t side, std::size_t recording) {
        const Run& run = *runs[side][recording];
        Timed& timed = all[side][recording];
        timed.kernels = timeKernels(run, bySteps ? timed.steps : nullptr, matching.matchOf[side][recording],
                                    matching.matches.size());
        timed.whole = bySteps ? timeStep(run, *timed.steps) : timeWholeRun(run);
    });
}

Basis chooseBasisAndTime(AllTimed& all, const BothSides<Recordings>& runs, const Matching& matching)
{
    const auto hasSteps = [](const Timed& timed) {
        return timed.steps && timed.steps->steadyCount >= fewestSteadySteps;
    };
    if (std::ranges::all_of(all.base, hasSteps) && std::ranges::all_of(all.next, hasSteps)) {
        timeAll(all, runs, matching, true);
        return Basis::Step;
    }
    timeAll(all, runs, matching, false);
    bool sameWork = true;
    for (std::size_t i = 0; i < matching.matches.size(); ++i) {
        sameWork = sameWork && (matching.matches[i].how == MatchedBy::Nothing ||
                                !differ(meanOver(all.base, i, &KernelTiming::countedLaunches),
                                        meanOver(all.next, i, &KernelTiming::countedLaunches)));
    }
    const auto isWhole = [](const RunPtr& run) { return run->state == RunState::Complete; };
    const bool repeated = all.base.size() + all.next.size() >= 4;
    return sameWork && repeated && std::ranges::all_of(runs.base, isWhole) && std::ranges::all_of(runs.next, isWhole)
               ? Basis::WholeRun
               : Basis::Launches;
}

ComparedKernel compareKernel(const AllTimed& all, const Match& match, std::uint32_t index, Basis basis,
                             Standard standard)
{
    ComparedKernel row{match, index};
    BothSides<std::vector<Reading>> readings;
    BothSides<double> countedNs;
    BothSides<bool> replayed;
    for (std::size_t side = 0; side < 2; ++side) {
        for (const Timed& timed : all[side]) {
            if (const KernelTiming& timing = timed.kernels[index]; timing.launches > 0) {
                readings[side].push_back(timing.reading);
                replayed[side] = replayed[side] || timing.replayed;
            }
        }
        row.launches[side] = meanOver(all[side], index, &KernelTiming::countedLaunches);
        countedNs[side] = meanOver(all[side], index, &KernelTiming::countedNs);
    }

    if (match.how == MatchedBy::Nothing) {
        const bool added = row.has(1);
        (added ? row.change.newNs : row.change.baseNs) = geometricMeanNs(readings[added ? 1 : 0]);
        row.change.verdict = added ? Verdict::Added : Verdict::Removed;
    } else {
        const double baseNs = std::max(geometricMeanNs(readings.base), 1.0);
        standard.smallestEffect = std::max(standard.smallestEffect, smallestKernelEffectNs / baseNs);
        standard.assumedNoise = std::hypot(kernelNoise, kernelNoiseNs / baseNs);
        row.change = judge(readings.base, readings.next, standard);
        // A replayed launch runs alone, on other caches, so it cannot be held against a normal one.
        if (replayed.base != replayed.next)
            row.change = {row.change.baseNs, row.change.newNs, row.change.ratio};
    }

    if (basis != Basis::Step && match.how != MatchedBy::Nothing)
        row.lostNs = (row.change.newNs - row.change.baseNs) * row.launches.base;
    else if (row.launches.base > 0 || row.launches.next > 0)
        row.lostNs = countedNs.next - countedNs.base;
    row.changed = (row.change.verdict != Verdict::Same && row.change.verdict != Verdict::Inconclusive) ||
                  (basis == Basis::Step && row.launchesDiffer());
    return row;
}

/// The kernels' errors are added as if they all moved together, which clocks make them do.
Reading atBaseLaunches(const Timed& timed, std::span<const ComparedKernel> rows, std::size_t side)
{
    Reading sum{.freedom = INT32_MAX};
    double thinNs = 0;
    for (const ComparedKernel& row : rows) {
        Reading reading = timed.kernels[row.matchIndex].reading;
        if (timed.kernels[row.matchIndex].launches == 0)
            reading = {side == 0 ? row.change.baseNs : row.change.newNs};
        const double ns = reading.valueNs * row.launches[row.has(0) ? 0 : 1];
        sum.valueNs += ns;
        sum.error += ns * (reading.freedom > 0 ? reading.error : thinKernelError);
        thinNs += reading.freedom > 0 ? 0 : ns;
        sum.freedom = reading.freedom > 0 ? std::min(sum.freedom, reading.freedom) : sum.freedom;
    }
    if (thinNs >= mostThinShare * sum.valueNs)
        return {sum.valueNs};
    sum.error /= sum.valueNs;
    return sum;
}

void judgeRun(Comparison& comparison, const AllTimed& all)
{
    BothSides<std::vector<Reading>> readings;
    Standard standard{comparison.options.smallestEffect, kernelNoise};
    for (std::size_t side = 0; side < 2; ++side) {
        TimeSplit mean;
        std::vector<Reading> totals;
        for (const Timed& timed : all[side]) {
            mean.add(timed.whole.split, 1 / static_cast<double>(all[side].size()));
            totals.push_back(timed.whole.reading);
            readings[side].push_back(comparison.basis == Basis::Launches
                                         ? atBaseLaunches(timed, comparison.kernels, side)
                                         : timed.whole.reading);
        }
        const double totalNs = std::max(mean.totalNs(), 1.0);
        comparison.split[side].add(mean, geometricMeanNs(totals) / totalNs);
        if (comparison.basis != Basis::Launches)
            standard.assumedNoise =
                std::max(standard.assumedNoise,
                         std::hypot(kernelNoise * mean.kernelNs, hostNoise * (mean.copyNs + mean.idleNs)) / totalNs);
    }
    comparison.change = judge(readings.base, readings.next, standard);
    if (!comparison.hasCommonKernels())
        comparison.change = {comparison.change.baseNs, comparison.change.newNs};
}

/// A recording does not differ from itself, however noisy it is.
void settleIfIdentical(Comparison& comparison)
{
    if (!std::ranges::equal(comparison.runs.base, comparison.runs.next,
                            [](const RunPtr& a, const RunPtr& b) { return isSameRecording(*a, *b); }))
        return;
    const auto settle = [](Change& change) {
        if (change.interval && change.ratio == 1)
            change.verdict = Verdict::Same;
    };
    settle(comparison.change);
    for (ComparedKernel& row : comparison.kernels)
        settle(row.change);
}

/// A verdict on the step says nothing of a program's other phases.
std::optional<NoticeRecord> partOfRunNotice(const StepMatching& steps)
{
    for (std::size_t side = 0; side < 2; ++side) {
        if (const double outside = steps.models[side].front()->shareOutsideLoop(); outside > notableShareOutsideLoop)
            return NoticeRecord{
                "work-outside-steps",
                fmt::format("{} of the {} run's kernel time lies before or after the loop. The verdict is "
                            "about the step alone; the kernels outside it are judged one by one.",
                            formatPercent(outside), side == 0 ? "base" : "new")};
    }
    return std::nullopt;
}

void tellNamesakesApart(Comparison& comparison)
{
    std::map<std::string_view, int> uses;
    for (const ComparedKernel& row : comparison.kernels)
        ++uses[row.kernel().shortName];
    for (ComparedKernel& row : comparison.kernels) {
        const MatchedKernel& matched = row.kernel();
        const Kernel& kernel = (*comparison.runs[row.has(1) ? 1 : 0][matched.recording])[matched.kernel];
        if (uses[matched.shortName] > 1)
            row.shape = matched.variants > 1 ? "several shapes" : formatGrid(kernel) + " of " + formatBlock(kernel);
    }
}

/// A large kernel's noise can outweigh a small one's real change, so real changes come first.
void rank(Comparison& comparison, const Matching& matching)
{
    std::ranges::stable_sort(comparison.kernels, {}, [](const ComparedKernel& row) {
        return std::tuple(!row.changed, !row.lostNs, -std::abs(row.lostNs.value_or(0)), -row.change.baseNs);
    });
    std::vector<std::uint32_t> rowOfMatch(comparison.kernels.size());
    for (std::uint32_t i = 0; i < comparison.kernels.size(); ++i)
        rowOfMatch[comparison.kernels[i].matchIndex] = i;
    for (std::size_t side = 0; side < 2; ++side) {
        for (const std::uint32_t match : matching.matchOf[side].front())
            comparison.row[side].push_back(match == Matching::noMatch ? match : rowOfMatch[match]);
    }
}

} // namespace

const char* basisName(Basis basis)
{
    return basis == Basis::Step ? "step" : basis == Basis::WholeRun ? "run" : "launch";
}

bool ComparedKernel::launchesDiffer() const
{
    return differ(launches.base, launches.next);
}

const ComparedKernel* Comparison::find(std::size_t side, KernelId kernel) const
{
    const bool known = kernel.index() < row[side].size() && row[side][kernel.index()] != Matching::noMatch;
    return known ? &kernels[row[side][kernel.index()]] : nullptr;
}

std::size_t Comparison::count(Verdict verdict) const
{
    return static_cast<std::size_t>(
        std::ranges::count(kernels, verdict, [](const ComparedKernel& kernel) { return kernel.change.verdict; }));
}

bool Comparison::hasCommonKernels() const
{
    return count(Verdict::Added) + count(Verdict::Removed) < kernels.size();
}

Result<Comparison> compareRuns(BothSides<Recordings> runs, const CompareOptions& options)
{
    for (const Recordings* side : {&runs.base, &runs.next}) {
        if (std::ranges::any_of(*side, [](const RunPtr& run) { return !run->digests.empty(); }))
            return Error{"a digest has no kernels or steps to compare. Compare the recordings that it was made from"};
    }
    const BothSides<bool> repeats{dropRepeats(runs.base), dropRepeats(runs.next)};
    AllTimed all{std::vector<Timed>(runs.base.size()), std::vector<Timed>(runs.next.size())};
    forEachRecording(runs, [&](std::size_t side, std::size_t recording) { StepLevels::of(*runs[side][recording]); });
    const Result<StepMatching> steps = matchSteps(runs, options.steps);
    WG_TRY(steps);
    forEachRecording(runs, [&](std::size_t side, std::size_t recording) {
        all[side][recording].steps = steps->found() ? &steps->models[side][recording]->steps() : nullptr;
    });
    const Result<Matching> matching = matchKernels(runs, options.pairs, *steps);
    WG_TRY(matching);

    Comparison comparison{runs, options, chooseBasisAndTime(all, runs, *matching),
                          runNoiseOf(runs.base.size(), runs.next.size())};
    const auto tests =
        std::ranges::count_if(matching->matches, [](const Match& match) { return match.how != MatchedBy::Nothing; });
    const Standard standard{.smallestEffect = options.smallestEffect, .tests = static_cast<std::size_t>(tests)};
    for (std::uint32_t i = 0; i < matching->matches.size(); ++i)
        comparison.kernels.push_back(compareKernel(all, matching->matches[i], i, comparison.basis, standard));
    judgeRun(comparison, all);
    settleIfIdentical(comparison);
    tellNamesakesApart(comparison);
    rank(comparison, *matching);

    if (steps->found() && !all.base.front().steps->empty() && !all.next.front().steps->empty())
        comparison.steps = {all.base.front().steps, all.next.front().steps};
    for (std::size_t side = 0; side < 2; ++side)
        std::ranges::transform(all[side], std::back_inserter(comparison.stepsOfEach[side]), &Timed::steps);
    comparison.notices = conditionsOf(comparison);
    if (steps->notice)
        comparison.notices.push_back(*steps->notice);
    if (const auto notice = comparison.basis == Basis::Step ? partOfRunNotice(*steps) : std::nullopt)
        comparison.notices.push_back(*notice);
    if (repeats.base || repeats.next)
        comparison.notices.push_back({"repeated-recording", "A recording was given twice. It counts once."});
    return comparison;
}

bool isRegression(const Change& change, double limit)
{
    return change.verdict == Verdict::Slower && *change.ratio > 1 + limit;
}

} // namespace wg
