#include "core/advice/kernel_facts/kernel_facts.h"

#include "core/analysis/hotspots/instruction_counts.h"
#include "core/base/units.h"

#include <cmath>
#include <fmt/format.h>

namespace wg {
namespace {

double shareOf(const KernelFacts& facts, std::initializer_list<StallName> reasons,
               std::uint64_t StallCounts::Count::* part)
{
    if (!facts.code)
        return 0;
    const StallCounts& stalls = facts.code->function->profile.stalls;
    std::uint64_t samples = 0;
    for (const StallName reason : reasons)
        samples += stalls.of(facts.evidence.run, reason.name).*part;
    return static_cast<double>(samples) / static_cast<double>(stalls.samples);
}

} // namespace

std::optional<double> KernelFacts::counter(CounterName metric) const
{
    const std::optional<double> value = metrics ? table->value(*metrics, metric.name) : std::nullopt;
    if (!value || !std::isfinite(*value) || *value < 0)
        return std::nullopt;
    return table->metrics[*table->indexOf(metric.name)].unit == "%" ? std::min(*value / 100, 1.0) : *value;
}

std::optional<EarlyExit> KernelFacts::exitOfMostWarps() const
{
    // In longer warps the start has few samples, and those are mostly of the first wave's cache misses.
    constexpr double mostSampledInstructions = 1000;
    if (!mix || (!pattern().isCounted && mix->mostPerWarp > mostSampledInstructions))
        return std::nullopt;
    const std::optional<EarlyExit> exit = earlyExit(code->listing->code->instructions, mix->shares);
    return exit && exit->passing <= 0.5 ? exit : std::nullopt;
}

double KernelFacts::stalled(std::initializer_list<StallName> reasons) const
{
    return shareOf(*this, reasons, &StallCounts::Count::samples);
}

double KernelFacts::unhidden(std::initializer_list<StallName> reasons) const
{
    return shareOf(*this, reasons, &StallCounts::Count::notIssued);
}

double KernelFacts::leftWith(std::initializer_list<double> loads) const
{
    const double fixed = std::min(fixedKernelNs / row.meanNs(), 1.0);
    return std::min(fixed + std::max(loads) / attainable, 1.0);
}

double KernelFacts::leftOfStalls(double busiest, double stalledShare) const
{
    const double warpsLeft = std::max(busiest / attainable, (1 - emptyShare) * (1 - stalledShare));
    return std::min(std::max(fixedKernelNs / row.meanNs(), emptyShare) + warpsLeft, 1.0);
}

bool KernelFacts::loadsQueue() const
{
    return nanoseconds(mix->globalWaitCycles) >= queueingNs;
}

double KernelFacts::queuedForMemory() const
{
    return stalled(memoryStalls) + stalled({"short_scoreboard", "mio_throttle"});
}

bool KernelFacts::waitsForEachTile() const
{
    if (!mix || language() != Cuda)
        return false;
    constexpr double smallestWaitShare = 0.2;
    const double waiting = stalled({"long_scoreboard", "barrier"});
    const auto isInLoop = [&](Operation operation) { return 2 * (*mix)[operation].inLoops > (*mix)[operation].issued; };
    const bool isPipelined = 2 * mix->asyncLoads > (*mix)[Operation::GlobalLoad].issued;
    return !isPipelined && isInLoop(Operation::GlobalLoad) && isInLoop(Operation::Barrier) && !mix->worksInRounds() &&
           waiting >= smallestWaitShare && stalled({"long_scoreboard"}) >= waiting / 2;
}

bool KernelFacts::mayOutlastItsWarps() const
{
    // A whole GPU issues some 500 instructions in the time that L2 needs for one lane's atomic.
    constexpr double fewestQueueing = 1.0 / (500 * 32);
    const InstructionMix::Part& atomics = (*mix)[Operation::GlobalAtomic];
    if (atomics.issued <= fewestQueueing)
        return false;
    // The queues are short. If the atomics at the end of many waves filled them, later warps would have to wait.
    const bool followLoops = !code->listing->code->flow.loops().empty() && 2 * atomics.inLoops < atomics.issued;
    return !(followLoops && occupancy && occupancy->waves > 2 && !pattern().commonAtomic);
}

double KernelFacts::sharedLoad() const
{
    if (const std::optional<double> wavefronts = counter("shared_wavefronts"))
        return *wavefronts / (row.meanNs() * device.smClockKhz / 1e6 * device.smCount);
    return schedulersPerSm * load.issue * (pattern().neededPasses + pattern().repeatedPasses);
}

double KernelFacts::allDataRate() const
{
    return 2 * heldBytes / (dramBytesPerNs(device) * row.meanNs());
}

double KernelFacts::bytesOfLaunch(double mixBytes) const
{
    const double loads = (*mix)[Operation::GlobalLoad].bytes;
    if (const std::optional<double> loaded = counter("global_load_bytes"))
        return *loaded * mixBytes / loads;
    const double asked = loads + (*mix)[Operation::GlobalStore].bytes - pattern().repeatedBytes;
    return requestedRate * dramBytesPerNs(device) * row.meanNs() * mixBytes / asked;
}

double KernelFacts::bytesBetweenPasses() const
{
    return bytesOfLaunch(pattern().firstLoadedBytes) / std::max(occupancy->waves, 1.0);
}

double KernelFacts::startingShare() const
{
    constexpr double blockStartNs = 0.6; // On an H100.
    return kernel.blocks() * blockStartNs / row.meanNs();
}

double KernelFacts::laneShare() const
{
    const double threads = kernel.threadsPerBlock();
    return threads < 1 ? 1 : threads / (32 * std::ceil(threads / 32));
}

bool KernelFacts::usesTensorCores() const
{
    // The code decides: the tensor pipe's counter also counts HFMA2.MMA, with which compilers load constants.
    return mix ? (*mix)[Operation::Tensor].issued > 0 : load.tensor > 0.01;
}

Language KernelFacts::language() const
{
    if (isLibrary)
        return evidence.language == Cuda ? LibraryCall : evidence.language;
    // Numba's source is Python too, but its names are mangled.
    const auto isPython = [](const ListedFile& file) { return file.path.ends_with(".py"); };
    const bool isTriton = code && code->listing && !evidence.run[kernel.symbol].starts_with("_Z") &&
                          std::ranges::any_of(code->listing->files, isPython);
    return isTriton ? Triton : Cuda;
}

std::string KernelFacts::wasteAt(std::uint32_t instruction) const
{
    const std::string waste = describeWaste(*code->listing, instruction);
    return waste.empty() ? ""
                         : fmt::format(" Its worst instruction is `{}`. {}", code->listing->sass(instruction), waste);
}

void KernelFacts::placeAt(Finding& finding, Operation operation) const
{
    if (mix && (*mix)[operation].issued > 0)
        placeAtInstruction(finding, (*mix)[operation].worst);
}

void KernelFacts::placeAtInstruction(Finding& finding, std::uint32_t instruction) const
{
    const Listing& listing = *code->listing;
    finding.function = code->function->profile.function;
    finding.pcOffset = listing.instructions[instruction].offset;
    if (const LineId line = listing.instructions[instruction].line; line.valid()) {
        finding.file = listing.files[listing[line].file].path;
        finding.line = listing[line].number;
    }
}

void KernelFacts::placeAtStall(Finding& finding, StallName reason) const
{
    const Run& run = evidence.run;
    const FunctionProfile& profile = code->function->profile;
    finding.function = profile.function;
    finding.pcOffset = std::ranges::max_element(profile.pcs, {}, [&](const PcProfile& pc) {
                           return pc.stalls.of(run, reason.name).samples;
                       })->pcOffset;
    if (const auto line = awaitedLineOf(run, finding.function, finding.pcOffset)) {
        finding.file = line->file;
        finding.line = line->line;
    }
}

EvidenceBar shareBar(std::string label, double share, bool highlighted)
{
    return {std::move(label), std::clamp(share, 0.0, 1.0), formatPercent(share), highlighted};
}

} // namespace wg
