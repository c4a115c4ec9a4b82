#pragma once

#include "core/format/names/track_names.h"
#include "core/store/run.h"

namespace wg {

/// What the `cpu` collector counted for one thread.
struct CpuThread : WatchedThread {
    /// In the order of track::ofThread. The first is in nanoseconds. Nothing for what the machine does not count.
    std::array<std::optional<std::int64_t>, track::ofThread.size()> totals;
    std::vector<std::uint32_t> tracks; ///< Indexes into the run's.
};

/// The most time first. Built once for a snapshot.
const std::vector<CpuThread>& cpuThreads(const Run& run);

} // namespace wg
