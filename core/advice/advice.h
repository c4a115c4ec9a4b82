#pragma once

#include "core/advice/finding.h"
#include "core/analysis/counters/kernel_limits.h"
#include "core/model/model.h"

#include <atomic>

namespace wg {

class CodeLibrary;

/// What limits a kernel.
struct KernelVerdict {
    KernelId kernel;
    DurationNs totalNs = 0;
    double share = 0; ///< Of the time of all kernels.
    KernelClass kind{};
    double compute = 0; ///< The busiest unit of each sort, as a share of its peak.
    double memory = 0;
    bool fromCounters = false; ///< Otherwise both are estimated from PC samples and the code.
    std::string limit;         ///< As in SpeedOfLight.
};

struct Advice {
    std::vector<Finding>
        findings;               ///< Those about memory, then the largest saving first, then those without an estimate.
    std::vector<Finding> minor; ///< Worth under 1% of the run, not counting its start-up.
    std::vector<Finding> negligible; ///< Not shown, but their faults are there, which matters to a comparison.
    DurationNs runNs = 0;            ///< The whole run, without the profiler's pauses and cost.
    bool judgedHost = false;
    std::string verdict; ///< When there are no findings: why not.

    DurationNs steadyNs = 0;  ///< The part of `runNs` that is judged.
    DurationNs costlyNs = 0;  ///< The part in steps that are left out because more than the trace was on.
    std::uint64_t steps = 0;  ///< In `steadyNs`; 0 if no loop was found.
    DurationNs tracingNs = 0; ///< By how much tracing is estimated to have lengthened the run.
    DurationNs pausedNs = 0;
    std::vector<KernelVerdict> kernels; ///< Most time first. Only those with counters, or whose samples can tell.
    std::vector<std::string> limits;    ///< What could not be judged, and what to collect for it.

    double stepNs() const { return steps == 0 ? 0 : static_cast<double>(steadyNs) / static_cast<double>(steps); }
    DurationNs oneOffNs() const { return std::max<DurationNs>(runNs - steadyNs - costlyNs, 0); }
    double shareOfRecording(DurationNs ns) const
    {
        return static_cast<double>(ns) / static_cast<double>(std::max<DurationNs>(runNs + tracingNs + pausedNs, 1));
    }
};

struct AdviceOptions {
    /// Disassembles only the few kernels that matter most, in one short run of nvdisasm.
    bool quick = false;
    CodeLibrary* library = nullptr; ///< One that outlives the call saves disassembling again.
    const std::atomic<bool>* cancelled = nullptr;
    std::vector<std::string> ignoredRules; ///< By id. What they would have explained away is then shown.
};

/// Only those about memory, which cost little.
std::vector<Finding> memoryFindings(const Model& model);

Status checkRuleIds(const std::vector<std::string>& ids);

/// Its cost has a limit, apart from one pass over the blocks' totals and the PC samples.
Advice advise(const Model& model, const AdviceOptions& options = {});

/// One finding, with what it is about made faster.
struct WhatIf {
    double savingNs = 0;
    double runNs = 0;
    double stepNs = 0;        ///< 0 without a loop.
    double runSpeedUp = 1;    ///< Of the whole run.
    double steadySpeedUp = 1; ///< Of its steady part.
    bool isCapped = false;    ///< Something else has become the limit.
};

/// If what the finding is about ran `speedUp` times as fast.
WhatIf whatIf(const Advice& advice, const Finding& finding, double speedUp);

/// The speed-up that the finding's own estimate stands for; infinite if the fix removes the cost altogether.
double expectedSpeedUp(const Finding& finding);

/// "about 1.2 ms, 48% of each step (40 to 53%)", or "not known from this run".
std::string describeSaving(const Advice& advice, const Finding& finding);

/// "40 to 53%", of a step.
std::string describeRange(const Finding& finding);

/// The saving in the whole run, the kernels' own gain, and what the finding rests on.
std::string describeBasis(const Finding& finding);

/// How the saving changes with the other findings; empty if it does not.
std::string describeOverlap(const Finding& finding);

/// Of a run without steps: its GPU work, its start-up and the profiler's own cost.
std::string describeRun(const Advice& advice);

} // namespace wg
