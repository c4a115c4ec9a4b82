#include "core/advice/kernel_facts/kernel_facts.h"
#include "core/advice/rules.h"
#include "core/base/text.h"
#include "core/base/units.h"

#include <fmt/format.h>

namespace wg {
namespace {
namespace small_grid {

constexpr auto fixes = std::to_array<Fix>({
    {0, Cuda,
     "Split the work into at least {0} blocks, and better several times that: give each thread fewer elements, or use "
     "smaller blocks. If it cannot be split, run it beside other kernels on another stream.",
     "sumRows<<<rows / 256, 256>>>(x); // a thread for each row", "sumRows<<<rows, 256>>>(x); // a block for each row"},
    {0, Triton,
     "Launch several programs for each SM: use a smaller block, or split the reduced dimension over a second axis of "
     "the grid.",
     "kernel[(rows,)](x, BLOCK=n)", "kernel[(rows, n // 1024)](x, BLOCK=1024)"},
    {0, PyTorch,
     "Give these operations more to do at once: raise the batch size, or join several small calls into one batched "
     "call.",
     "out = [a @ b for a, b in pairs]", "out = torch.bmm(all_a, all_b)"},
    {0, Jax,
     "Give these operations more to do at once: raise the batch size, or join several small calls with `jax.vmap`.",
     "out = [f(x) for x in xs]", "out = jax.vmap(f)(xs)"},
    {0, LibraryCall,
     "Give this library call more to do at once: use a larger problem or its batched form, or run independent calls on "
     "several streams.",
     "for (int i = 0; i < n; ++i)\n    cublasSgemm(handle, ...);", "cublasSgemmStridedBatched(handle, ..., n);"},
});

/// Normalisations and reductions give a block to each channel, however large the batch is.
bool growsWithBatch(const KernelFacts& kernel)
{
    const OperatorLaunches* launches = mainLaunchesOf(kernel.evidence.run, {&kernel.row.kernel, 1});
    if (launches && launches->category != OperatorCategory::Compiled)
        return launches->category <= OperatorCategory::Attention || launches->category == OperatorCategory::Elementwise;
    return kernel.evidence.language == Cuda || containsAny(kernel.evidence.run[kernel.kernel.name], {"gemm", "nvjet"});
}

/// Splitting the work of a user's kernel also gives each SM more warps, which hide each other's latency.
double usedShare(const KernelFacts& kernel, double smShare)
{
    if (kernel.isLibrary || !kernel.hasLoad || !kernel.occupancy || kernel.usesTensorCores())
        return smShare;
    const double warpShare = kernel.occupancy->fill / kernel.occupancy->theoretical;
    return std::min(smShare, std::max(warpShare, kernel.load.most() / attainable));
}

std::optional<KernelFinding> judge(const KernelFacts& kernel)
{
    const std::uint32_t smCount = kernel.device.smCount;
    const double smShare = kernel.kernel.blocks() / smCount;
    if (!(smShare > 0 && smShare <= smallGridShare) || (kernel.isLibrary && !growsWithBatch(kernel)))
        return std::nullopt;

    const auto blocks = static_cast<std::uint32_t>(kernel.kernel.blocks());
    Finding finding{
        .title = fmt::format("{} runs on {} of {} SMs", kernel.name, blocks, smCount),
        .evidence = fmt::format("Its grid has {} of {} threads, so {} SMs have nothing to do while nvidia-smi shows "
                                "the GPU as busy.",
                                formatCounted(blocks, "block"), kernel.kernel.threadsPerBlock(), smCount - blocks),
        .isMeasured = true,
        .bars = {{"SMs with a block", smShare, std::to_string(blocks), true},
                 {kernel.kernel.shape.smLimit != 0 ? "SMs of its green context" : "SMs on the GPU", 1,
                  std::to_string(smCount)}}};
    // More SMs do not shorten a race for one address in global memory.
    const RetryLoop retries = kernel.retries();
    const double racing = retries.isInShared ? 0 : retries.caused;
    return KernelFinding{.finding = std::move(finding),
                         .fix = {0, {std::to_string(smCount)}},
                         .left = kernel.leftWith({std::max(usedShare(kernel, smShare), racing) * attainable,
                                                  kernel.load.dram, kernel.load.l2}),
                         .needsIdleSms = true};
}

} // namespace small_grid
} // namespace

const Rule rules::smallGrid{.id = "small-grid",
                            .symptoms = {&memoryLatency, &barrierStall, &narrowAccess, &lowOccupancy},
                            .fixes = small_grid::fixes,
                            .ofKernel = small_grid::judge};

} // namespace wg
