#include "core/advice/kernel_facts.h"
#include "core/base/name_pattern.h"
#include "core/base/text.h"
#include "core/format/track_names.h"

#include <cmath>

namespace wg {
namespace {

constexpr std::size_t mostVariants = 1000;
constexpr double schedulersPerSm = 4;
constexpr double lanes = 32;

/// How much is disassembled. nvdisasm takes 0.4 s to start and reads some 60,000 instructions a second.
struct CodeBudget {
    double smallestShare; ///< Of the steady time.
    std::uint64_t instructions;
};
constexpr CodeBudget quickBudget{0.05, 4096};
constexpr CodeBudget fullBudget{0.005, 40'000};

bool isLibraryName(const std::string& name)
{
    constexpr std::array marks{
        "at::native", "at::cuda", "at_cuda_detail", "cublas",      "cudnn",         "cutlass", "nvjet",  "xmma",
        "cufft",      "cusparse", "cub::",          "thrust::",    "pytorch_flash", "ampere_", "volta_", "turing_",
        "gemv2",      "gemvx",    "triton_poi_",    "triton_red_", "triton_per_",   "cunn_",   "fmha_"};
    return std::ranges::any_of(marks, [&](const char* mark) { return contains(name, mark); });
}

/// Warp instructions that an SM's pipe takes in a cycle. Only the data-centre chips have wide FP64 units.
double fp64PerCycle(const Device& device)
{
    if (device.computeMinor != 0 || device.computeMajor > 10)
        return 2 / lanes;
    return (device.computeMajor >= 9 ? 64 : 32) / lanes;
}
constexpr double specialPerCycle = 16 / lanes;
constexpr double l1BytesPerCycle = 128;

/// The share of the GPU's schedulers that have a warp. Lost samples must not read as idle SMs, so it is at least
/// what the launch shape implies.
double activityOf(const KernelFacts& facts, std::uint32_t periodLog2)
{
    const HotFunction& function = *facts.code->function;
    const double cycles = function.timeNs * facts.device.smClockKhz / 1e6 * facts.device.smCount;
    const double measured =
        std::ldexp(static_cast<double>(function.samples()), static_cast<int>(std::min(periodLog2, 31U))) / cycles;
    const double blocksPerSm = facts.kernel.blocks() / facts.device.smCount;
    const double implied = blocksPerSm / std::ceil(blocksPerSm);
    return std::clamp(measured, 0.8 * implied, 1.0);
}

void addSampledLoad(KernelFacts& facts, std::uint32_t periodLog2)
{
    const Device& device = facts.device;
    if (device.smCount == 0 || device.smClockKhz == 0 || facts.kernel.blocks() < 1)
        return;
    const StallCounts& stalls = facts.code->function->profile.stalls;
    Load& load = facts.load;
    // The high end of what the samples allow, so that noise cannot make a healthy kernel look idle.
    const auto issuing = static_cast<double>(stalls.samples - std::min(stalls.notIssued, stalls.samples));
    load.issue = activityOf(facts, periodLog2) *
                 std::min((issuing + 1.5 * std::sqrt(issuing) + 1) / static_cast<double>(stalls.samples), 1.0);
    if (!facts.mix || dramBytesPerNs(device) <= 0)
        return;
    const InstructionMix& mix = *facts.mix;
    const double perCycle = load.issue * schedulersPerSm;
    const double activeLanes = lanes * facts.laneShare();
    const double globalBytes = activeLanes * (mix[Operation::GlobalLoad].bytes + mix[Operation::GlobalStore].bytes);
    load.fp64 = std::min(perCycle * mix[Operation::Fp64].issued / fp64PerCycle(device), 1.0);
    load.special = std::min(perCycle * mix[Operation::Special].issued / specialPerCycle, 1.0);
    load.l1 =
        std::min(perCycle * (globalBytes + activeLanes * (mix[Operation::Shared].bytes + mix[Operation::Local].bytes)) /
                     l1BytesPerCycle,
                 1.0);
    facts.requestedRate = perCycle * globalBytes * device.smCount * device.smClockKhz / 1e6 / dramBytesPerNs(device);
    // What warps hardly wait for comes from a cache.
    load.dram = std::min(facts.requestedRate, 1.0) * std::min(2 * facts.stalled(memoryStalls), 1.0);
    // So does much of what a few warps get sooner than DRAM could answer.
    if (facts.occupancy && facts.occupancy->fill < 0.25 && mix.globalWaitCycles < idleDramCycles)
        load.dram = std::min(load.dram, mix.globalWaitCycles / queueingCycles);
    // Neither the time in a matrix instruction nor the bytes of a bulk copy show in the samples.
    facts.hasLoad = !facts.usesTensorCores();
}

double peakOf(const Run& run, std::string_view name, DeviceId device)
{
    float peak = 0;
    if (const Track* found = run.track(name, device)) {
        for (const TrackPoint& point : found->points)
            peak = std::max(peak, point.value);
    }
    return peak;
}

/// The traced allocations, unless the driver's own figure shows that some were missed.
double mostBytesHeld(const Run& run, DeviceId device)
{
    constexpr double mostContextBytes = 0x1p30;
    const double traced = peakOf(run, track::memoryAllocated, device);
    const double used = peakOf(run, track::memoryUsed, device);
    const bool sawAll =
        traced > 0 && std::ranges::none_of(run.pauses, [](const Pause& p) { return p.range.begin <= 0; });
    if (sawAll && used > 0 && used - traced < mostContextBytes)
        return traced;
    return used > 0 ? std::max(used, traced) : std::numeric_limits<double>::infinity();
}

void addCountedLoad(KernelFacts& facts)
{
    Load& load = facts.load;
    const double active = facts.counter("sm_efficiency").value_or(1);
    const auto take = [&](double& part, std::string_view metric, double scale) {
        if (const auto value = facts.counter(metric))
            part = *value * scale;
    };
    const auto compute = facts.counter("compute_throughput");
    if (!facts.code)
        load.issue = compute.value_or(0);
    take(load.issue, "ipc_per_scheduler", active);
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

void disassemble(const Evidence& evidence, const AdviceOptions& options, std::deque<SampledCode>& code)
{
    const Run& run = evidence.run;
    std::optional<CodeLibrary> own;
    CodeLibrary& library = options.library ? *options.library : own.emplace();
    CodeBudget budget = options.quick ? quickBudget : fullBudget;
    std::vector<const HotFunction*> functions;
    std::vector<SampledCode*> chosen;
    for (SampledCode& each : code) {
        const ImagePtr image = cubinImage(run, each.function->names.cubin);
        if (!image || each.function->timeNs < budget.smallestShare * evidence.steadyNs)
            continue;
        const auto& cubin = library.open(image)->cubin;
        const Cubin::Function* function = cubin ? cubin->function(run[each.function->names.symbol]) : nullptr;
        if (!function || function->size / instructionBytes > budget.instructions)
            continue;
        budget.instructions -= function->size / instructionBytes;
        functions.push_back(each.function);
        chosen.push_back(&each);
    }
    const std::atomic<bool> never = false;
    const std::vector<ListingPtr> listings =
        listingsOf(run, functions, library, options.cancelled ? *options.cancelled : never);
    for (std::size_t i = 0; i < listings.size(); ++i) {
        chosen[i]->listing = listings[i];
        chosen[i]->mix = instructionMix(run, *listings[i]);
    }
}

} // namespace

double dramBytesPerNs(const Device& device)
{
    return 2.0 * device.memoryClockKhz * device.memoryBusBits / 8 / 1e6;
}

KernelEvidence::KernelEvidence(const Evidence& evidence, const AdviceOptions& options)
    : hot(hotspots(evidence.run)), metrics(metricTable(evidence.run))
{
    const Run& run = evidence.run;
    std::map<KernelId, const SampledCode*> codeOf;
    for (const HotFunction& function : hot.functions) {
        if (function.samples() < enoughSamples || function.launches == 0 || function.timeNs <= 0)
            continue;
        code.push_back({&function});
        for (const KernelId kernel : function.profile.kernels)
            codeOf[kernel] = &code.back();
    }
    disassemble(evidence, options, code);
    std::vector<double> heldBytes;
    for (std::size_t i = 0; i < run.devices.size(); ++i)
        heldBytes.push_back(mostBytesHeld(run, DeviceId(i)));

    for (const KernelRow& row : kernelTable(run).rows) {
        const Kernel& kernel = run[row.kernel];
        // A collective keeps to a few SMs on purpose, and spends its time waiting for its peers.
        if (facts.size() == mostVariants || row.totalNs <= 0 || isCommunicationKernel(run[kernel.name]))
            continue;
        KernelFacts& each = facts.emplace_back(KernelFacts{.evidence = evidence,
                                                           .row = row,
                                                           .kernel = kernel,
                                                           .device = run[kernel.device],
                                                           .name = run[kernel.shortName],
                                                           .isLibrary = isLibraryName(run[kernel.name]),
                                                           .occupancy = occupancyOf(run, row.kernel),
                                                           .table = &metrics,
                                                           .metrics = metrics.find(row.kernel),
                                                           .heldBytes = heldBytes[kernel.device.index()]});
        if (const auto sampled = codeOf.find(row.kernel); sampled != codeOf.end()) {
            each.code = sampled->second;
            each.mix = each.code->mix ? &*each.code->mix : nullptr;
            addSampledLoad(each, hot.periodLog2);
        }
        addCountedLoad(each);
    }
}

} // namespace wg
