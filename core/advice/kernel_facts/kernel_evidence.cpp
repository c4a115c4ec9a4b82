#include "core/advice/kernel_facts/kernel_load.h"
#include "core/analysis/hotspots/sampled_work.h"
#include "core/base/name_pattern.h"
#include "core/base/text.h"
#include "core/format/names/track_names.h"

#include <cmath>

namespace wg {
namespace {

constexpr std::size_t mostVariants = 1000;

/// How much is disassembled. nvdisasm takes 0.4 s to start and reads some 60,000 instructions a second.
struct CodeBudget {
    double smallestShare; ///< Of the steady time.
    std::uint64_t instructions;
};
constexpr CodeBudget quickBudget{0.05, 4096};
constexpr CodeBudget fullBudget{0.005, 40'000};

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
    // A context takes half a gibibyte on Hopper, and the replay of a launch as much again.
    const double mostContextBytes = run.asked("counters") ? 0x1p31 : 0x1p30;
    const double traced =
        std::max(peakOf(run, track::memoryAllocated, device), peakOf(run, track::memoryReserved, device));
    const double used = peakOf(run, track::memoryUsed, device);
    const bool sawAll =
        traced > 0 && std::ranges::none_of(run.pauses, [](const Pause& p) { return p.range.begin <= 0; });
    if (sawAll && used > 0 && used - traced < mostContextBytes)
        return traced;
    return used > 0 ? std::max(used, traced) : std::numeric_limits<double>::infinity();
}

double sampledShareOf(const Run& run, const HotFunction& function)
{
    if (!run.isPlanned("hotspots"))
        return 1;
    DurationNs sampledNs = 1;
    for (const KernelId kernel : function.profile.kernels)
        accumulate(sampledNs, SampledWork::of(run)[kernel].totalNs);
    return std::min(static_cast<double>(sampledNs) / static_cast<double>(function.profile.kernelTimeNs), 1.0);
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
        const ImagePtr image = cubinImage(run, each.function->names);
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

KernelEvidence::KernelEvidence(const Evidence& evidence, const AdviceOptions& options)
    : hot(hotspots(evidence.run)), metrics(metricTable(evidence.run))
{
    const Run& run = evidence.run;
    std::map<KernelId, SampledCode*> codeOf;
    for (const HotFunction& function : hot.functions) {
        if (function.samples() < enoughSamples || function.launches == 0 || function.timeNs <= 0)
            continue;
        code.push_back({.function = &function, .sampledShare = sampledShareOf(run, function)});
        for (const KernelId kernel : function.profile.kernels)
            codeOf[kernel] = &code.back();
    }
    disassemble(evidence, options, code);
    std::vector<double> heldBytes;
    for (std::size_t i = 0; i < run.devices.size(); ++i)
        heldBytes.push_back(mostBytesHeld(run, DeviceId(i)));

    const std::vector<KernelRow>& rows = evidence.kernels;
    for (const KernelRow& row : rows) {
        if (const auto sampled = codeOf.find(row.kernel); sampled != codeOf.end())
            sampled->second->warps += static_cast<double>(row.count) * run[row.kernel].blocks() *
                                      std::ceil(run[row.kernel].threadsPerBlock() / 32.0);
    }
    for (const KernelRow& row : rows) {
        const Kernel& kernel = run[row.kernel];
        // A collective keeps to a few SMs on purpose, and spends its time waiting for its peers. Of a kernel that
        // launches work, most is not seen.
        if (facts.size() == mostVariants || row.totalNs <= 0 || isCommunicationKernel(run[kernel.name]) ||
            kernel.shape.launchesWork != 0)
            continue;
        KernelFacts& each = facts.emplace_back(KernelFacts{.evidence = evidence,
                                                           .row = row,
                                                           .kernel = kernel,
                                                           .device = gpuOf(run, kernel),
                                                           .chip = Hardware::of(run, kernel.device).chip,
                                                           .name = run[kernel.shortName],
                                                           .isLibrary = isLibrary(run, row.kernel),
                                                           .occupancy = occupancyOf(run, row.kernel),
                                                           .table = &metrics,
                                                           .metrics = metrics.find(row.kernel),
                                                           .heldBytes = heldBytes[kernel.device.index()]});
        if (const auto sampled = codeOf.find(row.kernel); sampled != codeOf.end()) {
            SampledCode& shared = *sampled->second;
            if (shared.mix && !shared.pattern && (!each.isLibrary || shared.function->counts))
                shared.pattern = accessPattern(*shared.listing, *shared.mix, kernel.shape);
            each.code = &shared;
            each.mix = each.code->mix ? &*each.code->mix : nullptr;
            addSampledLoad(each, hot.periodLog2);
        }
        addCountedLoad(each);
    }
}

} // namespace wg
