#include "core/advice/faster_kernels.h"
#include "core/advice/rules.h"
#include "core/analysis/memory/memory_use.h"
#include "core/base/units.h"

#include <fmt/core.h>

namespace wg {
namespace {

constexpr auto fixes = std::to_array<Fix>({
    {0, PyTorch,
     "Turn gradient checkpointing off, or keep it for only some of the layers, unless you need the memory for a larger "
     "batch.",
     "model.gradient_checkpointing_enable()", "model.gradient_checkpointing_disable()"},
});

/// The rest is left for the context, and for what the allocator reserves but cannot use.
constexpr double usableMemoryShare = 0.85;

bool isRecomputed(const Run& run, const LaunchSite& site)
{
    const FrameId node = site.operation.origin.node;
    return isUnder(run, site.stack, "recompute_fn") ||
           (node.valid() && run[node].function == "CheckpointFunctionBackward");
}

std::vector<Proposal> propose(const Evidence& evidence)
{
    const Run& run = evidence.run;
    LaunchChanges changes(evidence);
    double bytes = 0;
    double allNs = 0;
    for (const LaunchSite& site : evidence.launches.sites) {
        allNs += site.timeNs;
        if (!isRecomputed(run, site))
            continue;
        changes.add(site, {0, 0});
        // Each result is some operator's input too, so it counts twice in their bytes.
        bytes += site.count * site.work.bytes.value_or(0) / 2;
    }
    const std::vector<MemoryUse>& uses = MemoryUse::of(run);
    if (changes.empty() || uses.empty())
        return {};
    const double keptBytes = bytes * evidence.model.perStep(evidence.busyNs) / allNs;
    const auto peakBytes = static_cast<double>(uses.front().peak().allocatedBytes);
    const auto allBytes = static_cast<double>(Hardware::of(run, evidence.device).gpu.memoryBytes);
    if (peakBytes + keptBytes > usableMemoryShare * allBytes)
        return {};
    return {changes.propose(
        {.title = "The backward pass recomputes activations that would fit in memory",
         .evidence = fmt::format("Checkpointing repeats the forward pass, which takes {} of the kernel "
                                 "time. It saves about {}, and the program's peak is {} of the GPU's {}.",
                                 formatPercent(changes.share()), formatBytes(keptBytes), formatBytes(peakBytes),
                                 formatBytes(allBytes)),
         .isMeasured = true})};
}

} // namespace

const Rule rules::recomputation{.id = "recomputation", .fixes = fixes, .ofRun = propose};

} // namespace wg
