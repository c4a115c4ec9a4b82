#pragma once

#include "core/store/run.h"

namespace wg {

/// PM sampling's tracks, averaged for each kernel without any replay.
///
/// A sample is of the whole GPU, so it counts for a kernel only if that kernel ran for nearly all of it and nothing
/// else did. A kernel that is shorter than the interval has an average only where its launches follow one another.
struct KernelThroughput {
    std::vector<std::string_view> tracks;
    std::map<KernelId, std::vector<double>> averages; ///< One for each track; NaN where its GPU lacks the track.
};

/// Of a long run it reads evenly spaced samples, so its cost has a limit.
KernelThroughput kernelThroughput(const Run& run, TimeRange range = TimeRange::all());

/// The time-weighted mean of a track over the part of `range` that it covers; nothing if that is none.
std::optional<double> trackMean(const Track& track, TimeRange range);

} // namespace wg
