#include "core/advice/rules.h"
#include "core/base/units.h"

#include <fmt/core.h>

namespace wg {

std::optional<KernelFinding> smallGrid(const KernelFacts& kernel)
{
    constexpr double largestSmShare = 0.75;
    const std::uint32_t smCount = kernel.device.smCount;
    const double smShare = kernel.kernel.blocks() / smCount;
    if (!(smShare > 0 && smShare <= largestSmShare))
        return std::nullopt;

    const auto blocks = static_cast<std::uint32_t>(kernel.kernel.blocks());
    Finding finding{
        .rule = "small-grid",
        .title = fmt::format("{} runs on {} of {} SMs", kernel.name, blocks, smCount),
        .evidence = fmt::format("Its grid has {} of {} threads, so {} SMs have nothing to do while nvidia-smi shows "
                                "the GPU as busy.",
                                formatCounted(blocks, "block"), kernel.kernel.threadsPerBlock(), smCount - blocks),
        .fix = kernel.fix(
            fmt::format("Split the work into at least {} blocks, and better several times that: give each thread fewer "
                        "elements, or use smaller blocks. If it cannot be split, run it beside other kernels on "
                        "another stream.",
                        smCount),
            "Give this operation more to do at once: raise the batch size, or join several small calls into one "
            "(torch.bmm, the torch._foreach functions, torch.compile).",
            "Give this library call more to do at once: use a larger problem or its batched form, or run independent "
            "calls on several streams."),
        .bars = {{"SMs with a block", smShare, std::to_string(blocks), true},
                 {kernel.kernel.shape.smLimit != 0 ? "SMs of its green context" : "SMs on the GPU", 1,
                  std::to_string(smCount)}}};
    return KernelFinding{.finding = std::move(finding),
                         .left = kernel.leftWith({smShare * attainable, kernel.load.dram, kernel.load.l2}),
                         .needsIdleSms = true};
}

} // namespace wg
