#include "core/advice/evidence.h"
#include "core/advice/rules.h"
#include "core/analysis/time/idle_breakdown.h"
#include "core/base/units.h"

#include <cmath>
#include <fmt/format.h>

namespace wg {
namespace {
namespace gpu_idle {

enum Cure : std::uint8_t {
    Overlap,
    Spread,
    KeepOnGpu,
    MakeOnGpu,
    UnknownInput,
    MoveOut,
    AddWorkers,
    MoreWorkers,
    SaveLess
};

constexpr auto fixes = std::to_array<Fix>({
    {Overlap, Cuda,
     "Do this host work while the GPU is busy: launch first, prepare the next input, and only then wait for the "
     "result.",
     "prepare(i);\nlaunch(i);\ncudaDeviceSynchronize();", "launch(i);\nprepare(i + 1);\ncudaDeviceSynchronize();"},
    {Spread, Cuda,
     "The host needs longer than the GPU, so overlapping the two is not enough: prepare inputs ahead on several "
     "threads, make that code faster, or move it onto the GPU.",
     "launch(prepare(i));", "ahead.push(std::async(prepare, i + 8));\nlaunch(ahead.front().get());\nahead.pop();"},
    {KeepOnGpu, Cuda,
     "This code follows a large download. If it only sums, searches or checks that data, do so on the GPU and copy "
     "back the answer, which saves the download too. Otherwise hand the data to another thread.",
     "cudaMemcpy(host, dev, n * 4, kind);\nmost = *std::max_element(host, host + n);",
     "cub::DeviceReduce::Max(tmp, bytes, dev, out, n);\ncudaMemcpy(&most, out, 4, kind);"},
    {AddWorkers, PyTorch | Jax,
     "The DataLoader prepares each batch in the process that trains. Give it worker processes with `num_workers`.",
     "DataLoader(data, batch_size)",
     "DataLoader(data, batch_size, num_workers=8,\n           pin_memory=True, persistent_workers=True)"},
    {MoreWorkers, PyTorch | Jax,
     "The DataLoader's workers cannot keep up. Raise `num_workers` if there are cores to spare, and keep them between "
     "epochs with `persistent_workers=True`. Otherwise make each sample cheaper: cache decoded data, send uint8, or "
     "augment on the GPU.",
     "DataLoader(data, batch_size, num_workers=n)",
     "DataLoader(data, batch_size, num_workers=2 * n,\n           persistent_workers=True)"},
    {MakeOnGpu, PyTorch,
     "This code prepares on the CPU what it then uploads. Create or compute it on the GPU (`device=...`). If it must "
     "be on the CPU, do it once and cache it, or in a DataLoader's workers.",
     "x = torch.randn(shape).to(device)", "x = torch.randn(shape, device=device)"},
    {MakeOnGpu, Jax,
     "This code prepares on the CPU what it then uploads. Compute it on the GPU inside the jitted step, or prefetch it "
     "on another thread.",
     "step(state, np.random.normal(size=shape))", "step(state, jax.random.normal(key, shape))"},
    {UnknownInput, PyTorch,
     "This host work ends in an upload. If it is a DataLoader's, give that more `num_workers`. Otherwise compute it on "
     "the GPU, or once before the loop.",
     "DataLoader(data, batch_size)", "DataLoader(data, batch_size, num_workers=8)"},
    {MoveOut, PyTorch | Jax,
     "Take this code out of the step: do it on the GPU with tensor operations, once every so many steps, or on another "
     "thread. Logging, metrics on the CPU and `gc.collect()` are the usual ones.",
     "log(metrics)", "if step % 100 == 0:\n    log(metrics)"},
    {SaveLess, PyTorch, "Save checkpoints less often, or in the background.", "torch.save(state, path)",
     "torch.distributed.checkpoint.async_save(state, checkpoint_id=path)"},
});

void removeOwnCode(const Evidence& evidence, Graph& graph)
{
    evidence.hostWork.without(Activity::Other)(graph);
    // A trace without calls shows the wait alone.
    for (Graph::Edge& edge : graph.calls.empty() ? std::span(graph.edges) : std::span<Graph::Edge>()) {
        if (edge.unexplainedNs > longestDispatchNs)
            edge.unexplainedNs = 0;
    }
}

void removeWaits(Graph& graph)
{
    for (Graph::Call& call : graph.calls)
        call.waitsFor = call.pollsFor = Graph::none;
}

/// Host work that prepares input ends in an upload. A trace without calls cannot tell, and input is the usual cause.
bool preparesInput(const Evidence& evidence)
{
    constexpr std::size_t lookAhead = 4;
    const auto balance = [&](const Graph& graph, const Graph::Call& call) {
        const auto next = std::span(graph.calls).subspan(static_cast<std::size_t>(&call - graph.calls.data()));
        const bool uploads = std::ranges::any_of(next.first(std::min(next.size(), lookAhead)), [&](const auto& each) {
            return each.work != Graph::none &&
                   evidence.run[graph.workAt(each.work).type].transfer == TransferKind::HostToDevice;
        });
        return (uploads ? 1.0F : -1.0F) * evidence.hostWork.timeBefore(call, Activity::Other);
    };
    return evidence.graph.sumOfCalls(balance) >= 0;
}

/// The large download that the call before this one made, if any.
std::int32_t downloadBefore(const Run& run, const Graph& graph, const Graph::Call& call)
{
    const std::int32_t work = &call == graph.calls.data() ? Graph::none : (&call - 1)->work;
    if (work == Graph::none || graph.workAt(work).bytes < smallCopyBytes)
        return Graph::none;
    return run[graph.workAt(work).type].transfer == TransferKind::DeviceToHost ? work : Graph::none;
}

bool readsDownloads(const Evidence& evidence)
{
    const auto balance = [&](const Graph& graph, const Graph::Call& call) {
        const bool follows = downloadBefore(evidence.run, graph, call) != Graph::none;
        return (follows ? 1.0F : -1.0F) * evidence.hostWork.timeBefore(call, Activity::Other);
    };
    return evidence.graph.sumOfCalls(balance) > 0 && !preparesInput(evidence);
}

void removeOwnCodeAndDownloads(const Evidence& evidence, Graph& graph)
{
    for (const Graph::Call& call : graph.calls) {
        const std::int32_t download = downloadBefore(evidence.run, graph, call);
        if (download == Graph::none || evidence.hostWork.timeBefore(call, Activity::Other) <= 0)
            continue;
        Graph::Work& work = graph.workAt(download);
        work.durationNs = std::min(work.durationNs, launchLatencyNs);
        float& insideNs = graph.callAt(work.call).insideNs;
        insideNs = std::clamp(insideNs, 0.0F, launchLatencyNs);
    }
    removeOwnCode(evidence, graph);
}

Finding waitingFor(const Evidence& evidence, std::string_view what, double waitingNs)
{
    return {.topic = what,
            .title =
                fmt::format("{} waits for {} {} of the time",
                            evidence.summary.gpus.size() > 1 ? deviceLabel(evidence.run, evidence.device) : "The GPU",
                            what, formatPercent(std::min(waitingNs / evidence.steadyNs, 1.0))),
            .evidence = fmt::format("After the warm-up it worked for {} and waited for {} for {}.",
                                    formatDuration(evidence.busyNs), what, formatDuration(waitingNs)),
            .isMeasured = true,
            .bars = {evidence.bar("GPU busy", evidence.busyNs), evidence.bar("Waiting", waitingNs, true)}};
}

Proposal forActivity(const Evidence& evidence, Activity activity, std::string_view what, Cure cure)
{
    const Edit edit = evidence.hostWork.without(activity);
    Finding finding = waitingFor(evidence, what, evidence.savedBy(edit));
    evidence.placeAtActivity(finding, activity);
    return {std::move(finding), {cure}, edit};
}

Proposal forOwnCode(const Evidence& evidence)
{
    const Run& run = evidence.run;
    const IdleBreakdown idle = idleBreakdown(evidence.model, evidence.device);
    const Edit edit = std::bind_front(removeOwnCode, std::cref(evidence));
    // A few windows can miss rare long gaps, all of which the breakdown has.
    double rareNs = 0;
    for (const IdleBreakdown::Place& place : idle.places)
        rareNs += !evidence.graph.isWhole && place.idleNs > longestFrameworkNs * place.gaps ? place.idleNs : 0;
    rareNs -= evidence.graph.sumOfCalls([&](const Graph&, const Graph::Call& call) {
        return call.beforeNs > longestFrameworkNs ? call.beforeNs - evidence.hostWork.timeBefore(call, Activity::Other)
                                                  : 0;
    });
    const double waitingNs = std::max(evidence.savedBy(edit), rareNs);

    Finding finding = waitingFor(evidence, "host code", waitingNs);
    const bool isNamed = evidence.hostWork.stackOf(Activity::Other).valid();
    // Many short gaps are the cost of launching, not this finding.
    const auto place = std::ranges::max_element(
        idle.places, {}, [](const auto& each) { return each.idleNs - each.gaps * longestDispatchNs / 2; });
    if (isNamed)
        evidence.placeAtActivity(finding, Activity::Other);
    if (place != idle.places.end() && place->range.valid())
        finding.evidence +=
            fmt::format(" {} of the gaps lie in the range \"{}\".",
                        formatCount(static_cast<std::uint64_t>(std::llround(place->gaps))), run[place->range]);
    else if (!isNamed && !run.asked("stacks"))
        finding.toConfirm = "NVTX ranges or `--collect trace,stacks` would name the code.";
    if (place != idle.places.end())
        finding.range = place->longest;
    if (evidence.language == Cuda && rareNs <= 0 && readsDownloads(evidence))
        return {.finding = std::move(finding),
                .fix = {KeepOnGpu},
                .edit = std::bind_front(removeOwnCodeAndDownloads, std::cref(evidence)),
                .least = edit};
    Cure cure = MoveOut;
    if (evidence.language == Cuda)
        cure = evidence.savedBy(removeWaits) > 0.8 * waitingNs ? Overlap : Spread;
    else if (preparesInput(evidence))
        cure = isNamed || evidence.language == Jax ? MakeOnGpu : UnknownInput;
    return {.finding = std::move(finding), .fix = {cure}, .edit = edit, .unseenNs = std::max(rareNs, 0.0)};
}

std::vector<Proposal> propose(const Evidence& evidence)
{
    std::vector<Proposal> proposals{forOwnCode(evidence)};
    for (const auto& [activity, what, cure] : {std::tuple{Activity::Loader, "the DataLoader", AddWorkers},
                                               {Activity::LoaderWorkers, "the DataLoader", MoreWorkers},
                                               {Activity::Saving, "checkpoints", SaveLess}}) {
        if (evidence.timeOf(activity) > 0 && (activity != Activity::Saving || evidence.hostWork.recurs(activity)))
            proposals.push_back(forActivity(evidence, activity, what, cure));
    }
    return proposals;
}

} // namespace gpu_idle
} // namespace

const Rule rules::gpuIdle{.id = "gpu-idle", .fixes = gpu_idle::fixes, .ofRun = gpu_idle::propose};

} // namespace wg
