#pragma once

#include "core/advice/finding.h"
#include "core/analysis/idle_breakdown.h"
#include "core/analysis/sample_profile.h"
#include "core/analysis/summary.h"

// The rules, one a file, and what they work from. docs/advice.md gives each one's model.

namespace wg {

/// What tracing adds to a launch on the host, which shows as idle time where the GPU keeps up with the host.
constexpr double tracingCostPerLaunchNs = 2000;

/// The analyses that the rules share.
struct Evidence {
    explicit Evidence(const Run& of);

    /// The part of a saving in kernel time on this GPU that would shorten the run. It is less than all where kernels
    /// overlap, and where the GPU already waits for the host between launches.
    double criticalShare(DeviceId device) const;

    const Run& run;
    Summary summary;
    KernelTable kernels;
    SampleProfile samples;
    std::map<DeviceId, IdleBreakdown> idle;
    bool isPyTorch = false;
};

/// Whether a kernel comes from a library, so that its user can change only how it is called.
bool isLibraryKernel(const Run& run, KernelId kernel);

void findGpuIdle(const Evidence& evidence, std::vector<Finding>& findings);
void findSmallGrids(const Evidence& evidence, std::vector<Finding>& findings);
void findPageableCopies(const Evidence& evidence, std::vector<Finding>& findings);
void findMemoryLatency(const Evidence& evidence, std::vector<Finding>& findings);

} // namespace wg
