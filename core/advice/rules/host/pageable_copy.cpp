#include "core/advice/evidence.h"
#include "core/advice/rules.h"
#include "core/base/units.h"

#include <fmt/format.h>

namespace wg {
namespace {
namespace pageable_copy {

constexpr auto fixes = std::to_array<Fix>({
    {0, Cuda,
     "Allocate the host buffers with `cudaMallocHost`, or pin them once with `cudaHostRegister`, and copy with "
     "`cudaMemcpyAsync`. Data that never changes can stay on the GPU.",
     "host = malloc(n);\ncudaMemcpy(dev, host, n, kind);",
     "cudaMallocHost(&host, n);\ncudaMemcpyAsync(dev, host, n, kind, s);"},
    {0, PyTorch,
     "Pin the host tensors, with `pin_memory=True` or once with `tensor.pin_memory()` for a buffer that is reused, and "
     "copy with `non_blocking=True`. Data that never changes can stay on the GPU.",
     "loader = DataLoader(data)\nx = x.to(device)",
     "loader = DataLoader(data, pin_memory=True)\nx = x.to(device, non_blocking=True)"},
    {0, Jax,
     "Keep arrays on the GPU between calls. Upload data once with `jax.device_put`, or prefetch the next batch while "
     "this one is computed.",
     "for _ in range(n):\n    out = step(numpy_array)",
     "array = jax.device_put(numpy_array)\nfor _ in range(n):\n    out = step(array)"},
});

/// What any copy costs, however small.
constexpr float copyLatencyNs = 2500;

/// Pinning a buffer costs about as much as copying it, so it pays only for one that is copied again.
constexpr double fewestCopies = 2;

bool isLargeCopy(const Run& run, const Graph::Work& work, MemoryKind memory)
{
    if (!work.type.valid())
        return false;
    const EventType& type = run[work.type];
    return crossesBus(type) && hostMemory(type) == memory && work.bytes >= smallCopyBytes && work.durationNs > 0;
}

struct Copies {
    double count = 0;
    double bytes = 0;
    double totalNs = 0;
};

Copies copiesFrom(const Evidence& evidence, MemoryKind memory)
{
    const auto sum = [&](const auto& valueOf) {
        return evidence.graph.sumOfWork([&](const auto&, const Graph::Work& work) {
            return isLargeCopy(evidence.run, work, memory) ? std::invoke(valueOf, work) : 0.0F;
        });
    };
    return {sum([](const auto&) { return 1.0F; }), sum(&Graph::Work::bytes), sum(&Graph::Work::durationNs)};
}

Edit pinnedAt(const Run& run, float bytesPerNs)
{
    return [&run, bytesPerNs](Graph& graph) {
        for (Graph::Work& work : graph.work) {
            if (!isLargeCopy(run, work, MemoryKind::Pageable))
                continue;
            work.durationNs = std::min(work.bytes / bytesPerNs + copyLatencyNs, work.durationNs);
            // Staging also delays the start of an upload and the end of a download.
            work.latencyNs = std::min(work.latencyNs, launchLatencyNs);
            graph.limitGaps(work, launchLatencyNs);
            if (work.call != Graph::none) {
                float& insideNs = graph.callAt(work.call).insideNs;
                insideNs = std::clamp(insideNs, 0.0F, launchLatencyNs);
            }
        }
    };
}

std::vector<Proposal> propose(const Evidence& evidence)
{
    const Run& run = evidence.run;
    const Copies pageable = copiesFrom(evidence, MemoryKind::Pageable);
    if (pageable.count < fewestCopies)
        return {};
    const Copies pinned = copiesFrom(evidence, MemoryKind::Pinned);
    const bool measured = pinned.count > 0 && pinned.bytes >= pinned.count * 0x1p20;
    const Hardware& hardware = Hardware::of(run, evidence.device);
    if (!measured && !hardware.linkBytesPerNs)
        return {}; // Nothing says what pinned memory would reach.
    const double pinnedRate = measured ? pinned.bytes / pinned.totalNs : *hardware.linkBytesPerNs;
    const double rate = pageable.bytes / pageable.totalNs;
    if (rate >= pinnedRate)
        return {};

    const std::string slow = formatQuantity(rate * 1e9, "B/s");
    const std::string fast = formatQuantity(pinnedRate * 1e9, "B/s");
    Finding finding{
        .title = "Copies from pageable memory run at " + slow,
        .evidence = fmt::format("{} moved {} in {}. The driver stages pageable memory through a buffer, and the call "
                                "blocks meanwhile. Pinned memory {} {}.",
                                formatCounted(static_cast<std::uint64_t>(pageable.count), "copy", "copies"),
                                formatBytes(pageable.bytes), formatDuration(pageable.totalNs),
                                measured                  ? "in this run reached"
                                : hardware.isLinkMeasured ? "on this GPU's PCIe link usually reaches"
                                                          : "on this generation of GPU usually reaches",
                                fast),
        .isMeasured = true,
        .bars = {{"Pageable", rate / pinnedRate, slow, true}, {measured ? "Pinned" : "Pinned (typical)", 1, fast}}};
    evidence.placeAtCall(finding, [&](const Graph& graph, const Graph::Call& call) {
        return call.work != Graph::none && isLargeCopy(run, graph.workAt(call.work), MemoryKind::Pageable);
    });
    // At best the copies overlap with kernels, or their data stays on the GPU.
    const Edit withoutCopies = pinnedAt(run, std::numeric_limits<float>::infinity());
    return {Proposal{.finding = std::move(finding),
                     .edit = pinnedAt(run, static_cast<float>(pinnedRate)),
                     .least = pinnedAt(run, static_cast<float>((rate + pinnedRate) / 2)),
                     .most = withoutCopies,
                     .upperBound = withoutCopies}};
}

} // namespace pageable_copy
} // namespace

const Rule rules::pageableCopy{.id = "pageable-copy", .fixes = pageable_copy::fixes, .ofRun = pageable_copy::propose};

} // namespace wg
