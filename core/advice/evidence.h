#pragma once

#include "core/advice/host_work.h"
#include "core/advice/rule.h"
#include "core/advice/step_launches.h"
#include "core/analysis/kernels/kernel_table.h"
#include "core/analysis/time/summary.h"
#include "core/model/hardware.h"
#include "core/model/model.h"

namespace wg {

/// What the rules about the whole run share. They judge the busiest GPU, since the run can gain no more than it does.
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

    /// The commonest stack of the chosen calls in `detailed`; none if they have none.
    StackId stackOf(const CallFilter& isChosen) const;

    /// Points a finding at the code of an activity of the host, and adds a sentence that names it.
    void placeAtActivity(Finding& finding, Activity activity) const;

    /// The host's time in an activity, in the steady steps.
    double timeOf(Activity activity) const;

    /// By how much the steady steps are shorter after a change.
    double savedBy(const Edit& edit) const { return steadyNs - graph.lengthNs(edit); }

    const Model& model;
    const Run& run;
    Summary summary;
    DeviceId device;
    const Steps& steps;
    const SteadyGraph& graph;
    double steadyNs = 0; ///< Its length.
    double busyNs = 0;
    Language language = Cuda; ///< Of the host's code.
    std::vector<KernelRow> kernels;

    /// A few steps whose calls have stacks, if any do. Their times serve only for proportions.
    Graph detailed;
    StepLaunches launches; ///< Those of `detailed`.
    HostWork hostWork;
};

/// Of the host's code.
Language languageOf(const Run& run);

/// Sets the file and line to the user's innermost frame, if the stack has one.
void placeAtStack(const Run& run, StackId stack, Finding& finding);

/// Whether a frame of the stack has `part` in its file or its function.
bool isUnder(const Run& run, StackId stack, std::string_view part);

/// A transfer between the host and a GPU.
bool crossesBus(const EventType& type);

/// The kind of memory at the host's end of such a transfer.
MemoryKind hostMemory(const EventType& type);

/// Whether the user can change only how a kernel is called: it is a library's, PyTorch's or XLA's.
bool isLibrary(const Run& run, KernelId kernel);

/// A kernel takes about this long to start and to drain, whatever it does.
constexpr double fixedKernelNs = 2500;

/// In a shorter copy the fixed costs outweigh the bytes.
constexpr float smallCopyBytes = 128 * 1024;

/// A small copy that could go in one with those before it: any upload, or any other that follows its like. A
/// framework's download is not one: it reads a value that the program waits for.
bool isBatchable(const Evidence& evidence, const Graph& graph, std::int32_t work);

} // namespace wg
