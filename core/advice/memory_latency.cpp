#include "core/advice/rules.h"
#include "core/analysis/occupancy.h"
#include "core/base/units.h"

#include <cmath>
#include <fmt/core.h>

namespace wg {
namespace {

constexpr std::string_view reason = "long_scoreboard";
constexpr std::uint64_t fewestSamples = 200;
constexpr double smallestStallShare = 0.3;

/// With this share of the GPU's warp slots filled, loads can usually saturate device memory.
constexpr double enoughFill = 0.5;

/// Without an estimate, a finding is worth the user's attention only in a kernel of this share of all kernel time.
constexpr double smallestUnestimatedShare = 0.05;

const PcProfile& worstPc(const Run& run, const FunctionProfile& function)
{
    return *std::max_element(function.pcs.begin(), function.pcs.end(), [&](const PcProfile& a, const PcProfile& b) {
        return a.stalls.of(run, reason).samples < b.stalls.of(run, reason).samples;
    });
}

std::string fixFor(const Evidence& evidence, KernelId kernel, const Occupancy& occupancy)
{
    if (isLibraryKernel(evidence.run, kernel))
        return evidence.isPyTorch
                   ? "Make its tensors contiguous, use a narrower dtype, or let torch.compile fuse it with its "
                     "neighbours so that the data is read once."
                   : "Give this library call contiguous, aligned data and a larger problem at once.";
    if (occupancy.fill >= enoughFill)
        return "Let neighbouring threads touch neighbouring addresses, load 16 bytes at a time, and keep data that is "
               "used again in shared memory.";
    if (occupancy.waves < 1)
        return "Keep more loads in flight: launch more threads, or unroll the loop so that each issues several "
               "independent loads.";
    return fmt::format(
        "Keep more loads in flight: raise occupancy, which {} limits, or unroll the loop so that each thread "
        "issues several independent loads.",
        limiterName(occupancy.limiter));
}

std::optional<Finding> judge(const Evidence& evidence, const FunctionProfile& function)
{
    const Run& run = evidence.run;
    const StallCounts::Count stalled = function.stalls.of(run, reason);
    const auto samples = static_cast<double>(function.stalls.samples);
    const double unhiddenShare = static_cast<double>(stalled.notIssued) / samples;
    if (function.kernels.empty() || function.stalls.samples < fewestSamples || unhiddenShare < smallestStallShare)
        return std::nullopt;
    const KernelId kernel = function.kernels.front();
    const std::optional<Occupancy> occupancy = occupancyOf(run, kernel);
    if (!occupancy)
        return std::nullopt;

    const PcProfile& pc = worstPc(run, function);
    const double stalledShare = static_cast<double>(stalled.samples) / samples;
    Finding finding{
        .rule = "memory-latency",
        .title = fmt::format("{} waits for global memory", run[run[function.function].shortName]),
        .evidence = fmt::format("Warps waited for a load in {} of its {} samples, most at offset {:#x}, and in {} no "
                                "other warp could issue.",
                                formatPercent(stalledShare), formatCount(function.stalls.samples), pc.pcOffset,
                                formatPercent(unhiddenShare)),
        .fix = fixFor(evidence, kernel, *occupancy),
        .bars = {{"Waiting for a load", stalledShare, formatPercent(stalledShare), true},
                 {"Warp slots filled", occupancy->fill, formatPercent(occupancy->fill)}},
        .kernels = function.kernels,
        .function = function.function,
        .pcOffset = pc.pcOffset};
    const auto kernelNs = static_cast<double>(function.kernelTimeNs);
    if (occupancy->fill < enoughFill) {
        // By Little's law, throughput rises with the loads in flight until memory is saturated.
        finding.evidence +=
            fmt::format(" The launch fills only {} of the GPU's warp slots.", formatPercent(occupancy->fill));
        finding.savingNs = std::llround(kernelNs * unhiddenShare * (1 - occupancy->fill / enoughFill) *
                                        evidence.criticalShare(run[kernel].device));
        return finding;
    }
    if (kernelNs < smallestUnestimatedShare * static_cast<double>(evidence.summary.kernelTimeNs))
        return std::nullopt;
    finding.evidence += " It has warps enough, so either its accesses waste bandwidth or memory is at its limit; "
                        "`--collect counters` tells which.";
    return finding;
}

} // namespace

void findMemoryLatency(const Evidence& evidence, std::vector<Finding>& findings)
{
    for (const FunctionProfile& function : evidence.samples.functions) {
        if (std::optional<Finding> finding = judge(evidence, function))
            findings.push_back(std::move(*finding));
    }
}

} // namespace wg
