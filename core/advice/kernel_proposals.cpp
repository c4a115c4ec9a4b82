#include "core/advice/rules.h"
#include "core/base/text.h"
#include "core/base/units.h"

#include <fmt/core.h>

namespace wg {
namespace {

constexpr std::array rules{smallGrid,         tailWave,         blockSize,     lowOccupancy,     registerSpill,
                           uncoalescedAccess, poorLocality,     bankConflicts, divergence,       memoryLatency,
                           barrierStall,      atomicContention, slowMath,      tensorCoresUnused};

/// A smaller gain lies within the error of the models. A library's kernel is tuned, and its caller can change little.
constexpr double smallestGain = 0.15;
constexpr double smallestLibraryGain = 0.3;

constexpr std::size_t mostPerKernel = 3;
constexpr std::size_t mostProposals = 40;

/// A kernel that only tuning or set-up launches is judged if it has this share of all kernel time.
constexpr double smallestOneOffShare = 0.1;

/// A finding without an estimate is worth the user's attention only in a kernel of this share.
constexpr double smallestUnestimatedShare = 0.1;

struct Symptom {
    std::string_view rule;
    std::string_view causes;
};

constexpr auto symptoms = std::to_array<Symptom>({
    {"memory-latency", "small-grid block-size low-occupancy register-spill uncoalesced-access poor-locality "
                       "bank-conflicts atomic-contention"},
    {"barrier-stall", "small-grid register-spill uncoalesced-access bank-conflicts divergence atomic-contention "
                      "slow-math tensor-cores-unused"},
    {"uncoalesced-access", "block-size register-spill atomic-contention"},
    {"poor-locality", "uncoalesced-access register-spill bank-conflicts"},
    {"low-occupancy", "uncoalesced-access bank-conflicts atomic-contention tensor-cores-unused"},
    {"divergence", "atomic-contention"},
});

/// Triton's compiler assigns threads, shared memory and barriers, so its user pulls other levers.
struct TritonFix {
    std::string_view rule;
    std::string_view fix;
};

constexpr auto tritonFixes = std::to_array<TritonFix>({
    {"small-grid", "Launch several programs for each SM: use a smaller block, or split the reduced dimension over a "
                   "second axis of the grid."},
    {"tail-wave", "Choose block sizes whose grid fills whole waves, or smaller ones, so that the last matters little."},
    {"block-size", "Raise num_warps to 4, and the block with it."},
    {"low-occupancy", "Use a smaller block, more num_warps for the same block, or fewer num_stages."},
    {"register-spill", "Its block does not fit in the registers: make it smaller and loop, or raise num_warps."},
    {"uncoalesced-access", "Let tl.arange run along the dimension whose stride is 1: make the tensor contiguous that "
                           "way, or load a two-dimensional block that is 32 or more elements wide in it."},
    {"poor-locality", "Use larger blocks, so that each loaded value serves more outputs, and order the programs so "
                      "that neighbours share their inputs."},
    {"bank-conflicts", "The compiler changes a block's layout through shared memory: avoid tl.trans and reshapes, or "
                       "try another block shape or num_warps."},
    {"memory-latency", "Keep more bytes in flight: use a larger block or more num_stages, and allow wide loads with "
                       "sizes and strides that are multiples of 16 (tl.multiple_of, tl.max_contiguous)."},
    {"barrier-stall", "A reduction across warps needs barriers: lower num_warps, or add up element by element in the "
                      "loop and call tl.sum once after it."},
    {"atomic-contention", "Reduce the block first with tl.sum, and make one tl.atomic_add a program."},
    {"tensor-cores-unused", "Use tl.dot on BF16 or FP16 blocks, if that is precise enough. input_precision=\"tf32\" "
                            "gains little unless both operands are contiguous along the summed dimension."},
});

double gainOf(const KernelFinding& each)
{
    return 1 - each.left.value_or(1);
}

std::vector<KernelFinding> judge(const KernelFacts& kernel)
{
    std::vector<KernelFinding> all;
    for (const auto rule : rules) {
        std::optional<KernelFinding> found = rule(kernel);
        if (found && (found->left ? gainOf(*found) >= (kernel.isLibrary ? smallestLibraryGain : smallestGain)
                                  : kernel.row.share >= smallestUnestimatedShare))
            all.push_back(std::move(*found));
    }
    // A cause stands for its symptom if it explains at least half as much.
    const auto isSymptom = [&](const KernelFinding& found) {
        const auto symptom = std::ranges::find(symptoms, found.finding.rule, &Symptom::rule);
        return symptom != symptoms.end() && std::ranges::any_of(all, [&](const KernelFinding& other) {
                   return contains(symptom->causes, other.finding.rule) && 2 * gainOf(other) >= gainOf(found);
               });
    };
    std::vector<KernelFinding> causes;
    std::ranges::remove_copy_if(all, std::back_inserter(causes), isSymptom);
    for (KernelFinding& found : causes) {
        const auto triton = std::ranges::find(tritonFixes, found.finding.rule, &TritonFix::rule);
        if (triton != tritonFixes.end() && kernel.isTriton())
            found.finding.fix = triton->fix;
    }
    return causes;
}

/// One rule's findings on all the launch shapes of one kernel.
struct Group {
    KernelFinding first;
    std::map<KernelId, float> left;
    std::uint64_t launches = 0;
    double totalNs = 0;
    double modelledNs = 0;
    double gainNs = 0;
};

Edit speedUp(std::map<KernelId, float> left, bool needsIdleSms)
{
    return [left = std::move(left), needsIdleSms](Graph& graph) {
        for (Graph::Work& work : graph.work) {
            const auto found = left.find(work.kernel);
            if (found == left.end())
                continue;
            const float savedNs =
                std::min(needsIdleSms ? work.aloneNs : work.durationNs, work.durationNs) * (1 - found->second);
            work.durationNs -= savedNs;
            work.aloneNs *= found->second;
        }
    };
}

Proposal propose(const Evidence& evidence, Group group)
{
    Proposal proposal{.finding = std::move(group.first.finding)};
    proposal.finding.evidence += fmt::format(" Its {} took {}.", formatCounted(group.launches, "launch", "launches"),
                                             formatDuration(group.totalNs));
    if (!group.first.left)
        return proposal;
    // Time is added over the GPUs, which work side by side.
    std::size_t gpus = 0;
    for (const GpuTime& gpu : evidence.summary.gpus)
        gpus += gpu.kernelNs > 0 ? 1 : 0;
    proposal.affectedNs =
        std::max(group.totalNs / static_cast<double>(std::max<std::size_t>(gpus, 1)), group.modelledNs);
    proposal.edit = speedUp(group.left, group.first.needsIdleSms);
    if (group.modelledNs > 0)
        proposal.scale = proposal.affectedNs / group.modelledNs;
    else
        proposal.unseenNs = proposal.affectedNs * group.gainNs / group.totalNs;
    for (auto& entry : group.left)
        entry.second = 0;
    proposal.upperBound = speedUp(std::move(group.left), group.first.needsIdleSms);
    return proposal;
}

} // namespace

std::vector<Proposal> kernelProposals(const Evidence& evidence, const KernelEvidence& kernels)
{
    std::map<KernelId, double> modelledNs;
    evidence.graph.sumOfWork([&](const Graph& graph, const Graph::Work& work) {
        return modelledNs[work.kernel] += graph.weight * work.durationNs;
    });

    std::map<std::pair<StringId, std::string>, Group> groups;
    for (const KernelFacts& kernel : kernels.facts) {
        const KernelRow& row = kernel.row;
        const bool isOneOff =
            modelledNs[row.kernel] <= 0 && evidence.graph.isWhole && kernel.kernel.device == evidence.device;
        if (isOneOff && row.share < smallestOneOffShare)
            continue;
        for (const KernelFinding& found : judge(kernel)) {
            Group& group = groups.try_emplace({kernel.kernel.symbol, found.finding.rule}, Group{found}).first->second;
            group.first.finding.kernels.push_back(row.kernel);
            group.left[row.kernel] = static_cast<float>(found.left.value_or(1));
            group.launches += row.count;
            group.totalNs += static_cast<double>(row.totalNs);
            group.modelledNs += modelledNs[row.kernel];
            group.gainNs += gainOf(found) * static_cast<double>(row.totalNs);
        }
    }

    std::vector<std::pair<StringId, Group*>> ranked;
    for (auto& [key, group] : groups)
        ranked.emplace_back(key.first, &group);
    std::ranges::stable_sort(ranked, std::greater(), [](const auto& entry) { return entry.second->gainNs; });
    std::map<StringId, std::size_t> perKernel;
    std::vector<Proposal> proposals;
    for (const auto& [symbol, group] : ranked) {
        if (proposals.size() < mostProposals && ++perKernel[symbol] <= mostPerKernel)
            proposals.push_back(propose(evidence, std::move(*group)));
    }
    return proposals;
}

} // namespace wg
