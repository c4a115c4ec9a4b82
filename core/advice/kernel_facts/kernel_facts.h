#pragma once

#include "core/advice/advice.h"
#include "core/advice/evidence.h"
#include "core/advice/kernel_facts/access_pattern.h"
#include "core/advice/kernel_facts/checked_names.h"
#include "core/advice/kernel_facts/early_exit.h"
#include "core/advice/kernel_facts/retry_loop.h"
#include "core/analysis/kernels/occupancy.h"
#include "core/model/hardware.h"

#include <deque>

namespace wg {

/// How busy each part of the GPU is while a kernel runs, as a share of its peak: from counters where there are any,
/// else from samples and SASS. A fix leaves a kernel as long as the busiest part that it does not relieve.
struct Load {
    double issue = 0;
    double alu = 0;
    double fp32 = 0;
    double fp64 = 0;
    double special = 0;
    double tensor = 0;
    double l1 = 0; ///< With shared memory.
    double l2 = 0;
    double dram = 0;

    double compute() const { return std::max({issue, alu, fp32, fp64, special, tensor}); }
    double memory() const { return std::max({l1, l2, dram}); }
    double most() const { return std::max(compute(), memory()); }
};

/// A function that has samples enough to judge.
struct SampledCode {
    const HotFunction* function = nullptr;
    ListingPtr listing; ///< Null if it was not disassembled.
    std::optional<InstructionMix> mix;
    std::optional<AccessPattern> pattern; ///< Of its commonest launch shape. For a library's code, only from counts.
    double sampledShare = 1;              ///< Of its time: what ran while PC sampling was on.
    double warps = 0;                     ///< Of all its launches.
};

/// All that is known of one kernel variant.
struct KernelFacts {
    const Evidence& evidence;
    KernelRow row;
    const Kernel& kernel;
    DeviceRecord device; ///< As gpuOf() gives it.
    std::optional<Chip> chip;
    const std::string& name;
    bool isLibrary = false; ///< Its user can change only how it is called.
    std::optional<Occupancy> occupancy;
    const SampledCode* code = nullptr;   ///< Shared with the other shapes of the kernel.
    const InstructionMix* mix = nullptr; ///< That of `code`.
    const MetricTable* table = nullptr;
    const KernelMetrics* metrics = nullptr;
    double heldBytes = 0; ///< The most device memory that the program held, and so the most that a launch can touch.

    Load load;
    bool hasLoad = false;     ///< All of `load` is known; otherwise it is a lower bound.
    bool hasCounters = false; ///< Those of the speed of light.
    double emptyShare = 0;    ///< Of its time, in which the SMs that it reaches have no warp: it starts, or drains.
    double requestedRate = 0; ///< The bytes that its warps ask for, if all lanes take part, over the peak of DRAM.

    AccessPattern pattern() const { return code ? code->pattern.value_or(AccessPattern{}) : AccessPattern{}; }

    RetryLoop retries() const { return mix ? retryLoop(*code->listing, *mix) : RetryLoop{}; }

    /// The bounds check at its start, if most of its warps exit there.
    std::optional<EarlyExit> exitOfMostWarps() const;

    /// A named metric, with a percentage as a share.
    std::optional<double> counter(CounterName metric) const;

    /// The share of the samples with one of these reasons, and the part in which no other warp could issue.
    double stalled(std::initializer_list<StallName> reasons) const;
    double unhidden(std::initializer_list<StallName> reasons) const;

    /// The share of the kernel's time that is left once the busiest of these parts runs as near its peak as it can.
    double leftWith(std::initializer_list<double> loads) const;

    /// The same for a fix that only shortens warps' stalls, which does nothing for the time without warps.
    double leftOfStalls(double busiest, double stalledShare) const;

    double nanoseconds(double cycles) const { return cycles * 1e6 / std::max(device.smClockKhz, 1U); }

    /// Whether its loads wait so long that they must be standing in a queue. Needs `mix`.
    bool loadsQueue() const;

    /// The share of its samples in which warps wait for global memory, or for the queue that its accesses share with
    /// shared memory, shuffles and special registers.
    double queuedForMemory() const;

    /// Whether it is a loop that loads a tile, waits at a barrier and then computes, and spends much time in that wait.
    bool waitsForEachTile() const;

    /// Whether its empty SMs may be waiting for atomics that its warps left behind, and not for a few long blocks.
    /// Needs `mix`.
    bool mayOutlastItsWarps() const;

    /// The passes through shared memory that an SM makes in a cycle, of which it can do one.
    double sharedLoad() const;

    /// What moving all of the program's data once in each direction would take of DRAM's peak.
    double allDataRate() const;

    /// What one launch asks of global memory, for so many of InstructionMix::Part::bytes. Needs `mix`.
    double bytesOfLaunch(double mixBytes) const;

    /// What the blocks that run at once read between two passes over their data. Needs `mix` and `occupancy`.
    double bytesBetweenPasses() const;

    /// The share of its time that the GPU needs just to start its blocks, which only a smaller grid shortens.
    double startingShare() const;

    /// The share of a warp's lanes that the block's size fills.
    double laneShare() const;

    /// Pipelined matrix kernels run few warps and wait at barriers by design, so stalls say nothing against them.
    bool usesTensorCores() const;

    /// That of its source, or for a library's kernel that of its caller.
    Language language() const;

    /// "This load touches 32 sectors where 4 would do.", after a space. Empty without instruction counts.
    std::string wasteAt(std::uint32_t instruction) const;

    /// Points a finding at the instruction of that sort which is blamed most, or at the PC that waits most.
    void placeAt(Finding& finding, Operation operation) const;
    void placeAtInstruction(Finding& finding, std::uint32_t instruction) const;
    void placeAtStall(Finding& finding, StallName reason) const;
};

/// Warps that wait for global memory, or for room in its queues.
inline const std::initializer_list<StallName> memoryStalls{"long_scoreboard", "lg_throttle", "tex_throttle", "drain"};

constexpr double schedulersPerSm = 4;

/// The share of its peak that a part reaches in a well-written kernel.
constexpr double attainable = 0.9;

/// A grid that reaches no more of the SMs than this is too small.
constexpr double smallGridShare = 0.75;

/// How long DRAM takes to answer an idle GPU, and the wait for a round of loads that shows them to be queueing.
constexpr double idleDramNs = 350;
constexpr double queueingNs = 750;
constexpr double l2LatencyNs = 130;

/// Twice the wait for an access to shared memory that has no conflict and no queue.
constexpr double conflictCycles = 60;

/// The peak; 0 if the recording does not say.
double dramBytesPerNs(const DeviceRecord& device);

/// A bar whose length is its value.
EvidenceBar shareBar(std::string label, double share, bool highlighted = false);

/// The kernels that take the most time. The facts point into this, so it stays where it is.
struct KernelEvidence {
    KernelEvidence(const Evidence& evidence, const AdviceOptions& options);
    KernelEvidence(const KernelEvidence&) = delete;
    KernelEvidence& operator=(const KernelEvidence&) = delete;

    Hotspots hot;
    MetricTable metrics;
    std::deque<SampledCode> code;
    std::vector<KernelFacts> facts; ///< Most time first.
};

} // namespace wg
