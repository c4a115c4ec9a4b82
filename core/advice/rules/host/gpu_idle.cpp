#include "core/advice/rules.h"
#include "core/analysis/stacks/stack_frames.h"
#include "core/analysis/time/idle_breakdown.h"
#include "core/base/units.h"

#include <cmath>
#include <fmt/core.h>

namespace wg {
namespace {

void removeHostWork(Graph& graph)
{
    for (Graph::Call& call : graph.calls) {
        if (call.beforeNs > longestDispatchNs)
            call.beforeNs = 0;
    }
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

std::string whereText(const Run& run, const IdleBreakdown::Place& place)
{
    const std::string code = describeStack(run, place.stack);
    const std::string gaps = fmt::format("In {}, the launching thread",
                                         formatCounted(static_cast<std::uint64_t>(std::llround(place.gaps)), "gap"));
    if (place.range.valid())
        return fmt::format("{} was in the range \"{}\"{}{}.", gaps, run[place.range], code.empty() ? "" : ", at ",
                           code);
    return code.empty() ? gaps + " ran code outside CUDA." : fmt::format("{} was in {}.", gaps, code);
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
        return call.beforeNs <= longestDispatchNs ? 0 : uploads ? call.beforeNs : -call.beforeNs;
    };
    return evidence.graph.sumOfCalls(balance) >= 0;
}

std::string fixFor(const Evidence& evidence, bool fitsBehindGpu)
{
    if (evidence.isPyTorch && !preparesInput(evidence))
        return "Little of this host work ends in an upload, so it is Python between the operators and not the data "
               "loader. Move logging and bookkeeping out of the step, give the optimiser fused=True, or compile the "
               "step with torch.compile.";
    if (evidence.isPyTorch)
        return fitsBehindGpu
                   ? "Let the host run ahead: give the DataLoader num_workers > 0 and pin_memory=True, copy with "
                     "non_blocking=True, and keep .item(), .cpu() and printing out of the loop."
                   : "The host needs longer than the GPU, so spread its work: give the DataLoader more num_workers "
                     "and pin_memory=True, prepare the data once and cache it, or decode and augment on the GPU.";
    return fitsBehindGpu ? "Do this host work while the GPU is busy: launch first, prepare the next input, and only "
                           "then wait for the result."
                         : "The host needs longer than the GPU, so overlapping the two is not enough: prepare inputs "
                           "ahead on several threads, make that code faster, or move it onto the GPU.";
}

} // namespace

std::optional<Proposal> gpuIdle(const Evidence& evidence)
{
    const Run& run = evidence.run;
    const IdleBreakdown idle = idleBreakdown(evidence.model, evidence.device);
    // A few windows can miss rare long gaps, all of which the breakdown has.
    double rareNs = 0;
    for (const IdleBreakdown::Place& place : idle.places)
        rareNs += !evidence.graph.isWhole && place.idleNs > 5 * longestDispatchNs * place.gaps ? place.idleNs : 0;
    const double waitingNs = std::max(evidence.steadyNs - evidence.graph.lengthNs(removeHostWork), rareNs);
    if (waitingNs <= 0)
        return std::nullopt;

    const double overlappedNs = evidence.steadyNs - evidence.graph.lengthNs(removeWaits);
    Finding finding{
        .rule = "gpu-idle",
        .title = fmt::format("{} waits for host code {} of the time",
                             evidence.summary.gpus.size() > 1 ? deviceLabel(run, evidence.device) : "The GPU",
                             formatPercent(std::min(waitingNs / evidence.steadyNs, 1.0))),
        .evidence = fmt::format("After the warm-up it worked for {} and waited for host code for {}.",
                                formatDuration(evidence.busyNs), formatDuration(waitingNs)),
        .fix = fixFor(evidence, overlappedNs > 0.8 * waitingNs),
        .bars = {evidence.bar("GPU busy", evidence.busyNs), evidence.bar("Waiting for host code", waitingNs, true)}};
    if (!idle.places.empty()) {
        // Many short gaps are the cost of launching, not this finding.
        const IdleBreakdown::Place& place = *std::ranges::max_element(
            idle.places, {}, [](const auto& each) { return each.idleNs - each.gaps * longestDispatchNs / 2; });
        finding.evidence += ' ' + whereText(run, place);
        if (place.stack.valid() && run.isPlanned("stacks"))
            finding.evidence += " The code is named from the same gaps in the detailed steps.";
        finding.range = place.longest;
        placeAtStack(run, place.stack, finding);
        if (!place.range.valid() && !run.asked("stacks"))
            finding.toConfirm = "NVTX ranges or `--collect trace,stacks` would name the code.";
    }
    return Proposal{.finding = std::move(finding), .edit = removeHostWork, .unseenNs = rareNs};
}

} // namespace wg
