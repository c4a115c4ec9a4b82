#include "core/tables/step_tables.h"

#include "core/advice/advice.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/tables/text_layout.h"

#include <fmt/format.h>
#include <numeric>

namespace wg {
namespace {

std::string duration(auto ns)
{
    return formatDuration(static_cast<double>(ns));
}

std::string whereItGoes(const Model& model)
{
    const StepSplits splits = splitStep(model, model.steps().typical);
    const auto totalNs = static_cast<double>(std::max<DurationNs>(model.steps().durationNs(model.steps().typical), 1));
    std::vector<std::string> parts;
    for (std::size_t i = 0; i < phaseCount; ++i) {
        if (const double share = splits.typical.timeNs.at(i) / totalNs; share >= 0.005)
            parts.push_back(fmt::format("{} {}", splits.name(static_cast<Phase>(i)), formatPercent(share)));
    }
    return join(parts, ", ") + " of a typical step";
}

std::string stepsText(const Model& model, const Advice& advice)
{
    const Run& run = model.run();
    const Steps& steps = model.steps();
    if (steps.empty())
        return labelledLine("Run", advice.steadyNs > 0      ? describeRun(advice)
                                   : advice.verdict.empty() ? "The run has no steps of GPU work."
                                                            : advice.verdict);

    const SteadyTimes& times = model.times();
    std::string step = duration(model.perStep(times.bareNs));
    if (std::min(times.replayedNs, times.recordedNs) - times.bareNs > times.bareNs / 200)
        step += fmt::format(" without the cost of tracing, {} as recorded", duration(model.perStep(times.recordedNs)));
    std::string count = describeSpread(steps) + ". A step is " + steps.level->describe(run) + '.';
    if (std::ranges::any_of(StepLevels::of(run).all, [&](const StepLevel& other) {
            return std::max(other.count(), steps.size()) > 2 * std::min(other.count(), steps.size()) - 1;
        }))
        count += " For another level, see --section step_levels.";
    return labelledLine("Step", step) + (model.coverage().busiest() ? labelledLine("GPU", whereItGoes(model)) : "") +
           labelledLine("Loop", count);
}

struct StepsRow {
    const Model& model;
    const Advice& advice;
};

auto ifSteps(auto get)
{
    return [get](const StepsRow& row) { return row.model.steps().empty() ? Cell() : toCell(get(row.model)); };
}

auto ifJudged(DurationNs Advice::* time)
{
    return [time](const StepsRow& row) { return row.advice.steadyNs > 0 ? Cell(row.advice.*time) : Cell(); };
}

auto timePerStep(double SteadyTimes::* time)
{
    return ifSteps([time](const Model& model) { return wholeNs(model.perStep(model.times().*time)); });
}

} // namespace

std::string describeSpread(const Steps& steps)
{
    std::string text = formatCounted(steps.size(), "step");
    if (steps.warmUpCount > 0)
        text += fmt::format(", {} of them warm-up", formatCount(steps.warmUpCount));
    if (steps.costlyCount > 0)
        text += fmt::format("; timed on the {} {}", formatCount(steps.steadyCount),
                            steps.costliestSteady == StepKind::Light ? "light ones" : "without stacks");
    const std::string low = duration(steps.lowNs);
    const std::string high = duration(steps.highNs);
    if (steps.steadyCount >= 5)
        text += "; 8 in 10 took " + (low == high ? low : low + " to " + high);
    return text;
}

Table stepsTable(ReportContext& context)
{
    static const Fields<StepsRow> fields{
        {{"steps"}, [](const StepsRow& row) { return row.model.steps().steadyCount; }},
        {{"step_ns"}, timePerStep(&SteadyTimes::bareNs)},
        {{"steady_ns"}, ifJudged(&Advice::steadyNs)},
        {{"run_ns"}, [](const StepsRow& row) { return row.advice.runNs; }},
        {{"tracing_ns"}, ifJudged(&Advice::tracingNs)},
        {{"verdict"}, [](const StepsRow& row) { return textOrNull(row.advice.verdict); }},
        {{"advice_limits"}, [](const StepsRow& row) { return textOrNull(join(row.advice.limits, " ")); }},
        {{"total_steps"}, [](const StepsRow& row) { return row.model.steps().size(); }},
        {{"warm_up_steps"}, [](const StepsRow& row) { return row.model.steps().warmUpCount; }},
        {{"source"}, ifSteps([](const Model& model) { return model.steps().level->source(); })},
        {{"level"}, ifSteps([](const Model& model) { return model.steps().level->describe(model.run()); })},
        {{"low_ns"}, ifSteps([](const Model& model) { return model.steps().lowNs; })},
        {{"high_ns"}, ifSteps([](const Model& model) { return model.steps().highNs; })},
        {{"recorded_step_ns"}, timePerStep(&SteadyTimes::recordedNs)},
        {{"replayed_step_ns"}, timePerStep(&SteadyTimes::explainedNs)},
        {{"dependencies"},
         [](const Run& run, const StepsRow& row) {
             const Worker* worker = row.model.coverage().busiest();
             return worker ? toCell(run[worker->process].hasDependencies ? "recorded" : "observed") : Cell();
         }},
        {{"limits"}, [](const StepsRow& row) { return textOrNull(join(row.model.limits(), " ")); }}};
    Table table = tabulateOne("Steps", fields, context.run, {context.model, context.advice()});
    table.text = context.options.forText ? stepsText(context.model, context.advice()) : "";
    return table;
}

Table stepLevelsTable(ReportContext& context)
{
    const StepLevels& levels = StepLevels::of(context.run);
    const StepChoice& choice = context.model.choice();
    const StepLevel* first = levels.all.data();
    const auto isChosen = [&](const StepLevel& level) {
        return choice.range.empty() &&
               static_cast<std::size_t>(&level - first) == (choice.level ? choice.level : levels.automatic);
    };
    const Fields<StepLevel> fields{
        {{"level", "Level", Style::Count}, [first](const StepLevel& level) { return &level - first + 1; }},
        {{"count", "Steps", Style::Count},
         [&](const StepLevel& level) { return isChosen(level) ? context.model.steps().size() : level.count(); }},
        {{"count_is_estimate"}, &StepLevel::countIsEstimate},
        {{"chosen", "Chosen"}, isChosen},
        {{"source", "From"}, &StepLevel::source},
        {{"description", "A step is"}, [](const Run& run, const StepLevel& level) { return level.describe(run); }}};
    Table table = tabulate("What can be taken as a step", fields, context.run, levels.all);
    table.note = levels.all.empty() ? "The run has no loop."
                                    : "Choose one with --step-level N, or name a range with --step-range.";
    if (std::ranges::any_of(levels.all, &StepLevel::countIsEstimate))
        table.note += " The counts of patterns are scaled up from a part of the run.";
    return table;
}

Table stepListTable(ReportContext& context)
{
    const Steps& steps = context.model.steps();
    std::vector<std::size_t> rows(std::min(steps.size(), context.options.top.value_or(SIZE_MAX)));
    std::iota(rows.begin(), rows.end(), 0);
    const std::vector<DurationNs> busyNs = busyBySteps(context.model, rows.size());
    const Fields<std::size_t> fields{
        {{"index", "Step", Style::Count}, [](std::size_t step) { return step; }},
        {{"begin_ns", "Begins", Style::Duration}, [&](std::size_t step) { return steps.bounds[step].begin; }},
        {{"duration_ns", "Takes", Style::Duration}, [&](std::size_t step) { return steps.durationNs(step); }},
        {{"gpu_busy_ns", "GPU busy", Style::Duration}, [&](std::size_t step) { return busyNs[step]; }},
        {{"kind", "Kind"}, [&](std::size_t step) { return stepKindName(steps.kinds[step]); }}};
    Table table = tabulate("Each step", fields, context.run, rows);
    table.omittedRows = steps.size() - rows.size();
    return table;
}

std::string describePrediction(const Model& model, const Prediction& prediction)
{
    const double savedNs = prediction.stepNs - prediction.predictedStepNs;
    const char* what = model.steps().empty() ? "The GPU's work" : "A step";
    if (prediction.matchedNs <= 0)
        return fmt::format("{} would still take {}: what matches runs only outside the steady steps.", what,
                           duration(prediction.stepNs));
    if (std::abs(savedNs) < prediction.stepNs / 1000)
        return fmt::format("{} would still take {}: what matches is not on the critical path.", what,
                           duration(prediction.stepNs));
    return fmt::format("{} would take {}, not {}: {} {}. What matches takes {} now.", what,
                       duration(prediction.predictedStepNs), duration(prediction.stepNs),
                       formatPercent(std::abs(savedNs) / prediction.stepNs), savedNs > 0 ? "less" : "more",
                       duration(prediction.matchedNs));
}

Table whatIfTable(ReportContext& context)
{
    const bool isAsked = !context.options.speedUps.empty();
    const Prediction prediction = *predict(context.model, context.options.speedUps);
    const auto ifAsked = [isAsked](double Prediction::* time) {
        return [=](const Prediction& row) { return isAsked ? wholeNs(row.*time) : Cell(); };
    };
    const Fields<Prediction> fields{
        {{"step_ns"}, [](const Prediction& row) { return row.stepNs > 0 ? wholeNs(row.stepNs) : Cell(); }},
        {{"predicted_step_ns"}, ifAsked(&Prediction::predictedStepNs)},
        {{"matched_ns"}, ifAsked(&Prediction::matchedNs)}};
    Table table = tabulateOne("What if", fields, context.run, prediction);
    std::string text;
    for (const SpeedUp& speedUp : context.options.speedUps)
        text += labelledLine("Change", fmt::format("\"{}\" runs {:g} times as fast", speedUp.pattern, speedUp.factor));
    text += isAsked ? labelledLine("Result", describePrediction(context.model, prediction)) : "";
    for (const std::string& limit : isAsked ? context.model.limits() : std::vector<std::string>())
        text += labelledLine("Note", limit);
    table.text = text;
    return table;
}

const Fields<PathItem>& criticalPathFields()
{
    static const Fields<PathItem> fields{
        {{"name"}, &PathItem::name},
        {{"time_ns", "Time", Style::Duration, "Its time on the critical path of a step, without the profiler's cost."},
         [](const PathItem& item) { return wholeNs(item.timeNs); }},
        {{"share", "Share", Style::Share, "Of the step."}, &PathItem::share},
        {{"kind", "Kind"}, [](const PathItem& item) { return pathKindName(item.kind); }},
        {{"short_name", "What", Style::Kernel, "Only making these faster shortens the step."}, &PathItem::shortName}};
    return fields;
}

Table criticalPathTable(ReportContext& context)
{
    return tabulate(context.model.steps().empty() ? "Critical path" : "Critical path of a step", criticalPathFields(),
                    context.run, criticalPath(context.model), context.options.top);
}

const Fields<StepDifference>& stepDifferenceFields()
{
    static const Fields<StepDifference> fields{
        {{"short_name", "What", Style::Kernel},
         [](const Run& run, const StepDifference& row) {
             return row.kernel.valid() ? shortKernelName(run, row) : row.name;
         }},
        {{"typical_ns", "Typical", Style::Duration,
          "In the step whose duration is the median. Kernels and copies are summed over all GPUs and streams."},
         &StepDifference::typicalNs},
        {{"chosen_ns", "This step", Style::Duration}, &StepDifference::chosenNs},
        {{"extra_ns", "Extra", Style::Change}, &StepDifference::extraNs}};
    return fields;
}

} // namespace wg
