#include "core/advice/evidence.h"
#include "core/advice/rules.h"
#include "core/base/units.h"

#include <fmt/format.h>

namespace wg {
namespace {
namespace small_copies {

constexpr auto fixes = std::to_array<Fix>({
    {0, Cuda,
     "Pack the pieces into one pinned buffer and copy that once. For rows with a stride use `cudaMemcpy2DAsync`, and "
     "pass a few values as kernel arguments.",
     "for (int i = 0; i < rows; ++i)\n    cudaMemcpy(dev + i * n, row[i], bytes, kind);",
     "cudaMemcpy(dev, packed, rows * bytes, kind);"},
    {0, PyTorch,
     "Stack the tensors on the host, and move them in one copy. Make constants on the GPU once, outside the loop.",
     "x = torch.stack([t.to(device) for t in items])", "x = torch.stack(items).to(device)"},
    {0, Jax, "Stack the arrays on the host, and move them in one copy.",
     "x = jnp.stack([jnp.asarray(a) for a in items])", "x = jnp.asarray(np.stack(items))"},
});

constexpr double fewestCopies = 32;
constexpr double fewestInStep = 4;

void batchCopies(const Evidence& evidence, float bytesPerNs, Graph& graph)
{
    bool followsCopy = false;
    for (Graph::Call& call : graph.calls) {
        const bool isCopy = call.kind == CallKind::Copy && isBatchable(evidence, graph, call.work);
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

std::vector<Proposal> propose(const Evidence& evidence)
{
    const Run& run = evidence.run;
    const auto isChosen = [&](const Graph& graph, const Graph::Call& call) {
        return call.kind == CallKind::Copy && isBatchable(evidence, graph, call.work);
    };
    const double copies = evidence.graph.sumOfCalls(isChosen);
    if (copies < fewestCopies || evidence.model.perStep(copies) < fewestInStep)
        return {};
    const double bytes = evidence.graph.sumOfCalls([&](const Graph& graph, const Graph::Call& call) {
        return isChosen(graph, call) ? graph.workAt(call.work).bytes : 0;
    });

    const std::optional<double> link = Hardware::of(run, evidence.device).linkBytesPerNs;
    const auto rate = static_cast<float>(link.value_or(std::numeric_limits<double>::infinity()));
    const Edit edit = [&evidence, rate](Graph& graph) { batchCopies(evidence, rate, graph); };
    const double movingNs = bytes / rate;
    const double lostNs = evidence.savedBy(edit);
    Finding finding{.title = fmt::format("Data moves in many copies of about {}", formatBytes(bytes / copies)),
                    .evidence = fmt::format("The program makes {}. Each costs {} however small it is{}.",
                                            evidence.often(copies, "small copy", "small copies"),
                                            formatDuration(lostNs / copies),
                                            link ? ", while its bytes need " + formatDuration(movingNs / copies) : ""),
                    .isMeasured = true,
                    .bars = {evidence.bar("Fixed cost of the copies", lostNs, true)}};
    if (link)
        finding.bars.push_back(evidence.bar("Moving their bytes", movingNs));
    evidence.placeAtCall(finding, isChosen);
    return {Proposal{.finding = std::move(finding), .edit = edit}};
}

} // namespace small_copies
} // namespace

const Rule rules::smallCopies{.id = "small-copies",
                              .symptoms = {&excessSync, &launchBound},
                              .fixes = small_copies::fixes,
                              .ofRun = small_copies::propose};

} // namespace wg
