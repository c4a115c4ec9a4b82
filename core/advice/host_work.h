#pragma once

#include "core/model/model.h"

#include <set>
#include <unordered_map>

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

    /// Whether it was seen in several steps, or in all the few long stretches that were looked at. Otherwise it may
    /// have happened once.
    bool recurs(Activity activity) const;

    /// Its longest stretch.
    std::optional<TimeRange> longest(Activity activity) const { return m_longest.at(index(activity)); }

private:
    using Shares = std::array<double, activityCount>;

    static std::size_t index(Activity activity) { return static_cast<std::size_t>(activity); }
    static std::size_t classOf(float beforeNs) { return beforeNs > longestFrameworkNs ? 1 : 0; }

    Shares explain(const Graph::Call& call, TimeRange range);

    const Run& m_run;
    const Steps& m_steps;
    const bool m_hasFramework;
    const double m_steadyLongCount;
    std::array<Shares, 2> m_shares{};
    std::array<std::map<StackId, DurationNs>, activityCount> m_stacks;
    std::array<std::optional<TimeRange>, activityCount> m_longest;
    std::array<std::set<std::size_t>, activityCount> m_seenIn; ///< The steps in which it had most of a stretch.
    std::set<Activity> m_ofLongStretches;
    std::unordered_map<TimeNs, float> m_uneditedNs; ///< The time before each call that has a stretch, by its start.
};

} // namespace wg
