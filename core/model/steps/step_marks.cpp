#include "core/model/steps/step_marks.h"

#include "core/base/name_pattern.h"
#include "core/base/text.h"
#include "core/format/names/communication.h"
#include "core/format/names/step_names.h"
#include "core/store/type_sums.h"

namespace wg {
namespace {

using Kind = MarkSeries::Kind;

constexpr std::size_t mostSeries = 8;
constexpr std::uint64_t fewestRepeats = 3;

std::optional<std::pair<Kind, std::string>> classifyMark(const EventType& type, const std::string& name)
{
    const std::optional<StepName> step = asStepName(name);
    if (step && step->by != StepName::By::Program)
        return std::pair(step->by == StepName::By::Server ? Kind::Server : Kind::ProfilerStep, step->label);
    std::string label = withoutNumbers(name);
    if (label.starts_with("Optimizer.step#"))
        return std::pair(Kind::Optimiser, name);
    // XLA marks each pass of its compiler, and each kernel.
    if (label.starts_with("TSL:") && !contains(label, "XlaModule"))
        return std::nullopt;
    // CUB, Thrust and NCCL mark each of their calls, which a framework makes somewhere inside its step.
    if (label.starts_with("CCCL:") || !ncclFunctionOf(label).empty() || type.range == RangeKind::Operator ||
        type.range == RangeKind::Python)
        return std::nullopt;
    return std::pair(step ? Kind::NamedStep : Kind::Repeating, std::move(label));
}

std::vector<TypeSum> sumRanges(const Run& run)
{
    return sumByType(run, TimeRange::all(), {LaneKind::Ranges, LaneKind::Spans, LaneKind::Operators});
}

void addType(MarkSeries& series, TypeId type, const TypeSum& sum)
{
    series.types.push_back(type);
    series.count += sum.count;
    accumulate(series.totalNs, sum.totalNs);
}

/// The busiest process's if it has any, or else those of the process that has the most.
const MarkSeries& preferred(const Run& run, const std::map<ProcessId, MarkSeries>& byProcess)
{
    const Worker* busiest = Coverage::of(run).busiest();
    return std::ranges::max_element(byProcess, {},
                                    [&](const auto& entry) {
                                        return std::pair(busiest && entry.first == busiest->process,
                                                         entry.second.count);
                                    })
        ->second;
}

} // namespace

std::vector<MarkSeries> findMarks(const Run& run)
{
    const Worker* busiest = Coverage::of(run).busiest();
    const std::vector<TypeSum> sums = sumRanges(run);
    std::map<std::pair<Kind, std::string>, std::map<ProcessId, MarkSeries>> found;
    for (std::size_t i = 0; i < sums.size(); ++i) {
        const EventType& type = run.types[i];
        const ProcessId process = run[type.lane].process;
        // The capture plan has operators in only a few steps.
        if (sums[i].count == 0 || (busiest && process != busiest->process) ||
            (type.range == RangeKind::Operator && run.isPlanned("operators")))
            continue;
        if (const auto key = classifyMark(type, run[type.name]))
            addType(found[*key].try_emplace(process, MarkSeries{key->first, key->second, process}).first->second,
                    TypeId(i), sums[i]);
    }
    std::vector<MarkSeries> all;
    for (const auto& [key, byProcess] : found) {
        const MarkSeries& series = preferred(run, byProcess);
        if (series.kind != Kind::Repeating || series.count >= fewestRepeats)
            all.push_back(series);
    }
    // Of equally trusted series, the outer one has more time.
    std::ranges::stable_sort(all, {}, [](const MarkSeries& series) { return std::pair(series.kind, -series.totalNs); });
    // Of "forward", "backward" and "update", the one that comes first begins the step.
    const auto outer = std::ranges::find(all, Kind::Repeating, &MarkSeries::kind);
    for (auto other = outer; other != all.end(); ++other) {
        if (other->count == outer->count && other->types.front() < outer->types.front())
            std::rotate(outer, other, other + 1);
    }
    all.resize(std::min(all.size(), mostSeries));
    return all;
}

std::optional<MarkSeries> marksMatching(const Run& run, const std::string& pattern)
{
    const NamePattern wanted(pattern);
    const std::vector<TypeSum> sums = sumRanges(run);
    std::map<StringId, bool> matches;
    std::map<ProcessId, MarkSeries> byProcess;
    for (std::size_t i = 0; i < sums.size(); ++i) {
        const EventType& type = run.types[i];
        if (sums[i].count == 0)
            continue;
        const auto [known, isNew] = matches.try_emplace(type.name);
        known->second = isNew ? wanted.matches(run[type.name]) : known->second;
        if (const ProcessId process = run[type.lane].process; known->second)
            addType(byProcess.try_emplace(process, MarkSeries{Kind::Chosen, pattern, process}).first->second, TypeId(i),
                    sums[i]);
    }
    return byProcess.empty() ? std::nullopt : std::optional(preferred(run, byProcess));
}

} // namespace wg
