#include "core/advice/faster_kernels.h"
#include "core/advice/rules.h"
#include "core/base/text.h"
#include "core/base/units.h"

#include <fmt/format.h>

namespace wg {
namespace {
namespace redundant_collective {

constexpr auto fixes = std::to_array<Fix>({
    {0, PyTorch, "Add up the gradients locally, under `no_sync()`, and all-reduce only those of the last micro-batch.",
     "for x in parts:\n    model(x).backward()",
     "with model.no_sync():\n    for x in parts[:-1]:\n        model(x).backward()\nmodel(parts[-1]).backward()"},
});

bool isGradientReduction(const Run& run, const LaunchSite& site)
{
    const FrameId node = site.operation.origin.node;
    return contains(site.kernelName, "AllReduce") && node.valid() && contains(run[node].function, "AccumulateGrad");
}

/// Backward passes in which gradients are all-reduced, for each step of the optimiser.
double reducingPasses(const Run& run, const StepLaunches& launches)
{
    std::vector<double> counts;
    std::optional<double> passes; // Nothing until a step has been seen to begin.
    bool isNewPass = true;
    for (const std::size_t index : launches.order) {
        const LaunchSite& site = launches.sites[index];
        if (site.operation.phase == Phase::Optimiser) {
            if (passes > 0)
                counts.push_back(*passes);
            passes = 0;
        } else if (site.operation.phase == Phase::Forward && site.operation.origin.module.valid()) {
            isNewPass = true;
        } else if (isGradientReduction(run, site) && std::exchange(isNewPass, false) && passes) {
            ++*passes;
        }
    }
    return counts.empty() ? 0 : std::ranges::min(counts);
}

std::vector<Proposal> propose(const Evidence& evidence)
{
    const double passes = reducingPasses(evidence.run, evidence.launches);
    if (passes < 2)
        return {};
    LaunchChanges changes(evidence);
    for (const LaunchSite& site : evidence.launches.sites) {
        if (isGradientReduction(evidence.run, site))
            changes.add(site, {1 / passes, 1 / passes});
    }
    return {changes.propose(
        {.title = fmt::format("Gradients are all-reduced {} times for one update", passes),
         .evidence = fmt::format("Each backward pass reduces them, but the optimiser reads only the last "
                                 "result. Those collectives take {} of the kernel time.",
                                 formatPercent(changes.share())),
         .isMeasured = true})};
}

} // namespace redundant_collective
} // namespace

const Rule rules::redundantCollective{.id = "redundant-collective",
                                      .symptoms = {&noOverlap},
                                      .fixes = redundant_collective::fixes,
                                      .ofRun = redundant_collective::propose};

} // namespace wg
