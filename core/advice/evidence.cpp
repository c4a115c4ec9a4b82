#include "core/advice/evidence.h"

#include "core/analysis/stacks/stack_frames.h"
#include "core/base/units.h"

#include <cmath>

namespace wg {

Evidence::Evidence(const Model& of, Summary itsSummary)
    : model(of), run(of.run()), summary(std::move(itsSummary)), device(of.coverage().busiest()->device),
      steps(of.steps()), graph(of.graph()), steadyNs(of.times().bareNs),
      busyNs(graph.sumOfWork([](const Graph&, const Graph::Work& work) { return work.addedNs; }))
{
    isPyTorch = std::ranges::any_of(run.processes, [](const Process& each) { return each.framework == "pytorch"; });
}

std::string Evidence::often(double count, std::string_view singular, std::string_view plural) const
{
    const double perStep = steps.empty() ? 0 : model.perStep(count);
    const bool byStep = perStep >= 0.95;
    return formatCounted(static_cast<std::uint64_t>(std::llround(byStep ? perStep : count)), singular, plural) +
           (byStep ? " a step" : "");
}

EvidenceBar Evidence::bar(std::string label, double timeNs, bool highlighted) const
{
    return {std::move(label), std::clamp(timeNs / steadyNs, 0.0, 1.0), formatDuration(timeNs), highlighted};
}

void Evidence::placeAtCall(Finding& finding, const CallFilter& isChosen) const
{
    std::map<TypeId, std::vector<TimeNs>> starts;
    graph.sumOfCalls([&](const Graph& window, const Graph::Call& call) {
        if (isChosen(window, call))
            starts[call.type].push_back(call.recorded.begin);
        return 0;
    });
    if (starts.empty())
        return;
    const auto& [type, times] = *std::ranges::max_element(starts, {}, [](const auto& e) { return e.second.size(); });
    const std::size_t middle = times.size() / 2;
    const Row::Cursor last = run[run[type].lane].rows.front().from(times[std::min(middle + 3, times.size() - 1)]);
    finding.range = {times[middle], last.atEnd() ? times.back() : last.event().endNs()};
    placeAtStack(run, run[type].stack.valid() ? run[type].stack : carriedStack(run[type].name, isChosen), finding);
}

StackId Evidence::carriedStack(StringId call, const CallFilter& isChosen) const
{
    const IntervalSet detailed = model.detailedTime();
    if (detailed.empty())
        return {};
    // The phase that ends last before the typical step is the one with that step's work.
    const auto earlier = detailed.overlapping(
        {TimeRange::all().begin, steps.empty() ? TimeRange::all().end : steps.bounds[steps.typical].begin});
    const Graph window = model.graphOf(earlier.empty() ? detailed.ranges().front() : earlier.back());
    std::map<StackId, std::size_t> counts;
    for (const Graph::Call& each : window.calls) {
        if (each.isCounted && run[each.type].name == call && run[each.type].stack.valid() && isChosen(window, each))
            ++counts[run[each.type].stack];
    }
    return counts.empty() ? StackId()
                          : std::ranges::max_element(counts, {}, [](const auto& e) { return e.second; })->first;
}

void placeAtStack(const Run& run, StackId stack, Finding& finding)
{
    if (const FrameId id = innermostOwnLine(run, stack); id.valid()) {
        finding.file = run[id].file;
        finding.line = run[id].line;
    }
}

bool crossesBus(const EventType& type)
{
    return type.transfer == TransferKind::HostToDevice || type.transfer == TransferKind::DeviceToHost;
}

MemoryKind hostMemory(const EventType& type)
{
    return type.transfer == TransferKind::HostToDevice ? type.from : type.to;
}

bool isBatchable(const Run& run, const Graph& graph, std::int32_t work)
{
    if (work <= 0 || !graph.workAt(work - 1).type.valid())
        return false;
    const Graph::Work& copy = graph.workAt(work);
    const EventType& type = run[copy.type];
    if (type.kind != EventKind::Transfer || type.transfer == TransferKind::Memset || copy.bytes == 0 ||
        copy.bytes >= smallCopyBytes)
        return false;
    return type.transfer == TransferKind::HostToDevice || type.transfer == run[graph.workAt(work - 1).type].transfer;
}

} // namespace wg
