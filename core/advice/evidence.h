#pragma once

#include "core/advice/finding.h"
#include "core/analysis/time/summary.h"
#include "core/model/hardware.h"
#include "core/model/model.h"

namespace wg {

/// What the rules about the host share. They judge the busiest GPU, since the run can gain no more than it does.
struct Evidence {
    using CallFilter = std::function<bool(const Graph&, const Graph::Call&)>;

    /// The run has GPU work.
    Evidence(const Model& of, Summary itsSummary);

    /// "120 launches a step", or without a loop "1,200 launches".
    std::string often(double count, std::string_view singular, std::string_view plural = {}) const;

    /// A bar for a part of the steady time.
    EvidenceBar bar(std::string label, double timeNs, bool highlighted = false) const;

    /// Points a finding at a few of the commonest of the chosen calls, and with stacks at the line that makes them.
    void placeAtCall(Finding& finding, const CallFilter& isChosen) const;

    /// The commonest stack of the chosen calls of this name in the detailed steps.
    StackId carriedStack(StringId call, const CallFilter& isChosen) const;

    const Model& model;
    const Run& run;
    Summary summary;
    DeviceId device;
    const Steps& steps;
    const SteadyGraph& graph;
    double steadyNs = 0; ///< Its length.
    double busyNs = 0;
    bool isPyTorch = false;
};

/// A finding whose saving is still to be worked out.
struct Proposal {
    Finding finding;
    Edit edit;             ///< What the fix does; null if the evidence gives no estimate.
    Edit upperBound;       ///< What it would do at an infinite speed-up; null if that is `edit`.
    double affectedNs = 0; ///< In the whole run; 0 if that is the saving itself.
    double scale = 0;      ///< From a saving in the graph to one in the whole run; 0 goes by the number of steps.
    double unseenNs = 0;   ///< The saving is at least this, from what the graph leaves out.
};

/// Sets the file and line to the user's innermost frame, if the stack has one.
void placeAtStack(const Run& run, StackId stack, Finding& finding);

/// A transfer between the host and a GPU.
bool crossesBus(const EventType& type);

/// The kind of memory at the host's end of such a transfer.
MemoryKind hostMemory(const EventType& type);

/// In a shorter copy the fixed costs outweigh the bytes.
constexpr float smallCopyBytes = 128 * 1024;

/// A small copy that could go in one with those before it: any upload, or any other that follows its like.
bool isBatchable(const Run& run, const Graph& graph, std::int32_t work);

} // namespace wg
