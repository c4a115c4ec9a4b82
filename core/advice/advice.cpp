#include "core/advice/advice.h"

#include "core/advice/rules.h"

#include <set>

namespace wg {
namespace {

constexpr std::array rules{findGpuIdle, findSmallGrids, findPageableCopies, findMemoryLatency};
constexpr double minorShare = 0.01;
constexpr DurationNs shortestJudgedNs = 200 * microsecond;

/// A kernel on a few SMs also shows unhidden latency, but that is a symptom of its grid.
void dropSymptoms(std::vector<Finding>& findings)
{
    std::set<KernelId> onFewSms;
    for (const Finding& finding : findings) {
        if (finding.rule == "small-grid")
            onFewSms.insert(finding.kernels.begin(), finding.kernels.end());
    }
    std::erase_if(findings, [&](const Finding& finding) {
        return finding.rule == "memory-latency" && onFewSms.contains(finding.kernels.front());
    });
}

} // namespace

Advice advise(const Run& run)
{
    const Evidence evidence(run);
    Advice advice{.runNs = evidence.summary.wallNs - evidence.summary.pausedNs};
    if (evidence.summary.gpuBusyNs < shortestJudgedNs && evidence.summary.kernels < 20) {
        advice.verdict = evidence.summary.gpus.empty()
                             ? "The run has no GPU work to judge."
                             : "The run has too little GPU work to judge. Let it run for longer.";
        return advice;
    }

    std::vector<Finding> findings;
    for (const auto rule : rules)
        rule(evidence, findings);
    dropSymptoms(findings);
    std::stable_sort(findings.begin(), findings.end(),
                     [](const Finding& a, const Finding& b) { return a.savingNs > b.savingNs; });

    // Start-up can be most of a short run, and would make every finding look minor.
    DurationNs workingNs = 0;
    for (const GpuTime& gpu : evidence.summary.gpus)
        workingNs = std::max(workingNs, gpu.busyNs() + gpu.idleNs -
                                            static_cast<DurationNs>(evidence.idle.at(gpu.device).startUpNs));
    for (Finding& finding : findings) {
        const auto savingNs = static_cast<double>(finding.savingNs.value_or(0));
        finding.savingShare = savingNs / static_cast<double>(std::max<DurationNs>(advice.runNs, 1));
        const bool isMinor = finding.savingNs && savingNs < minorShare * static_cast<double>(workingNs);
        (isMinor ? advice.minor : advice.findings).push_back(std::move(finding));
    }
    if (advice.findings.empty())
        advice.verdict =
            std::string("No rule found a saving of 1% or more.") +
            (evidence.samples.samples == 0 ? " The run has no PC samples, so the kernels' code was not judged." : "");
    return advice;
}

} // namespace wg
