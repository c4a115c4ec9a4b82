#include "core/advice/evidence.h"

#include "core/analysis/stacks/stack_frames.h"
#include "core/base/name_pattern.h"
#include "core/base/text.h"
#include "core/base/units.h"

#include <cmath>

namespace wg {
namespace {

Language findLanguage(const Run& run)
{
    const auto uses = [&](const char* name) {
        return std::ranges::count(run.processes, name, &Process::framework) > 0;
    };
    // A JAX program often loads its data with PyTorch, and then has no operator of PyTorch's on the GPU.
    const auto isXla = [&](const EventType& type) { return run[type.name].starts_with("TSL: Xla"); };
    if (!Origins::of(run).hasOperators() &&
        (uses("jax") || contains(run.start.producer, "XLA") || std::ranges::any_of(run.types, isXla)))
        return Jax;
    const auto isAten = [](const OperatorLaunches& each) { return each.inputs.name.starts_with("aten::"); };
    return uses("pytorch") || std::ranges::any_of(operatorLaunches(run), isAten) ? PyTorch : Cuda;
}

bool hasLibraryName(std::string_view name)
{
    // A user's kernel can take Thrust's or CUB's types as arguments.
    return containsAny(name.substr(0, name.find_first_of("<(")), {"cub::", "thrust::"}) ||
           containsAny(name,
                       {"at::native",  "at::cuda",    "at_cuda_detail", "cublas",   "cudnn",         "cutlass",
                        "nvjet",       "xmma",        "cufft",          "cusparse", "pytorch_flash", "ampere_",
                        "volta_",      "turing_",     "gemv2",          "gemvx",    "triton_poi_",   "triton_red_",
                        "triton_per_", "triton_tem_", "cunn_",          "fmha_"});
}

Graph detailedGraph(const Model& model)
{
    const IntervalSet detailed = model.detailedTime();
    if (detailed.empty())
        return model.graph().windows.empty() ? Graph() : model.graph().windows[model.graph().windows.size() / 2];
    // The phase that ends last before the typical step is the one with that step's work.
    const Steps& steps = model.steps();
    const auto earlier = detailed.overlapping(
        {TimeRange::all().begin, steps.empty() ? TimeRange::all().end : steps.bounds[steps.typical].begin});
    TimeRange range = earlier.empty() ? detailed.ranges().front() : earlier.back();
    if (!steps.empty() && steps.bounds[0].begin < range.end) // Not what builds the model.
        range.begin = std::max(range.begin, steps.bounds[0].begin);
    return model.graphOf(range);
}

} // namespace

Evidence::Evidence(const Model& of, Summary itsSummary)
    : model(of), run(of.run()), summary(std::move(itsSummary)), device(of.coverage().busiest()->device),
      steps(of.steps()), graph(of.graph()), steadyNs(of.times().bareNs),
      busyNs(graph.sumOfWork([](const Graph&, const Graph::Work& work) { return work.addedNs; })),
      language(languageOf(run)), kernels(kernelTable(run).rows), detailed(detailedGraph(of)), launches(run, detailed),
      hostWork(of, detailed, language != Cuda)
{}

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
    const auto isLike = [&, name = run[type].name](const Graph& window, const Graph::Call& call) {
        return run[call.type].name == name && isChosen(window, call);
    };
    placeAtStack(run, run[type].stack.valid() ? run[type].stack : stackOf(isLike), finding);
}

StackId Evidence::stackOf(const CallFilter& isChosen) const
{
    std::map<StackId, DurationNs> counts;
    for (const Graph::Call& call : detailed.calls) {
        if (call.isCounted && run[call.type].stack.valid() && isChosen(detailed, call))
            ++counts[run[call.type].stack];
    }
    // Each module and each shape makes a stack of its own, so the user's line is chosen first.
    std::map<FrameId, DurationNs> byLine;
    for (const auto& [stack, count] : counts)
        byLine[innermostOwnLine(run, stack)] += count;
    const auto weightOf = [&](const auto& each) {
        return std::pair(byLine[innermostOwnLine(run, each.first)], each.second);
    };
    return counts.empty() ? StackId() : std::ranges::max_element(counts, {}, weightOf)->first;
}

void Evidence::placeAtActivity(Finding& finding, Activity activity) const
{
    finding.range = hostWork.longest(activity);
    const StackId stack = hostWork.stackOf(activity);
    if (!stack.valid())
        return;
    placeAtStack(run, stack, finding);
    finding.evidence += " The launching thread was in " + describeStack(run, stack) + '.';
    if (run.isPlanned("stacks"))
        finding.evidence += " The code is named from the same gaps in the detailed steps.";
}

double Evidence::timeOf(Activity activity) const
{
    return graph.sumOfCalls([&](const Graph&, const Graph::Call& call) { return hostWork.timeBefore(call, activity); });
}

bool isUnder(const Run& run, StackId stack, std::string_view part)
{
    return std::ranges::any_of(framesOf(run, stack), [&](FrameId frame) {
        return contains(run[frame].file, part) || contains(run[frame].function, part);
    });
}

Language languageOf(const Run& run)
{
    return run.derived.get<Language>([&] { return findLanguage(run); });
}

void placeAtStack(const Run& run, StackId stack, Finding& finding)
{
    if (const FrameId id = innermostOwnLine(run, stack); id.valid()) {
        finding.file = run[id].file;
        finding.line = run[id].line;
    }
}

bool isLibrary(const Run& run, KernelId kernel)
{
    const OperatorLaunches* launches = mainLaunchesOf(run, {&kernel, 1});
    return hasLibraryName(run[run[kernel].name]) || isCommunicationKernel(run[run[kernel].name]) ||
           languageOf(run) == Jax ||
           (launches && launches->inputs.name.starts_with("aten::") && !launches->origin.isFromPython);
}

bool crossesBus(const EventType& type)
{
    return type.transfer == TransferKind::HostToDevice || type.transfer == TransferKind::DeviceToHost;
}

MemoryKind hostMemory(const EventType& type)
{
    return type.transfer == TransferKind::HostToDevice ? type.from : type.to;
}

bool isBatchable(const Evidence& evidence, const Graph& graph, std::int32_t work)
{
    const Run& run = evidence.run;
    if (work <= 0 || !graph.workAt(work - 1).type.valid())
        return false;
    const Graph::Work& copy = graph.workAt(work);
    const EventType& type = run[copy.type];
    if (type.kind != EventKind::Transfer || type.transfer == TransferKind::Memset || copy.bytes == 0 ||
        copy.bytes >= smallCopyBytes)
        return false;
    return type.transfer == TransferKind::HostToDevice ||
           (evidence.language == Cuda && type.transfer == run[graph.workAt(work - 1).type].transfer);
}

} // namespace wg
