#pragma once

#include "core/analysis/hotspots/sample_profile.h"

// Samples as time. A kernel's time is measured by the trace; its samples only say how that time divides.

namespace wg {

/// With fewer samples than this, a share of a function can be off by more than five points.
constexpr std::uint64_t enoughSamples = 400;

/// A kernel's code with all its launch shapes, or a device function. It need not have samples.
struct HotFunction {
    Function names;
    FunctionProfile profile; ///< Its `function` is none if it has no samples.
    std::uint64_t launches = 0;
    double timeNs = 0; ///< Without the device functions that were sampled apart. 0 if no launch was traced.
    double share = 0;  ///< Of the time of all kernels.

    std::shared_ptr<const CountedFunction> counts; ///< Null if its instructions were not counted.

    std::uint64_t samples() const { return profile.stalls.samples; }
    bool isSameCode(const Function& other) const { return names.symbol == other.symbol && names.cubin == other.cubin; }
};

/// What some of a function's samples stand for.
struct Estimate {
    std::uint64_t samples = 0;
    double ofFunction = 0;        ///< The share of the function's samples.
    double margin = 0;            ///< How far the true share may lie from that, at 95% confidence.
    std::optional<double> timeNs; ///< Nothing if the function's time is not known.
    std::optional<double> ofRun;  ///< The share of the time of all kernels.
};

Estimate estimate(const HotFunction& function, std::uint64_t samples);

struct Hotspots {
    std::vector<HotFunction> functions; ///< Most time first.
    std::uint64_t samples = 0;
    std::uint64_t dropped = 0;
    std::uint32_t periodLog2 = 0;
    TimeRange asked;
    TimeRange covered; ///< What the figures are of: `asked`, widened to whole drain intervals.
};

Hotspots hotspots(const Run& run, TimeRange range = TimeRange::all());

/// The functions with a kernel whose id is `pattern`; failing that those named so; failing that those whose name
/// holds it.
std::vector<const HotFunction*> functionsMatching(const Run& run, const Hotspots& hotspots, std::string_view pattern);

} // namespace wg
