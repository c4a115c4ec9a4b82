#include "core/model/steps/step_levels.h"

#include "core/base/text.h"
#include "core/base/units.h"

#include <fmt/format.h>

namespace wg {
namespace {

using Kind = MarkSeries::Kind;

/// Trying a series reads every launch.
constexpr int mostSeriesTried = 3;

bool areNear(std::uint64_t a, std::uint64_t b)
{
    return std::max(a, b) <= std::min(a, b) + std::min(a, b) / 8 + 1;
}

/// A profiler's or a server's marks are trusted as they are. A program's own must span most of its launches. One with
/// no telling name may be a layer's or an epoch's, so it must also agree with the pattern of launches, if there is one.
bool marksSteps(const Run& run, const MarkSeries& series, const Loop* loop, int& tries)
{
    if (series.kind == Kind::ProfilerStep || series.kind == Kind::Server || !Coverage::of(run).busiest())
        return series.kind != Kind::Repeating;
    if (++tries > mostSeriesTried)
        return false;
    const MarkedSteps steps = placeSteps(run, series);
    if (steps.shareInSteps < 0.3)
        return false;
    if (series.kind != Kind::Repeating)
        return true;
    const std::size_t count = steps.bounds.size();
    if (!loop || areNear(count, loop->count))
        return count >= 3;
    // Ranges around nearly all of the work say that the pattern has found a loop inside the step, or outside it.
    return steps.shareInside > 0.99 && count >= fewestRecurringExtras && !contains(series.label, "epoch") &&
           !contains(series.label, "Epoch");
}

StepLevels findLevels(const Run& run)
{
    const Worker* busiest = Coverage::of(run).busiest();
    Loops loops = busiest ? findLoops(run, *busiest) : Loops();
    const Loop* step = loops.step ? &loops.all[*loops.step] : nullptr;

    struct Entry {
        StepLevel level;
        bool isAutomatic;
        bool isPatternStep;
    };
    std::vector<Entry> entries;
    bool isMarked = false;
    int tries = 0;
    for (MarkSeries& series : findMarks(run)) {
        const bool marks = !isMarked && marksSteps(run, series, step, tries);
        isMarked = isMarked || marks;
        entries.push_back({{std::move(series)}, marks, false});
    }
    for (Loop& loop : loops.all) {
        const bool isStep = &loop == step;
        entries.push_back({{std::move(loop)}, !isMarked && isStep, isStep});
    }
    std::ranges::stable_sort(entries, {}, [](const Entry& entry) { return entry.level.count(); });

    StepLevels levels;
    for (Entry& entry : entries) {
        if (entry.isAutomatic)
            levels.automatic = levels.all.size();
        if (entry.isPatternStep)
            levels.automaticPattern = levels.all.size();
        levels.all.push_back(std::move(entry.level));
    }
    return levels;
}

} // namespace

const char* StepLevel::source() const
{
    const auto* marks = std::get_if<MarkSeries>(&by);
    return !marks ? "pattern" : marks->kind == Kind::Optimiser ? "framework" : "marks";
}

std::uint64_t StepLevel::count() const
{
    return std::visit([](const auto& each) { return each.count; }, by);
}

bool StepLevel::countIsEstimate() const
{
    const auto* loop = std::get_if<Loop>(&by);
    return loop && loop->countIsEstimate;
}

std::string StepLevel::describe(const Run& run) const
{
    if (const auto* marks = std::get_if<MarkSeries>(&by))
        return fmt::format("{} \"{}\"", marks->kind == Kind::Chosen ? "the ranges that match" : "the range",
                           marks->label);
    const Loop& loop = std::get<Loop>(by);
    if (loop.launches == 1)
        return "each launch of " + run[run[loop.members.front()].name];
    return fmt::format("a pattern of {}{} launches and waits, with {}{}", loop.isEven ? "" : "about ",
                       formatCount(loop.launches), loop.anchor.by == Anchor::By::Name ? "one " : "",
                       run[run[loop.members.front()].name]);
}

const StepLevels& StepLevels::of(const Run& run)
{
    return run.derived.get<StepLevels>([&] { return findLevels(run); });
}

Status check(const Run& run, const StepChoice& choice)
{
    if (!choice.range.empty() && !marksMatching(run, choice.range))
        return Error{"--step-range: the run has no NVTX range or annotation that matches \"" + choice.range +
                     "\". `report --section ranges` lists those that it has"};
    if (choice.level && *choice.level >= StepLevels::of(run).all.size())
        return Error{fmt::format("--step-level: the run has {}. `report --section step_levels` lists them",
                                 formatCounted(StepLevels::of(run).all.size(), "level"))};
    return {};
}

std::optional<StepLevel> chooseLevel(const Run& run, const StepChoice& choice)
{
    if (!choice.range.empty()) {
        std::optional<MarkSeries> marks = marksMatching(run, choice.range);
        return marks ? std::optional(StepLevel{std::move(*marks)}) : std::nullopt;
    }
    const StepLevels& levels = StepLevels::of(run);
    const std::optional<std::size_t> index = choice.level ? choice.level : levels.automatic;
    return index && *index < levels.all.size() ? std::optional(levels.all[*index]) : std::nullopt;
}

} // namespace wg
