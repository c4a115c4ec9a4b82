#include "core/advice/kernel_facts/kernel_facts.h"
#include "core/advice/rules.h"
#include "core/base/units.h"

#include <cmath>
#include <fmt/format.h>

namespace wg {
namespace {
namespace tail_wave {

constexpr auto fixes = std::to_array<Fix>({
    {0, Cuda,
     "Launch a multiple of {0} blocks with a grid-stride loop, or many more and smaller blocks, so that the last wave "
     "matters little.",
     "work<<<n / 1024, 1024>>>(x, n);", "work<<<smCount * blocksPerSm, 1024>>>(x, n);"},
    {0, Triton, "Choose block sizes whose grid fills whole waves, or smaller ones, so that the last matters little.",
     "kernel[grid](x, BLOCK=4096)", "kernel[grid](x, BLOCK=1024)"},
});

std::optional<KernelFinding> judge(const KernelFacts& kernel)
{
    constexpr double smallestGain = 0.2;
    if (!kernel.occupancy || kernel.occupancy->smShare < 1)
        return std::nullopt;

    // Blocks that wait for latency take as long in a thin wave as in a full one. Those that saturate their SM share
    // it, so there the SM with the most blocks decides.
    const double blocksPerSm = kernel.kernel.blocks() / kernel.device.smCount;
    const double waves = kernel.occupancy->waves;
    const double evenness = blocksPerSm / std::ceil(blocksPerSm);
    const bool saturates = kernel.load.compute() >= 0.6 * evenness;
    if (waves <= 1 && !saturates)
        return std::nullopt;
    // However small the blocks become, a scheduler gets whole warps.
    const double warps = blocksPerSm * std::ceil(kernel.kernel.threadsPerBlock() / 32) / schedulersPerSm;
    const double used = kernel.hasLoad && !saturates ? waves / std::ceil(waves) : evenness * std::ceil(warps) / warps;
    const double left = kernel.leftWith({used * attainable, kernel.load.memory()});
    if (left > 1 - smallestGain)
        return std::nullopt;

    const double perWave = static_cast<double>(kernel.device.smCount) * (waves > 1 ? kernel.occupancy->blocksPerSm : 1);
    const double last = kernel.kernel.blocks() - perWave * (std::ceil(kernel.kernel.blocks() / perWave) - 1);
    Finding finding{.title = fmt::format("{} ends with a nearly empty wave", kernel.name),
                    .evidence =
                        fmt::format("Its {} blocks run in waves of {}. The last wave has only {}, and most of the GPU "
                                    "waits for them.",
                                    kernel.kernel.blocks(), perWave, last),
                    .isMeasured = true,
                    .bars = {{"Blocks in a full wave", 1, fmt::format("{}", perWave)},
                             {"In the last wave", last / perWave, fmt::format("{}", last), true}}};
    return KernelFinding{
        .finding = std::move(finding), .fix = {0, {fmt::format("{}", perWave)}}, .left = left, .needsIdleSms = true};
}

} // namespace tail_wave
} // namespace

const Rule rules::tailWave{.id = "tail-wave", .fixes = tail_wave::fixes, .ofKernel = tail_wave::judge};

} // namespace wg
