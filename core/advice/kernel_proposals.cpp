#include "core/advice/kernel_proposals.h"

#include "core/advice/faster_kernels.h"
#include "core/base/units.h"
#include "core/model/steps/autotuning.h"

#include <fmt/format.h>
#include <set>

namespace wg {
namespace {

/// A smaller gain lies within the error of the models, which is less where the waste is measured. A library's kernel
/// is tuned, and its caller can change little.
constexpr double smallestMeasuredGain = 0.05;
constexpr double smallestEstimatedGain = 0.15;
constexpr double smallestLibraryGain = 0.3;

constexpr std::size_t mostPerKernel = 3;
constexpr std::size_t mostProposals = 40;

/// A kernel outside the loop is judged if it has this share of all kernel time.
constexpr double smallestOneOffShare = 0.1;

/// A finding without an estimate is worth the user's attention only in a kernel of this share.
constexpr double smallestUnestimatedShare = 0.1;

struct Judged {
    const Rule* rule;
    KernelFinding found;

    double gain() const { return 1 - found.left.value_or(1); }
};

bool isWorthSaying(const KernelFacts& kernel, const Judged& each)
{
    if (!each.found.left)
        return kernel.row.share >= smallestUnestimatedShare;
    return each.gain() >= (kernel.isLibrary                ? smallestLibraryGain
                           : each.found.finding.isMeasured ? smallestMeasuredGain
                                                           : smallestEstimatedGain);
}

std::vector<Judged> judge(const KernelFacts& kernel, std::span<const Rule* const> chosen)
{
    std::vector<Judged> all;
    for (const Rule* rule : chosen) {
        std::optional<KernelFinding> found = rule->ofKernel ? rule->ofKernel(kernel) : std::nullopt;
        if (!found || !rule->complete(found->finding, found->fix, kernel.language()))
            continue;
        if (Judged each{rule, std::move(*found)}; isWorthSaying(kernel, each))
            all.push_back(std::move(each));
    }
    // A user who cannot give up precision still needs the next best fix.
    const auto isSymptom = [&](const Judged& each) {
        return std::ranges::any_of(all, [&](const Judged& cause) {
            return cause.rule->explains(*each.rule) && !cause.found.finding.changesResults &&
                   cause.gain() >= explainedShare * each.gain();
        });
    };
    std::vector<Judged> causes;
    std::ranges::remove_copy_if(all, std::back_inserter(causes), isSymptom);
    return causes;
}

/// However many of a kernel's fixes are made, it must still move its data, unless one of them saves on that.
double floorOf(const KernelFacts& kernel, const std::vector<Judged>& all)
{
    const double floor = kernel.leftWith({kernel.load.dram});
    const auto savesTraffic = [&](const Judged& each) { return each.found.left.value_or(1) < floor; };
    return std::ranges::any_of(all, savesTraffic) ? 0 : floor;
}

/// One rule's findings on all the launch shapes of one kernel or template, or on all of a library's kernels.
struct Group {
    Judged first;
    std::map<KernelId, Remainder> left;
    std::uint64_t launches = 0;
    double totalNs = 0;
    double gainNs = 0;
};

/// The instances of a template that have a fault on the same line need only one fix, and go by the first one's symbol.
class SourceOwners {
public:
    StringId symbolFor(const KernelFacts& kernel, const Finding& finding)
    {
        if (finding.line == 0)
            return kernel.kernel.symbol;
        const std::string name = kernel.name.substr(0, kernel.name.find('<'));
        return m_first.try_emplace({name, finding.file, finding.line}, kernel.kernel.symbol).first->second;
    }

private:
    std::map<std::tuple<std::string, std::string, std::uint32_t>, StringId> m_first;
};

Proposal propose(const Evidence& evidence, Group group)
{
    KernelFinding& found = group.first.found;
    Proposal proposal{.finding = std::move(found.finding), .rule = group.first.rule};
    std::set<StringId> names;
    for (const KernelId kernel : proposal.finding.kernels)
        names.insert(evidence.run[kernel].name);
    const std::string launches = formatCounted(group.launches, "launch", "launches");
    proposal.finding.evidence +=
        names.size() == 1
            ? fmt::format(" Its {} took {}.", launches, formatDuration(group.totalNs))
            : fmt::format(" With {} of the same kind, that is {} which took {}.",
                          formatCounted(names.size() - 1, "other kernel"), launches, formatDuration(group.totalNs));
    if (found.left)
        speedUpKernelsToBound(evidence, group.left, found.needsIdleSms, proposal);
    return proposal;
}

} // namespace

std::vector<Proposal> kernelProposals(const Evidence& evidence, const KernelEvidence& kernels,
                                      std::span<const Rule* const> chosen)
{
    std::set<KernelId> inLoop;
    evidence.graph.sumOfWork([&](const Graph&, const Graph::Work& work) { return inLoop.insert(work.kernel).second; });
    const bool wasTuned = !evidence.steps.empty() && hasAutotuning(evidence.run);

    std::map<std::pair<StringId, std::string_view>, Group> groups;
    SourceOwners owners;
    for (const KernelFacts& kernel : kernels.facts) {
        const KernelRow& row = kernel.row;
        const bool isOneOff =
            !inLoop.contains(row.kernel) && evidence.graph.isWhole && kernel.kernel.device == evidence.device;
        if (isOneOff && (wasTuned || row.share < smallestOneOffShare))
            continue;
        const std::vector<Judged> all = judge(kernel, chosen);
        for (const Judged& each : all) {
            const StringId code =
                kernel.isLibrary || each.found.spansKernels ? StringId() : owners.symbolFor(kernel, each.found.finding);
            Group& group = groups.try_emplace({code, each.rule->id}, Group{each}).first->second;
            group.first.found.finding.kernels.push_back(row.kernel);
            group.left[row.kernel] = {.time = each.found.left.value_or(1), .floor = floorOf(kernel, all)};
            group.launches += row.count;
            group.totalNs += static_cast<double>(row.totalNs);
            group.gainNs += each.gain() * static_cast<double>(row.totalNs);
        }
    }

    std::vector<std::pair<StringId, Group*>> ranked;
    for (auto& [key, group] : groups)
        ranked.emplace_back(key.first, &group);
    std::ranges::stable_sort(ranked, std::greater(), [](const auto& entry) { return entry.second->gainNs; });
    std::map<StringId, std::size_t> perKernel;
    std::vector<Proposal> proposals;
    for (const auto& [code, group] : ranked) {
        if (proposals.size() < mostProposals && ++perKernel[code] <= mostPerKernel)
            proposals.push_back(propose(evidence, std::move(*group)));
    }
    return proposals;
}

} // namespace wg
