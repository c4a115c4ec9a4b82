#include "core/advice/rules.h"
#include "core/base/units.h"

#include <cmath>
#include <fmt/core.h>

namespace wg {

std::optional<KernelFinding> tailWave(const KernelFacts& kernel)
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
    const double used = kernel.hasLoad && !saturates ? waves / std::ceil(waves) : evenness;
    const double left = kernel.leftWith({used * attainable, kernel.load.memory()});
    if (left > 1 - smallestGain)
        return std::nullopt;

    const double perWave = static_cast<double>(kernel.device.smCount) * (waves > 1 ? kernel.occupancy->blocksPerSm : 1);
    const double last = kernel.kernel.blocks() - perWave * (std::ceil(kernel.kernel.blocks() / perWave) - 1);
    Finding finding{
        .rule = "tail-wave",
        .title = fmt::format("{} ends with a nearly empty wave", kernel.name),
        .evidence = fmt::format("Its {} blocks run in waves of {}. The last wave has only {}, and most of the GPU "
                                "waits for them.",
                                kernel.kernel.blocks(), perWave, last),
        .fix = kernel.fix(fmt::format("Launch a multiple of {} blocks with a grid-stride loop, or many more and "
                                      "smaller blocks, so that the last wave matters little.",
                                      perWave),
                          "Change the batch size or a dimension a little, so that the tiles fill whole waves.",
                          "Change the problem's size a little, so that its tiles fill whole waves, or run independent "
                          "work beside it on another stream."),
        .bars = {{"Blocks in a full wave", 1, fmt::format("{}", perWave)},
                 {"In the last wave", last / perWave, fmt::format("{}", last), true}}};
    return KernelFinding{.finding = std::move(finding), .left = left, .needsIdleSms = true};
}

} // namespace wg
