#pragma once

#include "core/advice/evidence.h"

// Proposals whose fix makes kernels faster, or fewer.

namespace wg {

/// The shares of a kernel's time, and of its launches, that a fix leaves.
struct Remainder {
    double time = 1;
    double launches = 1;
};

/// How much of a model's speed-up S a fix reaches: S to the power of these.
struct Reach {
    double least;
    double expected;
    double most;
};

/// A kernel's model is a bound: the busiest part of the GPU that the fix does not relieve. Between these, the
/// authors' own fixes lay in three cases of four.
constexpr Reach reachOfBound{0.6, 0.85, 1.15};

/// An operator's model is the usual rate of the library's kernel that replaces it.
constexpr Reach reachOfEstimate{0.7, 1, 1.25};

/// Gives a proposal its edits. With `needsIdleSms` only the time in which nothing else runs gets shorter.
void speedUpKernels(const Evidence& evidence, const std::map<KernelId, Remainder>& left, Reach reach, bool needsIdleSms,
                    Proposal& proposal);

/// A change to some of the launches in the detailed steps, which carries over to the same kernels in all steps.
class LaunchChanges {
public:
    explicit LaunchChanges(const Evidence& evidence) : m_evidence(evidence) {}

    /// Of so many of the site's launches, or by default all, the fix leaves `left`.
    void add(const LaunchSite& site, Remainder left, std::optional<double> count = std::nullopt);

    bool empty() const { return m_sites.empty(); }

    /// The share of all kernel time that the changed launches have.
    double share() const;

    /// The one that gains most.
    const LaunchSite& main() const;

    /// Adds the kernels, the user's line and bars for the time before and after.
    Proposal propose(Finding finding, FixChoice fix = {}) const;

private:
    struct Change {
        double timeNs = 0;
        double savedNs = 0;
        double savedLaunches = 0;
    };

    std::map<KernelId, Remainder> byKernel() const;

    const Evidence& m_evidence;
    std::map<const LaunchSite*, Change> m_sites;
};

/// The share of their peaks that a library's large products, and its streaming kernels, usually reach.
constexpr double productEfficiency = 0.7;
constexpr double streamingEfficiency = 0.85;

/// The time that work takes at those rates; nothing if the GPU's peak for the type is not known.
std::optional<double> usualTimeNs(const Evidence& evidence, const OperatorWork& work, std::optional<TensorType> type,
                                  double efficiency = productEfficiency);

} // namespace wg
