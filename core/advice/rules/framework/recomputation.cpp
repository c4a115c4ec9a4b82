#include "core/advice/faster_kernels.h"
#include "core/advice/rules.h"
#include "core/analysis/memory/memory_use.h"
#include "core/base/text.h"
#include "core/base/units.h"

#include <fmt/format.h>

namespace wg {
namespace {
namespace recomputation {

enum Cure : std::uint8_t { KeepActivations, CacheKeys };

constexpr auto fixes = std::to_array<Fix>({
    {CacheKeys, PyTorch,
     "Keep the keys and values of earlier tokens in a KV cache (`use_cache=True`, `past_key_values`), and give the "
     "model only the new token.",
     "model.generate(**inputs, use_cache=False)", "model.generate(**inputs, use_cache=True)"},
    {KeepActivations, PyTorch,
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

std::optional<Proposal> ofCheckpoints(const Evidence& evidence)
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
        return std::nullopt;
    const double keptBytes = bytes * evidence.model.perStep(evidence.busyNs) / allNs;
    const auto peakBytes = static_cast<double>(uses.front().peak().allocatedBytes);
    const auto allBytes = static_cast<double>(Hardware::of(run, evidence.device).gpu.memoryBytes);
    if (peakBytes + keptBytes > usableMemoryShare * allBytes)
        return std::nullopt;
    return changes.propose(
        {.title = "The backward pass recomputes activations that would fit in memory",
         .evidence = fmt::format("Checkpointing repeats the forward pass, which takes {} of the kernel "
                                 "time. It saves about {}, and the program's peak is {} of the GPU's {}.",
                                 formatPercent(changes.share()), formatBytes(keptBytes), formatBytes(peakBytes),
                                 formatBytes(allBytes)),
         .isMeasured = true});
}

/// The share of its rows that is new, if a layer's input grows by the same few rows from call to call.
std::optional<double> newShareOfRows(const StepLaunches& launches)
{
    constexpr std::size_t fewestTokens = 4;
    constexpr double largestNewShare = 1.0 / 8;
    std::map<std::pair<FrameId, std::vector<double>>, std::vector<double>> rowsByLayer;
    for (const std::size_t index : launches.order) {
        const LaunchSite& site = launches.sites[index];
        if (site.operation.phase == Phase::Backward)
            return std::nullopt;
        if (!site.is({"mm", "addmm"}) || site.tensors.size() < 2)
            continue;
        std::vector<double>& rows = rowsByLayer[{site.operation.origin.line, site.tensors.back().shape}];
        if (const double count = site.tensors[site.tensors.size() - 2].shape[0]; rows.empty() || rows.back() != count)
            rows.push_back(count);
    }
    for (const auto& [layer, rows] : rowsByLayer) {
        for (std::size_t i = 2, alike = 0; i < rows.size(); ++i) {
            const double added = rows[i] - rows[i - 1];
            alike =
                added > 0 && added == rows[i - 1] - rows[i - 2] && added <= largestNewShare * rows[i] ? alike + 1 : 0;
            if (alike + 2 >= fewestTokens)
                return added / rows[i];
        }
    }
    return std::nullopt;
}

std::optional<Proposal> ofGeneration(const Evidence& evidence)
{
    const std::optional<double> share = newShareOfRows(evidence.launches);
    // Batches that are sorted by length grow too, but no token is chosen between them.
    const auto choosesToken = [](const LaunchSite& site) { return site.is({"argmax", "multinomial", "exponential_"}); };
    const auto appends = [](const LaunchSite& site) {
        return site.is({"cat"}) && contains(site.kernelName, "OpaqueType<8");
    };
    const std::vector<LaunchSite>& sites = evidence.launches.sites;
    if (!share || std::ranges::none_of(sites, choosesToken) || std::ranges::none_of(sites, appends))
        return std::nullopt;
    LaunchChanges changes(evidence);
    for (const LaunchSite& site : evidence.launches.sites) {
        // A product still reads all of its weights.
        const bool hasWeights = site.is({"mm", "addmm"}) && !site.tensors.empty();
        const double weightBytes = hasWeights ? site.tensors.back().elements() * site.tensors.back().elementBytes : 0;
        const double leastNs = fixedKernelNs + usualTimeNs(evidence, {.bytes = weightBytes}, {}).value_or(0);
        if (site.operation.origin.module.valid())
            changes.add(site, {std::max(*share, leastNs / site.meanNs())});
    }
    if (changes.empty())
        return std::nullopt;
    return changes.propose(
        {.title = "Generation computes all earlier tokens again for each new one",
         .evidence = fmt::format("The layers' inputs grow from pass to pass, and only {} of their rows are new.",
                                 formatPercent(*share))},
        {CacheKeys});
}

std::vector<Proposal> propose(const Evidence& evidence)
{
    std::vector<Proposal> proposals;
    for (const auto find : {ofCheckpoints, ofGeneration}) {
        if (std::optional<Proposal> proposal = find(evidence))
            proposals.push_back(std::move(*proposal));
    }
    return proposals;
}

} // namespace recomputation
} // namespace

const Rule rules::recomputation{.id = "recomputation", .fixes = recomputation::fixes, .ofRun = recomputation::propose};

} // namespace wg
