#pragma once

#include "core/model/model.h"

// What the host does in the long stretches between its CUDA calls.
//
// Light steps have no host samples. Their stretches are divided among the activities as those of the detailed steps
// were, in two classes of length: a rare long one has another cause than the many shorter ones.

namespace wg {

enum class Activity : std::uint8_t {
    Other,    ///< The program's own code, or not known.
    Dispatch, ///< A framework on its way to the next launch.
    Loader,   ///< A DataLoader without workers.
    LoaderWorkers,
    Saving,
    Tracebacks, ///< PyTorch's anomaly detection takes one for each operator.
    TorchCompile,
    TritonCompile,
    XlaCompile,
    OtherCompile,
    LibraryPlans, ///< cuDNN builds a kernel or a plan for a shape that it has not seen.
};
constexpr std::size_t activityCount = 11;

/// Host time between two calls that is longer than this is not a framework's dispatch, even on a slow host.
constexpr float longestFrameworkNs = 2e6;

class HostWork {
public:
    HostWork(const Model& model, const Graph& detailed, bool hasFramework);

    /// The part of the time before a call that goes to an activity.
    float timeBefore(const Graph::Call& call, Activity activity) const;

    /// Takes that time out of a graph. It must not outlive this.
    Edit without(Activity activity) const;

    /// Where it was seen most; none without samples.
    StackId stackOf(Activity activity) const;

    /// Its longest stretch.
    std::optional<TimeRange> longest(Activity activity) const { return m_longest.at(index(activity)); }

private:
    using Shares = std::array<double, activityCount>;

    static std::size_t index(Activity activity) { return static_cast<std::size_t>(activity); }
    static std::size_t classOf(const Graph::Call& call) { return call.beforeNs > longestFrameworkNs ? 1 : 0; }

    Shares explain(const Graph::Call& call, TimeRange range);

    const Run& m_run;
    const bool m_hasFramework;
    std::array<Shares, 2> m_shares{};
    std::array<std::map<StackId, DurationNs>, activityCount> m_stacks;
    std::array<std::optional<TimeRange>, activityCount> m_longest;
};

} // namespace wg
