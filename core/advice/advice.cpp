#include "core/advice/advice.h"

#include "core/advice/rules.h"
#include "core/advice/rules/memory/memory_rules.h"
#include "core/analysis/operators/module_totals.h"
#include "core/base/units.h"

#include <cmath>
#include <fmt/core.h>

namespace wg {
namespace {

constexpr std::array hostRules{gpuIdle, launchBound, excessSync, pageableCopy, smallCopies, noOverlap, allocationChurn};
constexpr double minorShare = 0.01;

/// Below this a finding is not even folded away.
constexpr double negligibleShare = 0.001;

constexpr double shortestJudgedNs = 500 * microsecond;

class Ranking {
public:
    explicit Ranking(const Evidence& evidence) : m_evidence(evidence) {}

    /// Each fix is tried alone, and then in that order on top of those before it.
    std::vector<Finding> rank(std::vector<Proposal> proposals) const
    {
        for (Proposal& proposal : proposals) {
            if (proposal.edit)
                tryAlone(proposal);
        }
        std::ranges::stable_sort(proposals, std::greater(), [](const Proposal& p) { return p.finding.aloneNs; });

        std::vector<Finding> findings;
        SteadyGraph fixed = m_evidence.graph;
        double lengthNs = m_evidence.steadyNs;
        for (Proposal& proposal : proposals) {
            Finding& finding = proposal.finding;
            if (proposal.edit) {
                fixed.apply(proposal.edit);
                const double savedNs = lengthNs - fixed.lengthNs();
                lengthNs -= savedNs;
                finding.laterNs = inWholeRun(proposal, savedNs);
                finding.savingNs = std::min(finding.aloneNs, finding.laterNs);
                finding.steadyShare =
                    std::min(finding.steadyShare, std::max(savedNs, proposal.unseenNs) / m_evidence.steadyNs);
            }
            findings.push_back(std::move(finding));
        }
        std::ranges::stable_sort(findings, std::greater(), &Finding::savingNs);
        return findings;
    }

private:
    double savedBy(const Edit& edit) const { return m_evidence.steadyNs - m_evidence.graph.lengthNs(edit); }

    DurationNs inWholeRun(const Proposal& proposal, double savedNs) const
    {
        const Steps& steps = m_evidence.steps;
        const double bySteps = steps.empty() ? 1 : m_evidence.model.perStep(static_cast<double>(steps.size()));
        const double wholeNs = std::max(savedNs * (proposal.scale > 0 ? proposal.scale : bySteps), proposal.unseenNs);
        return std::llround(std::clamp(wholeNs, 0.0, static_cast<double>(m_evidence.summary.wallNs)));
    }

    void tryAlone(Proposal& proposal) const
    {
        Finding& finding = proposal.finding;
        const double savedNs = savedBy(proposal.edit);
        const bool isOutsideLoop = proposal.affectedNs > 0 && proposal.scale == 0;
        finding.steadyShare =
            isOutsideLoop ? 0 : std::clamp(std::max(savedNs, proposal.unseenNs) / m_evidence.steadyNs, 0.0, 1.0);
        finding.aloneNs = inWholeRun(proposal, savedNs);
        finding.mostNs = proposal.upperBound ? inWholeRun(proposal, savedBy(proposal.upperBound)) : finding.aloneNs;
        if (isOutsideLoop)
            finding.mostNs = std::llround(proposal.affectedNs);
        finding.affectedNs = std::max<DurationNs>(std::llround(proposal.affectedNs), finding.mostNs);
    }

    const Evidence& m_evidence;
};

std::vector<KernelVerdict> verdictsOn(const KernelEvidence& kernels)
{
    std::vector<KernelVerdict> verdicts;
    for (const KernelFacts& kernel : kernels.facts) {
        const auto counted = kernel.metrics ? speedOfLight(kernels.metrics, *kernel.metrics) : std::nullopt;
        if (!counted && !kernel.hasLoad)
            continue;
        // Loads that queue show a memory system at work, even on bytes that nobody asked for.
        const bool queues = kernel.mix && kernel.loadsQueue() && kernel.stalled(memoryStalls) > 0.5;
        const double compute = counted ? counted->compute : kernel.load.compute();
        const double memory = counted ? counted->memory : kernel.load.memory();
        const KernelClass kind = classify(compute, memory);
        verdicts.push_back({kernel.row.kernel, kernel.row.totalNs, kernel.row.share,
                            !counted && queues && kind == KernelClass::LatencyBound ? KernelClass::MemoryBound : kind,
                            compute, memory, counted.has_value()});
    }
    return verdicts;
}

/// A wait of the GPU's cannot be told from work that the trace lacks.
bool isMuchUnknown(const Evidence& evidence)
{
    const Coverage& coverage = evidence.model.coverage();
    const IntervalSet steady = evidence.steps.steadyTime();
    DurationNs unknownNs = 0;
    for (const TimeRange range : steady.ranges())
        unknownNs += coverage.withoutWork(evidence.device, coverage.gaps(evidence.device).unknown, range);
    return 10 * unknownNs > steady.length();
}

/// The measured cost of the collectors is taken out, but they also disturb the caches, which may cost as much again.
/// That shows as time between launches, and not as a copy, a wait or an allocation.
bool couldBeOurCost(const Evidence& evidence, const Proposal& proposal)
{
    const double costNs = evidence.model.times().detailCostNs;
    return costNs > 0 && proposal.edit &&
           (proposal.finding.rule == "launch-bound" || proposal.finding.rule == "gpu-idle") &&
           std::max(evidence.steadyNs - evidence.graph.lengthNs(proposal.edit), proposal.unseenNs) <= costNs;
}

std::vector<std::string> limitsOf(const Evidence& evidence, const KernelEvidence& kernels)
{
    double unsampled = 0;
    double unread = 0;
    double uncounted = 0;
    for (const KernelFacts& kernel : kernels.facts) {
        unsampled += !kernel.code && !kernel.hasCounters ? kernel.row.share : 0;
        unread += kernel.code && !kernel.hasLoad && !kernel.mix ? kernel.row.share : 0;
        uncounted += !kernel.isLibrary && kernel.code && !kernel.counter("warp_nonpred_execution_efficiency")
                         ? kernel.row.share
                         : 0;
    }
    constexpr double worthSaying = 0.2;
    std::vector<std::string> limits;
    if (unsampled >= worthSaying && kernels.hot.samples == 0)
        limits.emplace_back("The run has no PC samples, so the kernels' code was not judged.");
    else if (unsampled >= worthSaying)
        limits.push_back(fmt::format("Kernels with {} of the kernel time have too few PC samples to judge their code. "
                                     "{}, or lower `--sampling-period`.",
                                     formatPercent(unsampled),
                                     evidence.run.isPlanned("hotspots") ? "Record with `--collect trace,hotspots`"
                                                                        : "Run for longer"));
    if (unread >= worthSaying)
        limits.push_back(fmt::format("The instructions of kernels with {} of the kernel time were not read. That needs "
                                     "their cubins in the recording, and nvdisasm.",
                                     formatPercent(unread)));
    if (uncounted >= worthSaying)
        limits.emplace_back("Most divergence shows only in counters: record with `--metrics full` to judge it, and to "
                            "measure wasted sectors and bank conflicts.");
    if (evidence.run.asked("isolated"))
        limits.emplace_back("Each kernel ran alone, so only the kernels are judged, and savings are those of such a "
                            "run. Record without `isolated` to judge the host's side.");
    else if (isMuchUnknown(evidence))
        limits.emplace_back("The host's side is not judged, because for much of the time it is not known whether the "
                            "GPU worked. The notices say why.");
    else if (evidence.summary.gpus.size() > 1)
        limits.push_back(fmt::format("Waits for the host are judged on the busiest GPU, {}.",
                                     deviceLabel(evidence.run, evidence.device)));
    std::ranges::copy(evidence.model.limits(), std::back_inserter(limits));
    return limits;
}

std::string whyNothing(const Evidence& evidence, const std::vector<KernelVerdict>& kernels)
{
    if (isMuchUnknown(evidence))
        return "No rule found a saving in the work that the trace has.";
    double nearLimit = 0;
    for (const KernelVerdict& kernel : kernels) {
        if (kernel.kind == KernelClass::NearComputeLimit || kernel.kind == KernelClass::NearMemoryLimit)
            nearLimit += kernel.share;
    }
    std::string text = fmt::format("No rule found a saving of 1% or more. After the warm-up the GPU is busy {} of the "
                                   "time.",
                                   formatPercent(std::min(evidence.busyNs / evidence.steadyNs, 1.0)));
    if (nearLimit >= 0.5)
        text += fmt::format(" Kernels with {} of the kernel time run near its limits, so only less work would make "
                            "them faster.",
                            formatPercent(nearLimit));
    return text;
}

Advice adviseOnTime(const Model& model, const AdviceOptions& options)
{
    const Run& run = model.run();
    Summary summary = summarize(run);
    Advice advice{.runNs = summary.wallNs - summary.pausedNs, .pausedNs = summary.pausedNs};
    if (summary.gpus.empty()) {
        advice.verdict = "The run has no GPU work to judge.";
        return advice;
    }
    const Evidence evidence(model, std::move(summary));
    const auto busyNs = static_cast<double>(evidence.summary.gpuBusyNs);
    if (evidence.steadyNs < shortestJudgedNs || (busyNs < shortestJudgedNs && evidence.summary.kernels < 20)) {
        advice.verdict = "The run has too little GPU work to judge. Let it run for longer.";
        return advice;
    }
    const auto bounded = [&](double ns) {
        return std::llround(std::clamp(ns, 0.0, static_cast<double>(advice.runNs)));
    };
    advice.tracingNs = bounded(model.times().replayedNs - evidence.steadyNs);
    advice.runNs -= advice.tracingNs;
    advice.steadyNs = bounded(evidence.steadyNs);
    advice.steps = evidence.steps.steadyCount;

    const KernelEvidence kernels(evidence, options);
    advice.kernels = verdictsOn(kernels);
    advice.limits = limitsOf(evidence, kernels);
    std::vector<Proposal> proposals = kernelProposals(evidence, kernels);
    const bool judgesHost = !run.asked("isolated") && !isMuchUnknown(evidence);
    bool hasDoubts = false;
    for (const auto rule : hostRules) {
        std::optional<Proposal> proposal = judgesHost ? rule(evidence) : std::nullopt;
        if (proposal && couldBeOurCost(evidence, *proposal))
            hasDoubts = true;
        else if (proposal)
            proposals.push_back(std::move(*proposal));
    }
    if (const double share = model.times().detailCostNs / evidence.steadyNs; hasDoubts && share >= minorShare)
        advice.limits.push_back(
            fmt::format("Call stacks and PC samples added about {} to the timed steps, so idle time that is "
                        "worth less is not reported. Record with `--collect trace` to judge it.",
                        formatPercent(share)));

    // Start-up can be most of a short run, and would make every finding look minor.
    const double workingNs = std::max(evidence.steadyNs, busyNs / static_cast<double>(evidence.summary.gpus.size()));
    for (Finding& finding : Ranking(evidence).rank(std::move(proposals))) {
        if (const OperatorLaunches* main = mainLaunchesOf(run, finding.kernels))
            finding.operation = describeOperator(run, *main);
        const auto savingNs = static_cast<double>(finding.savingNs.value_or(0));
        finding.savingShare = savingNs / static_cast<double>(std::max<DurationNs>(advice.runNs, 1));
        const bool isMinor = finding.savingNs && savingNs < minorShare * workingNs;
        finding.isForLater = isMinor && static_cast<double>(finding.laterNs) >= 2 * minorShare * workingNs;
        // A wait that a finding above it removes is the same fault. A kernel's is not.
        const DurationNs ownNs = std::max(finding.laterNs, finding.kernels.empty() ? 0 : finding.aloneNs);
        if (!isMinor)
            advice.findings.push_back(std::move(finding));
        else if (static_cast<double>(ownNs) >= negligibleShare * workingNs)
            advice.minor.push_back(std::move(finding));
    }
    std::ranges::stable_sort(advice.minor, std::greater(), &Finding::laterNs);
    if (advice.findings.empty())
        advice.verdict = whyNothing(evidence, advice.kernels);
    return advice;
}

} // namespace

Advice advise(const Model& model, const AdviceOptions& options)
{
    Advice advice = adviseOnTime(model, options);
    const std::vector<Finding> memory = memoryFindings(model);
    advice.findings.insert(advice.findings.begin(), memory.begin(), memory.end());
    if (!memory.empty())
        advice.verdict.clear();
    return advice;
}

} // namespace wg
