#include "core/advice/rules.h"
#include "core/analysis/stack_frames.h"
#include "core/base/units.h"

#include <cmath>
#include <fmt/core.h>

namespace wg {
namespace {

constexpr double smallestIdleShare = 0.1;

/// The gap between two kernels of a full queue, which no change to the host removes.
constexpr double queuedGapNs = 1500;

std::string placeName(const Run& run, const IdleBreakdown::Place& place)
{
    std::string code = describeStack(run, place.stack);
    if (!place.range.valid())
        return code;
    return fmt::format("the range \"{}\"{}{}", run[place.range], code.empty() ? "" : ", at ", code);
}

std::string hostCodeEvidence(const Run& run, const IdleBreakdown::Place& place)
{
    const std::string name = placeName(run, place);
    const std::string gaps = fmt::format("{} in {} gaps", formatDuration(place.idleNs),
                                         formatCount(static_cast<std::uint64_t>(std::llround(place.gaps))));
    if (name.empty())
        return fmt::format(" For {}, the launching thread ran code outside CUDA; NVTX ranges{} would name it.", gaps,
                           run.asked("stacks") ? "" : " or `--collect stacks`");
    return fmt::format(" For {}, the launching thread was in {}.", gaps, name);
}

std::string fixFor(GapCause cause, bool isPyTorch)
{
    if (cause == GapCause::Allocating)
        return isPyTorch ? "Keep the caching allocator's blocks: avoid torch.cuda.empty_cache() and ever-changing "
                           "tensor sizes in the loop."
                         : "Allocate once and reuse the buffers, or use cudaMallocAsync, which takes from a pool.";
    if (cause == GapCause::Launching)
        return isPyTorch ? "Launch fewer, larger kernels: use torch.compile(mode=\"reduce-overhead\") or a CUDA graph, "
                           "a fused "
                           "optimiser (fused=True) and a larger batch, and keep .item() and .cpu() out of the loop."
                         : "Launch fewer, larger kernels: fuse them or capture the loop in a CUDA graph, and do not "
                           "synchronise between launches.";
    return isPyTorch
               ? "Prepare the next batch while the GPU works: give the DataLoader num_workers > 0 and pin_memory=True, "
                 "and keep .item(), .cpu() and printing out of the loop, so that the host can run ahead."
               : "Do this host work while the GPU is busy: launch first and synchronise later, or move the work to "
                 "another thread or onto the GPU.";
}

std::optional<Finding> judge(const Evidence& evidence, const GpuTime& gpu)
{
    const IdleBreakdown& idle = evidence.idle.at(gpu.device);
    const double unavoidableNs = std::min(idle.shortGapNs, idle.shortGaps * (queuedGapNs + tracingCostPerLaunchNs));
    const std::array<std::pair<GapCause, double>, 3> causes{
        {{GapCause::HostCode, idle.of(GapCause::HostCode)},
         {GapCause::Launching, idle.of(GapCause::Launching) - unavoidableNs},
         {GapCause::Allocating, idle.of(GapCause::Allocating)}}};
    const double waitingNs = causes[0].second + causes[1].second + causes[2].second;
    const auto busyNs = static_cast<double>(gpu.busyNs());
    const double steadyNs = busyNs + waitingNs;
    if (waitingNs <= smallestIdleShare * steadyNs)
        return std::nullopt;

    const GapCause main = std::max_element(causes.begin(), causes.end(), [](const auto& a, const auto& b) {
                              return a.second < b.second;
                          })->first;
    Finding finding{
        .rule = "gpu-idle",
        .title = fmt::format("{} waits for the host {} of the time",
                             evidence.summary.gpus.size() > 1 ? deviceLabel(evidence.run, gpu.device) : "The GPU",
                             formatPercent(waitingNs / steadyNs)),
        .evidence = fmt::format("It worked for {} and waited for {}, not counting start-up or the cost of tracing.",
                                formatDuration(busyNs), formatDuration(waitingNs)),
        .fix = fixFor(main, evidence.isPyTorch),
        .savingNs = std::llround(waitingNs),
        .bars = {{"GPU busy", busyNs / steadyNs, formatDuration(busyNs)}}};
    for (const auto& [cause, idleNs] : causes) {
        if (idleNs > 0.01 * steadyNs)
            finding.bars.push_back(
                {std::string("Idle: ") + causeName(cause), idleNs / steadyNs, formatDuration(idleNs), cause == main});
    }
    if (main == GapCause::HostCode) {
        finding.evidence += hostCodeEvidence(evidence.run, idle.places.front());
        finding.range = idle.places.front().longest;
    } else if (main == GapCause::Launching) {
        finding.evidence +=
            fmt::format(" The host launches work more slowly than the GPU does it: a kernel takes {} on average.",
                        formatDuration(static_cast<double>(evidence.summary.kernelTimeNs) /
                                       static_cast<double>(evidence.summary.kernels)));
    } else {
        finding.evidence += " Most of the wait is in calls that allocate or free memory.";
    }
    return finding;
}

} // namespace

void findGpuIdle(const Evidence& evidence, std::vector<Finding>& findings)
{
    // The run can gain only what its least idle GPU gains.
    std::optional<Finding> least;
    for (const GpuTime& gpu : evidence.summary.gpus) {
        std::optional<Finding> finding = judge(evidence, gpu);
        if (!finding)
            return;
        if (!least || finding->savingNs < least->savingNs)
            least = std::move(finding);
    }
    if (least)
        findings.push_back(std::move(*least));
}

} // namespace wg
