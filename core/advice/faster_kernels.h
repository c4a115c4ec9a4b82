#pragma once

#include "core/advice/evidence.h"

// Proposals whose fix makes kernels faster, or fewer.

namespace wg {

/// The shares of a kernel's time, and of its launches, that a fix leaves.
struct Remainder {
    double time = 1;
    double launches = 1;
    double floor = 0; ///< Of its time: what stays even after the kernel's other fixes too.
};

/// Gives a proposal its edits. `left` is what the fix is expected to leave; with `needsIdleSms`, of the time in which
/// nothing else runs.
void speedUpKernels(const Evidence& evidence, const std::map<KernelId, Remainder>& left, bool needsIdleSms,
                    Proposal& proposal);

/// The same where `left` is a bound, which fixes come more or less near to.
void speedUpKernelsToBound(const Evidence& evidence, const std::map<KernelId, Remainder>& left, bool needsIdleSms,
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
