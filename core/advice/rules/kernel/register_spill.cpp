#include "core/advice/kernel_facts/kernel_facts.h"
#include "core/advice/rules.h"
#include "core/base/units.h"

#include <fmt/format.h>

namespace wg {
namespace {
namespace register_spill {

constexpr auto fixes = std::to_array<Fix>({
    {0, Cuda,
     "It has {0} registers a thread. Allow it more (a looser `__launch_bounds__` or `-maxrregcount`), keep fewer "
     "values alive, and index local arrays only with constants, so that they can stay in registers.",
     "for (int i = 0; i < n; ++i)\n    sums[i] += x;",
     "#pragma unroll\nfor (int i = 0; i < N; ++i)\n    sums[i] += x;"},
    {0, Triton, "Its block does not fit in the registers: make it smaller and loop, or raise `num_warps`.",
     "kernel[grid](x, BLOCK=32768, num_warps=4)", "kernel[grid](x, BLOCK=32768, num_warps=16)"},
});

std::optional<KernelFinding> judge(const KernelFacts& kernel)
{
    constexpr double smallestShare = 0.15;
    const auto bytes = [&](CounterName metric) { return kernel.counter(metric).value_or(0); };
    const double localBytes = bytes("local_load_bytes") + bytes("local_store_bytes");
    const double globalBytes = bytes("global_load_bytes") + bytes("global_store_bytes");
    const double ofTraffic = localBytes / std::max(localBytes + globalBytes, 1.0);
    if ((kernel.mix ? (*kernel.mix)[Operation::Local].caused : ofTraffic) < smallestShare)
        return std::nullopt;

    KernelFinding result{.finding = {.title = fmt::format("{} keeps variables in local memory", kernel.name),
                                     .isMeasured = localBytes > 0},
                         .fix = {0, {std::to_string(kernel.kernel.shape.registers)}}};
    Finding& finding = result.finding;
    const Load& load = kernel.load;
    if (!kernel.mix) {
        finding.evidence = fmt::format("A launch moves {} of local memory, {} of its traffic.", formatBytes(localBytes),
                                       formatPercent(ofTraffic));
        finding.bars = {shareBar("Local traffic", ofTraffic, true), shareBar("Global traffic", 1 - ofTraffic)};
        result.left = kernel.leftWith({load.compute(), (1 - ofTraffic) * std::max(load.memory(), attainable)});
        return result;
    }
    const InstructionMix::Part& local = (*kernel.mix)[Operation::Local];
    finding.evidence = fmt::format("{} of the instructions that it executes load or store local memory, and they cause "
                                   "{} of its samples.",
                                   formatPercent(local.issued), formatPercent(local.caused));
    finding.bars = {shareBar("Held up by local memory", local.caused, true),
                    shareBar("Share of instructions", local.issued)};
    kernel.placeAt(finding, Operation::Local);
    result.left = kernel.leftWith({load.issue * (1 - local.issued), load.fp32, load.fp64, load.special, load.tensor,
                                   load.dram * (1 - ofTraffic), attainable * (1 - local.caused) / 2});
    return result;
}

} // namespace register_spill
} // namespace

const Rule rules::registerSpill{
    .id = "register-spill",
    .symptoms = {&memoryLatency, &barrierStall, &uncoalescedAccess, &poorLocality, &narrowAccess},
    .fixes = register_spill::fixes,
    .gain = KernelGain::Rough,
    .ofKernel = register_spill::judge};

} // namespace wg
