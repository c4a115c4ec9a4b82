#include "core/advice/rules.h"
#include "core/base/text.h"
#include "core/base/units.h"

#include <cmath>
#include <fmt/core.h>

namespace wg {
namespace {

/// About what a launch costs the host: a kernel that gets shorter than this only leaves a gap.
constexpr double shortestUsefulKernelNs = 5000;

struct Candidate {
    std::vector<KernelId> kernels; ///< The variants of one name, the longest in all first.
    double savingNs = 0;
    double totalNs = 0;
    std::uint64_t launches = 0;
};

std::string fixFor(const Evidence& evidence, KernelId kernel, std::uint32_t smCount)
{
    if (isLibraryKernel(evidence.run, kernel))
        return evidence.isPyTorch
                   ? "Give this operation more to do at once: raise the batch size, or join several small calls "
                     "into one (torch.bmm, the torch._foreach functions, torch.compile)."
                   : "Give this library call more to do at once: use a larger problem or its batched form, or "
                     "run independent calls on several streams.";
    return fmt::format(
        "Split the work into at least {} blocks, and better several times that: give each thread fewer "
        "elements, or use smaller blocks. If it cannot be split, run it beside other kernels on another stream.",
        smCount);
}

Finding describe(const Evidence& evidence, const Candidate& candidate)
{
    const Run& run = evidence.run;
    const Kernel& kernel = run[candidate.kernels.front()];
    const std::uint32_t smCount = run[kernel.device].smCount;
    const auto blocks = static_cast<std::uint32_t>(kernel.blocks());
    return {.rule = "small-grid",
            .title = fmt::format("{} runs on {} of {} SMs", run[kernel.shortName], blocks, smCount),
            .evidence = fmt::format(
                "Its grid has {} of {} threads, so {} SMs have nothing to do while nvidia-smi shows the GPU as "
                "busy. Its {} took {}.",
                formatCounted(blocks, "block"), kernel.threadsPerBlock(), smCount - blocks,
                formatCounted(candidate.launches, "launch", "launches"), formatDuration(candidate.totalNs)),
            .fix = fixFor(evidence, candidate.kernels.front(), smCount),
            .savingNs = std::llround(candidate.savingNs),
            .bars = {{"SMs with a block", kernel.blocks() / smCount, std::to_string(blocks), true},
                     {"SMs on the GPU", 1, std::to_string(smCount)}},
            .kernels = candidate.kernels};
}

} // namespace

void findSmallGrids(const Evidence& evidence, std::vector<Finding>& findings)
{
    const Run& run = evidence.run;
    std::map<StringId, Candidate> candidates;
    for (const KernelRow& row : evidence.kernels.rows) {
        const Kernel& kernel = run[row.kernel];
        const double smShare = kernel.blocks() / run[kernel.device].smCount;
        // A collective keeps to a few SMs on purpose, and is bound by the links.
        if (!(smShare > 0 && smShare <= 0.5) || contains(run[kernel.name], "nccl"))
            continue;
        const double gainNs = row.meanNs() - std::max(row.meanNs() * smShare, shortestUsefulKernelNs);
        if (gainNs <= 0)
            continue;
        Candidate& candidate = candidates[kernel.symbol];
        candidate.kernels.push_back(row.kernel);
        candidate.savingNs += gainNs * static_cast<double>(row.count) * evidence.criticalShare(kernel.device);
        candidate.totalNs += static_cast<double>(row.totalNs);
        candidate.launches += row.count;
    }
    for (const auto& entry : candidates)
        findings.push_back(describe(evidence, entry.second));
}

} // namespace wg
