#include "core/advice/faster_kernels.h"

#include "core/analysis/operators/module_totals.h"
#include "core/base/units.h"

#include <cmath>

namespace wg {
namespace {

// These are from the kernels on which the rules were tuned. A fix reaches a bound's speed-up to about this power,
constexpr double powerOfEdit = 0.95;
constexpr double powerOfRewrite = 0.65;

/// and about two in three come this near to that, in shares of the kernel's time.
constexpr double errorOfBounded = 0.12;
constexpr double errorOfOthers = 0.25;

/// A small gain can be halved or doubled.
std::map<KernelId, Remainder> shifted(std::map<KernelId, Remainder> left, double error)
{
    for (auto& [kernel, remainder] : left) {
        const double gain = std::max(1 - remainder.time, 0.0);
        remainder.time = std::max(remainder.time + std::clamp(error, -gain, gain / 2), remainder.time / 8);
    }
    return left;
}

std::map<KernelId, Remainder> raised(std::map<KernelId, Remainder> left, double power)
{
    for (auto& [kernel, remainder] : left) {
        remainder.time = remainder.time < 1 ? std::pow(remainder.time, power) : 1;
        remainder.floor = std::pow(remainder.floor, power);
    }
    return left;
}

Edit editFor(const Run& run, const std::map<KernelId, Remainder>& left, bool needsIdleSms)
{
    auto byKernel = std::make_shared<std::vector<Remainder>>(run.kernels.size());
    for (const auto& [kernel, remainder] : left)
        (*byKernel)[kernel.index()] = remainder;
    return [byKernel, needsIdleSms](Graph& graph) {
        for (Graph::Work& work : graph.work) {
            if (!work.kernel.valid())
                continue;
            const Remainder& remainder = (*byKernel)[work.kernel.index()];
            const double floor = std::min(remainder.floor, remainder.time);
            const auto time = static_cast<float>(
                work.timeLeft * remainder.time < floor ? std::min(floor / work.timeLeft, 1.0) : remainder.time);
            const auto launches = static_cast<float>(remainder.launches);
            work.timeLeft *= time;
            work.durationNs -= std::min(needsIdleSms ? work.aloneNs : work.durationNs, work.durationNs) * (1 - time);
            work.aloneNs *= time;
            if (launches == 1)
                continue;
            for (Graph::Edge& edge : graph.edgesOf(work))
                edge.delayNs *= launches;
            if (work.call == Graph::none || graph.callAt(work.call).kind != CallKind::Launch)
                continue;
            Graph::Call& call = graph.callAt(work.call);
            call.insideNs *= launches;
            call.beforeNs *= call.beforeNs <= longestDispatchNs ? launches : 1;
        }
    };
}

} // namespace

void speedUpKernels(const Evidence& evidence, const std::map<KernelId, Remainder>& left, bool needsIdleSms,
                    Proposal& proposal)
{
    double totalNs = 0;
    double gainNs = 0;
    for (const KernelRow& row : evidence.kernels) {
        if (const auto found = left.find(row.kernel); found != left.end()) {
            totalNs += static_cast<double>(row.totalNs);
            gainNs += static_cast<double>(row.totalNs) * (1 - found->second.time);
        }
    }
    const double modelledNs = evidence.graph.sumOfWork(
        [&](const Graph&, const Graph::Work& work) { return left.contains(work.kernel) ? work.durationNs : 0; });
    // Time is added over the GPUs, which work side by side.
    const auto gpus = std::ranges::count_if(evidence.summary.gpus, [](const GpuTime& gpu) { return gpu.kernelNs > 0; });
    proposal.affectedNs = std::max(totalNs / static_cast<double>(std::max<std::ptrdiff_t>(gpus, 1)), modelledNs);
    proposal.finding.kernelGain = gainNs / std::max(totalNs, 1.0);
    if (modelledNs > 0)
        proposal.scale = proposal.affectedNs / modelledNs;
    else
        proposal.unseenNs = proposal.affectedNs * *proposal.finding.kernelGain;
    proposal.edit = editFor(evidence.run, left, needsIdleSms);
    proposal.upperBound = editFor(evidence.run, raised(left, INFINITY), needsIdleSms);
}

void speedUpKernelsToBound(const Evidence& evidence, const std::map<KernelId, Remainder>& left, bool needsIdleSms,
                           Proposal& proposal)
{
    const KernelGain gain = proposal.rule->gain;
    const double error = gain == KernelGain::Bounded ? errorOfBounded : errorOfOthers;
    const std::map<KernelId, Remainder> expected =
        raised(left, gain == KernelGain::Rewrite ? powerOfRewrite : powerOfEdit);
    speedUpKernels(evidence, expected, needsIdleSms, proposal);
    proposal.least = editFor(evidence.run, shifted(expected, error), needsIdleSms);
    proposal.most = editFor(evidence.run, shifted(expected, -error), needsIdleSms);
}

void LaunchChanges::add(const LaunchSite& site, Remainder left, std::optional<double> count)
{
    if (!(left.time < 1))
        return;
    Change& change = m_sites[&site];
    const double launches = count.value_or(site.count);
    change.timeNs += launches * site.meanNs();
    change.savedNs += launches * site.meanNs() * (1 - left.time);
    change.savedLaunches += launches * (1 - left.launches);
}

double LaunchChanges::share() const
{
    double changedNs = 0;
    double allNs = 0;
    for (const auto& [site, change] : m_sites)
        changedNs += change.timeNs;
    for (const LaunchSite& site : m_evidence.launches.sites)
        allNs += site.timeNs;
    return changedNs / allNs;
}

const LaunchSite& LaunchChanges::main() const
{
    return *std::ranges::max_element(m_sites, {}, [](const auto& each) { return each.second.savedNs; })->first;
}

/// Other ranks have kernels of their own, and other steps may have other shapes. Those go by their names.
std::map<KernelId, Remainder> LaunchChanges::byKernel() const
{
    struct Sum {
        Change change;
        double timeNs = 0;
        double launches = 0;
    };
    constexpr double anyShape = -1;
    const Run& run = m_evidence.run;
    std::map<std::pair<StringId, double>, Sum> sums;
    for (const LaunchSite& site : m_evidence.launches.sites) {
        const auto found = m_sites.find(&site);
        const Change change = found == m_sites.end() ? Change() : found->second;
        for (const double blocks : {run[site.kernel].blocks(), anyShape}) {
            Sum& sum = sums[{run[site.kernel].name, blocks}];
            sum.change.savedNs += change.savedNs;
            sum.change.savedLaunches += change.savedLaunches;
            sum.timeNs += site.timeNs;
            sum.launches += site.count;
        }
    }
    std::map<KernelId, Remainder> left;
    for (const KernelRow& row : m_evidence.kernels) {
        auto found = sums.find({run[row.kernel].name, run[row.kernel].blocks()});
        found = found != sums.end() ? found : sums.find({run[row.kernel].name, anyShape});
        if (found == sums.end() || found->second.change.savedNs <= 0)
            continue;
        const auto& [change, timeNs, launches] = found->second;
        left[row.kernel] = {std::max(1 - change.savedNs / timeNs, 0.0), 1 - change.savedLaunches / launches};
    }
    return left;
}

Proposal LaunchChanges::propose(Finding finding, FixChoice fix) const
{
    const Run& run = m_evidence.run;
    Change all;
    std::map<KernelId, double> savedNs;
    for (const auto& [site, change] : m_sites) {
        all.timeNs += change.timeNs;
        all.savedNs += change.savedNs;
        savedNs[site->kernel] += change.savedNs;
    }
    for (const auto& each : savedNs)
        finding.kernels.push_back(each.first);
    std::ranges::stable_sort(finding.kernels, std::greater(), [&](KernelId kernel) { return savedNs[kernel]; });
    std::ranges::stable_partition(finding.kernels, [&](KernelId kernel) { return kernel == main().kernel; });
    if (!main().operation.inputs.name.empty())
        finding.operation = describeOperator(run, main().operation);
    placeAtStack(run, main().stack, finding);

    const double gain = all.savedNs / all.timeNs;
    const double stepNs = share() * m_evidence.model.perStep(m_evidence.busyNs);
    finding.bars = {{"These kernels now", 1, formatDuration(stepNs), true},
                    {"After the fix", 1 - gain, formatDuration(stepNs * (1 - gain))}};
    Proposal proposal{std::move(finding), std::move(fix)};
    speedUpKernels(m_evidence, byKernel(), false, proposal);
    proposal.finding.kernelGain = gain;
    return proposal;
}

std::optional<double> usualTimeNs(const Evidence& evidence, const OperatorWork& work, std::optional<TensorType> type,
                                  double efficiency)
{
    const Hardware& hardware = Hardware::of(evidence.run, evidence.device);
    const std::optional<double> flops = hardware.flopsPerSecond(type);
    const std::optional<double> bytes = hardware.bytesPerSecond();
    if (!(flops > 0) || !(bytes > 0) || (!work.flops && !work.bytes))
        return std::nullopt;
    return second * std::max(work.flops.value_or(0) / (efficiency * *flops),
                             work.bytes.value_or(0) / (streamingEfficiency * *bytes));
}

} // namespace wg
