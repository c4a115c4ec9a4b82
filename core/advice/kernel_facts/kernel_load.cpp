#include "core/advice/kernel_facts/kernel_load.h"

#include "core/analysis/hotspots/stall_reasons.h"
#include "core/model/hardware.h"

#include <cmath>

namespace wg {
namespace {

constexpr double lanes = 32;

/// Warp instructions that an SM's pipe takes in a cycle.
constexpr double aluPerCycle = 64 / lanes;
constexpr double specialPerCycle = 16 / lanes;
constexpr double l1BytesPerCycle = 128;

/// The high end of what a count of samples allows, so that noise cannot make a healthy kernel look idle.
double atMost(std::uint64_t samples)
{
    return static_cast<double>(samples) + 1.5 * std::sqrt(static_cast<double>(samples)) + 1;
}

double cyclesOfAllSms(const KernelFacts& facts)
{
    return facts.code->function->timeNs * facts.device.smClockKhz / 1e6 * facts.device.smCount;
}

/// Only a scheduler that has a warp gives samples.
double sampledActivity(const KernelFacts& facts, std::uint32_t periodLog2)
{
    const auto samples = static_cast<double>(facts.code->function->samples());
    return std::ldexp(samples, static_cast<int>(std::min(periodLog2, 31U))) /
           (facts.code->sampledShare * cyclesOfAllSms(facts));
}

/// `active` is of all schedulers' cycles, and a small launch does not reach them all.
double emptyShareOf(const KernelFacts& facts, double active)
{
    const double warps = facts.kernel.blocks() * std::ceil(facts.kernel.threadsPerBlock() / lanes);
    const double reached = std::min({facts.kernel.blocks(), warps / schedulersPerSm}) / facts.device.smCount;
    return reached > 0 ? std::max(1 - active / std::min(reached, 1.0), 0.0) : 0;
}

/// The share of all schedulers' cycles in which an instruction issues: the least of three upper bounds.
double issueLoad(const KernelFacts& facts, double sampled)
{
    const StallCounts& stalls = facts.code->function->profile.stalls;
    const auto samples = static_cast<double>(stalls.samples);
    const double issuing = std::min(atMost(stalls.samples - std::min(stalls.notIssued, stalls.samples)) / samples, 1.0);

    // Missing samples must not read as idle SMs. Up to 60% go missing where schedulers or ALUs are saturated and
    // blocks keep arriving.
    const double blocksPerSm = facts.kernel.blocks() / facts.device.smCount;
    const double waves = facts.occupancy ? facts.occupancy->waves : 0;
    const double busiest = issuing * std::max(facts.mix ? schedulersPerSm * facts.mix->alu / aluPerCycle : 0, 1.0);
    const double least = (busiest > 0.9 && waves >= 2 ? 0.95 : 0.8) * blocksPerSm / std::ceil(blocksPerSm);
    const double active = std::clamp(sampled, least, 1.0);
    double load = active * issuing;
    if (!facts.mix || !facts.occupancy)
        return load;

    // That counts the cycles in which a dispatch stalls too. A sample is of one warp among those of its scheduler.
    const double warps = facts.occupancy->theoretical * facts.device.maxThreadsPerSm / lanes / schedulersPerSm;
    const double selected = atMost(stalls.of(facts.evidence.run, issuingReason).samples) / samples;
    load = std::min(load, active * selected * std::max(std::ceil(warps), 1.0));
    // A warp's first instructions are sampled too often in the first wave, and where samples go missing.
    if (waves >= 3 && issuing < 0.5)
        load = std::min(load, facts.code->warps * facts.mix->mostPerWarp / schedulersPerSm / cyclesOfAllSms(facts));
    return load;
}

/// Samples do not say which cache served a load, so this too is the least of several bounds.
double dramLoad(const KernelFacts& facts)
{
    const InstructionMix& mix = *facts.mix;
    const double reloaded = facts.pattern().reloadedBytes;
    const bool isCached = reloaded > 0 && facts.occupancy && facts.bytesBetweenPasses() < facts.device.l2Bytes;
    const double cachedRate =
        isCached ? facts.bytesOfLaunch(reloaded) / (dramBytesPerNs(facts.device) * facts.row.meanNs()) : 0;
    const double load = std::min({std::max(facts.requestedRate - cachedRate, 0.0), facts.allDataRate(), 1.0});
    // The wait for a load rises with the load on DRAM, from that of an idle one to that of a queue. It tells where
    // warps wait for each load, and where caches are at work: if warps get more than DRAM can give, or a few of them
    // get it sooner than DRAM could answer.
    const double waitNs = facts.nanoseconds(mix.longestWaitCycles);
    const bool hasFewWarps = facts.occupancy && facts.occupancy->fill < 0.25;
    const bool waitsForEachLoad = facts.stalled({"long_scoreboard"}) > 0.5;
    if (facts.requestedRate > 1.2 || waitsForEachLoad || (hasFewWarps && waitNs < idleDramNs))
        return std::min(load, waitNs / queueingNs);
    return load;
}

} // namespace

double dramBytesPerNs(const DeviceRecord& device)
{
    return Hardware{device}.bytesPerSecond().value_or(0) / second;
}

void addSampledLoad(KernelFacts& facts, std::uint32_t periodLog2)
{
    const DeviceRecord& device = facts.device;
    if (device.smCount == 0 || device.smClockKhz == 0 || facts.kernel.blocks() < 1)
        return;
    Load& load = facts.load;
    const double active = sampledActivity(facts, periodLog2);
    load.issue = issueLoad(facts, active);
    if (!facts.mix || dramBytesPerNs(device) <= 0)
        return;
    facts.emptyShare = emptyShareOf(facts, active);
    const InstructionMix& mix = *facts.mix;
    const double perCycle = load.issue * schedulersPerSm;
    const double activeLanes = lanes * facts.laneShare();
    const double globalBytes = activeLanes * (mix[Operation::GlobalLoad].bytes + mix[Operation::GlobalStore].bytes);
    if (const std::optional<Chip>& chip = facts.chip) {
        load.fp32 = std::min(perCycle * mix[Operation::Fp32].issued / (chip->fp32Lanes / lanes), 1.0);
        load.fp64 = std::min(perCycle * mix[Operation::Fp64].issued / (chip->fp64Lanes / lanes), 1.0);
    }
    load.alu = std::min(perCycle * mix.alu / aluPerCycle, 1.0);
    load.special = std::min(perCycle * mix[Operation::Special].issued / specialPerCycle, 1.0);
    load.l1 =
        std::min(perCycle * (globalBytes + activeLanes * (mix[Operation::Shared].bytes + mix[Operation::Local].bytes)) /
                     l1BytesPerCycle,
                 1.0);
    const double distinctBytes = globalBytes - activeLanes * facts.pattern().repeatedBytes;
    facts.requestedRate = perCycle * distinctBytes * device.smCount * device.smClockKhz / 1e6 / dramBytesPerNs(device);
    load.dram = dramLoad(facts);
    // Neither the time in a matrix instruction nor the bytes of a bulk copy show in the samples.
    facts.hasLoad = facts.chip && !facts.usesTensorCores();
}

void addCountedLoad(KernelFacts& facts)
{
    Load& load = facts.load;
    const double active = facts.counter("sm_efficiency").value_or(1);
    if (facts.counter("sm_efficiency"))
        facts.emptyShare = emptyShareOf(facts, active);
    const auto take = [&](double& part, CounterName metric, double scale) {
        if (const auto value = facts.counter(metric))
            part = *value * scale;
    };
    const auto compute = facts.counter("compute_throughput");
    if (!facts.code)
        load.issue = compute.value_or(0);
    take(load.issue, "ipc_per_scheduler", active);
    take(load.alu, "alu_pipe", active);
    take(load.fp32, "fma_pipe", active);
    take(load.fp64, "fp64_pipe", active);
    take(load.special, "special_pipe", active);
    take(load.tensor, "tensor_pipe", active);
    take(load.l1, "l1_throughput", 1);
    take(load.l2, "l2_throughput", 1);
    take(load.dram, "dram_throughput", 1);
    facts.hasCounters = compute && facts.counter("dram_throughput");
    if (facts.hasCounters && facts.usesTensorCores() && !facts.counter("tensor_pipe"))
        load.tensor = *compute;
    facts.hasLoad = facts.hasLoad || facts.hasCounters;
}

} // namespace wg
