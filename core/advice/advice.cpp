#include "core/advice/advice.h"

#include "core/advice/advice_notices.h"
#include "core/advice/kernel_proposals.h"
#include "core/advice/ranking.h"
#include "core/advice/rules.h"
#include "core/analysis/memory/memory_use.h"
#include "core/analysis/operators/module_totals.h"
#include "core/base/text.h"
#include "core/base/units.h"

#include <cmath>
#include <fmt/format.h>

namespace wg {
namespace {

/// Below this a finding about the host is not even folded away. A kernel's is, for whoever works on that kernel.
constexpr double negligibleShare = 0.001;

/// Samples give the bytes that warps ask for. Those are the memory's load only if each is fetched once, in whole
/// sectors, and little else goes through L1.
bool samplesShowLoad(const KernelFacts& kernel)
{
    if (!kernel.hasLoad || !kernel.mix)
        return false;
    const InstructionMix& mix = *kernel.mix;
    const double others = mix[Operation::Shared].caused + mix[Operation::SharedAtomic].caused +
                          mix[Operation::Local].caused + mix[Operation::GlobalAtomic].caused;
    const bool streams = kernel.pattern().isDense() && kernel.requestedRate <= 1.2 && others < 0.1 &&
                         (!kernel.loadsQueue() || kernel.load.dram > 0.6);
    return streams || classify(kernel.load.compute(), 0) == KernelClass::NearComputeLimit;
}

std::vector<KernelVerdict> verdictsOn(const KernelEvidence& kernels)
{
    std::vector<KernelVerdict> verdicts;
    for (const KernelFacts& kernel : kernels.facts) {
        const auto counted = kernel.metrics ? speedOfLight(kernels.metrics, *kernel.metrics) : std::nullopt;
        if (!counted && !samplesShowLoad(kernel))
            continue;
        const double compute = counted ? counted->compute : kernel.load.compute();
        const double memory = counted ? counted->memory : kernel.load.memory();
        const KernelClass kind = classify(compute, memory);
        const bool streams = kind != KernelClass::LatencyBound && kernel.load.dram >= kernel.load.most();
        verdicts.push_back({kernel.row.kernel, kernel.row.totalNs, kernel.row.share, kind, compute, memory,
                            counted.has_value(), counted ? counted->limit : std::string(streams ? "DRAM" : "")});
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
    return costNs > 0 && proposal.edit && (proposal.rule == &rules::launchBound || proposal.rule == &rules::gpuIdle) &&
           std::max(evidence.savedBy(proposal.edit), proposal.unseenNs) <= costNs;
}

std::vector<std::string> limitsOf(const Evidence& evidence, const KernelEvidence& kernels)
{
    double own = 0;
    double unread = 0;
    double uncounted = 0;
    for (const KernelFacts& kernel : kernels.facts) {
        const double share = kernel.isLibrary ? 0 : kernel.row.share;
        own += kernel.hasCounters ? 0 : share;
        unread += kernel.code && !kernel.mix ? share : 0;
        uncounted += kernel.code && !kernel.counter("warp_execution_efficiency") ? share : 0;
    }
    std::vector<std::string> limits;
    for (const NoticeRecord& notice : adviceNotices(evidence.run))
        limits.push_back(notice.message);
    if (own >= notableUnjudgedShare && kernels.hot.samples == 0)
        limits.emplace_back("The run has no PC samples, so the kernels' code was not judged.");
    if (unread >= notableUnjudgedShare && limits.empty())
        limits.push_back(
            fmt::format("The instructions of kernels with {} of the kernel time were not read: they are too "
                        "many, or nvdisasm failed on them.",
                        formatPercent(unread)));
    if (uncounted >= notableUnjudgedShare)
        limits.emplace_back("Most divergence shows only in counters: record with `--metrics full` to judge it, and to "
                            "measure wasted sectors and bank conflicts.");
    if (evidence.language == PyTorch && !hasOperators(evidence.run))
        limits.emplace_back("The run has no operators, so shapes, layouts and fusion were not judged.");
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
                            "them much faster.",
                            formatPercent(nearLimit));
    return text;
}

void addJobFindings(const Run& run, std::span<const Rule* const> chosen, Advice& advice)
{
    for (const Rule* rule : chosen) {
        std::optional<Proposal> proposal = rule->ofJob ? rule->ofJob(run) : std::nullopt;
        if (!proposal || !rule->complete(proposal->finding, proposal->fix, languageOf(run)))
            continue;
        Finding& finding = advice.findings.emplace_back(std::move(proposal->finding));
        finding.savingNs = finding.aloneNs = finding.laterNs = finding.mostNs = finding.highNs = finding.affectedNs;
        finding.lowNs = finding.affectedNs / 2;
        finding.savingShare =
            static_cast<double>(finding.affectedNs) / static_cast<double>(std::max<DurationNs>(advice.runNs, 1));
    }
}

Advice adviseOnTime(const Model& model, const AdviceOptions& options, std::span<const Rule* const> chosen)
{
    const Run& run = model.run();
    Summary summary = summarize(run);
    Advice advice{.runNs = summary.wallNs - summary.pausedNs, .pausedNs = summary.pausedNs};
    if (summary.gpus.empty()) {
        addJobFindings(run, chosen, advice);
        advice.verdict = advice.findings.empty() ? "The run has no GPU work to judge." : "";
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
    for (std::size_t step = 0; step < evidence.steps.size(); ++step)
        advice.costlyNs += evidence.steps.isCostly(step) ? evidence.steps.durationNs(step) : 0;

    const KernelEvidence kernels(evidence, options);
    advice.kernels = verdictsOn(kernels);
    advice.limits = limitsOf(evidence, kernels);
    std::vector<Proposal> proposals = kernelProposals(evidence, kernels, chosen);
    advice.judgedHost = !run.asked("isolated") && !isMuchUnknown(evidence);
    bool hasDoubts = false;
    for (const Rule* rule : chosen) {
        for (Proposal& proposal : rule->ofRun ? rule->ofRun(evidence) : std::vector<Proposal>()) {
            proposal.rule = rule;
            if ((!advice.judgedHost && proposal.finding.kernels.empty()) ||
                !rule->complete(proposal.finding, proposal.fix, evidence.language))
                continue;
            if (couldBeOurCost(evidence, proposal))
                hasDoubts = true;
            else
                proposals.push_back(std::move(proposal));
        }
    }
    if (const double share = model.times().detailCostNs / evidence.steadyNs; hasDoubts && share >= minorShare)
        advice.limits.push_back(
            fmt::format("Call stacks and PC samples added about {} to the timed steps, so idle time that is "
                        "worth less is not reported. Record with `--collect trace` to judge it.",
                        formatPercent(share)));

    // Start-up can be most of a short run, and would make every finding look minor.
    const double workingNs = std::max(evidence.steadyNs, busyNs / static_cast<double>(evidence.summary.gpus.size()));
    for (Finding& finding : rank(evidence, std::move(proposals))) {
        if (const OperatorLaunches* main = mainLaunchesOf(run, finding.kernels); main && finding.operation.empty())
            finding.operation = describeOperator(run, *main);
        const auto savingNs = static_cast<double>(finding.savingNs.value_or(0));
        finding.savingShare = savingNs / static_cast<double>(std::max<DurationNs>(advice.runNs, 1));
        const bool isMinor = finding.savingNs && savingNs < minorShare * workingNs;
        finding.isForLater = isMinor && static_cast<double>(finding.laterNs) >= 2 * minorShare * workingNs;
        if (!isMinor)
            advice.findings.push_back(std::move(finding));
        else if (!finding.kernels.empty() || static_cast<double>(finding.laterNs) >= negligibleShare * workingNs)
            advice.minor.push_back(std::move(finding));
        else
            advice.negligible.push_back(std::move(finding));
    }
    std::ranges::stable_sort(advice.minor, std::greater(), &Finding::laterNs);
    if (advice.findings.empty())
        advice.verdict = whyNothing(evidence, advice.kernels);
    return advice;
}

/// Each is made once, for the process and GPU with most memory that has it.
std::vector<Finding> memoryFindings(const Model& model, std::span<const Rule* const> chosen)
{
    std::vector<Finding> findings;
    for (const MemoryUse& use : MemoryUse::of(model.run())) {
        for (const Rule* rule : chosen) {
            if (!rule->ofMemory || std::ranges::count(findings, rule->id, &Finding::rule) > 0)
                continue;
            if (std::optional<Finding> finding = rule->ofMemory(model, use))
                findings.emplace_back(std::move(*finding)).rule = rule->id;
        }
    }
    return findings;
}

} // namespace

Advice advise(const Model& model, const AdviceOptions& options)
{
    std::vector<const Rule*> chosen;
    std::ranges::copy_if(rules::all(), std::back_inserter(chosen),
                         [&](const Rule* rule) { return std::ranges::count(options.ignoredRules, rule->id) == 0; });
    Advice advice = adviseOnTime(model, options, chosen);
    const std::vector<Finding> memory = memoryFindings(model, chosen);
    advice.findings.insert(advice.findings.begin(), memory.begin(), memory.end());
    if (!memory.empty())
        advice.verdict.clear();
    if (!options.ignoredRules.empty())
        advice.limits.push_back("These rules were left out: " + join(options.ignoredRules, ", ") + '.');
    return advice;
}

std::vector<Finding> memoryFindings(const Model& model)
{
    return memoryFindings(model, rules::all());
}

Status checkRuleIds(const std::vector<std::string>& ids)
{
    std::vector<std::string> known;
    for (const Rule* rule : rules::all())
        known.emplace_back(rule->id);
    std::ranges::sort(known);
    for (const std::string& id : ids) {
        if (!std::ranges::binary_search(known, id))
            return Error{"there is no rule \"" + id + "\"; choose from " + join(known, ", ")};
    }
    return {};
}

} // namespace wg
