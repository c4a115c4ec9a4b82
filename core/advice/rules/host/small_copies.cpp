#include "core/advice/rules.h"
#include "core/base/units.h"

#include <fmt/core.h>

namespace wg {
namespace {

constexpr double fewestCopies = 32;

void batchCopies(const Run& run, float bytesPerNs, Graph& graph)
{
    bool followsCopy = false;
    for (Graph::Call& call : graph.calls) {
        const bool isCopy = call.kind == CallKind::Copy && isBatchable(run, graph, call.work);
        // Frameworks make a blocking copy out of an asynchronous one and a wait.
        if (isCopy || (followsCopy && call.kind == CallKind::Sync)) {
            dropCall(call);
            call.beforeNs = call.beforeNs > longestDispatchNs ? call.beforeNs : 0;
        }
        if (isCopy) {
            Graph::Work& copy = graph.workAt(call.work);
            copy.durationNs = std::min(copy.durationNs, copy.bytes / bytesPerNs);
            copy.latencyNs = 0;
            graph.limitGaps(copy, 0);
        }
        followsCopy = isCopy;
    }
}

} // namespace

std::optional<Proposal> smallCopies(const Evidence& evidence)
{
    const Run& run = evidence.run;
    const auto isChosen = [&](const Graph& graph, const Graph::Call& call) {
        return call.kind == CallKind::Copy && isBatchable(run, graph, call.work);
    };
    const double copies = evidence.graph.sumOfCalls(isChosen);
    if (copies < fewestCopies)
        return std::nullopt;
    const double bytes = evidence.graph.sumOfCalls([&](const Graph& graph, const Graph::Call& call) {
        return isChosen(graph, call) ? graph.workAt(call.work).bytes : 0;
    });

    const std::optional<double> link = Hardware::of(run, evidence.device).linkBytesPerNs;
    const auto rate = static_cast<float>(link.value_or(std::numeric_limits<double>::infinity()));
    const Edit edit = [&run, rate](Graph& graph) { batchCopies(run, rate, graph); };
    const double movingNs = bytes / rate;
    const double lostNs = evidence.steadyNs - evidence.graph.lengthNs(edit);
    Finding finding{
        .rule = "small-copies",
        .title = fmt::format("Data moves in many copies of about {}", formatBytes(bytes / copies)),
        .evidence = fmt::format("The program makes {}. Each costs {} however small it is{}.",
                                evidence.often(copies, "small copy", "small copies"), formatDuration(lostNs / copies),
                                link ? ", while its bytes need " + formatDuration(movingNs / copies) : ""),
        .fix = evidence.isPyTorch
                   ? "Join the tensors on the host (torch.stack, torch.cat) and move them with one .to(device). Make "
                     "constants on the GPU once, outside the loop."
                   : "Pack the pieces into one pinned buffer and copy that once. For rows with a stride use "
                     "cudaMemcpy2DAsync, and pass a few values as kernel arguments.",
        .bars = {evidence.bar("Fixed cost of the copies", lostNs, true)}};
    if (link)
        finding.bars.push_back(evidence.bar("Moving their bytes", movingNs));
    evidence.placeAtCall(finding, isChosen);
    return Proposal{.finding = std::move(finding), .edit = edit};
}

} // namespace wg
