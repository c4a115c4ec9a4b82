#pragma once

#include "core/base/time.h"
#include "core/format/chunk.h"

#include <string>
#include <vector>

// Values over time (telemetry, PM sampling) and values for one launch (counters).

namespace wg {

/// A quantity of one GPU or one thread over time. A definition. core/format/names/track_names.h lists the names.
struct TrackRecord {
    static constexpr ChunkType type = ChunkType::Tracks;
    std::string name;
    std::uint32_t device = 0;

    // A thread's track has these in place of a device. Its process need not be a source.
    std::uint32_t pid = 0;
    std::uint32_t thread = 0;
    std::string processName;
    std::string threadName;

    static void columns(auto& c)
    {
        using R = TrackRecord;
        c.plain(&R::name, &R::device, &R::pid, &R::thread, &R::processName, &R::threadName);
    }
};

/// The value of a track from `timeNs` until its next point. A track's points come in time order.
struct TrackPointRecord {
    static constexpr ChunkType type = ChunkType::TrackPoints;
    TimeNs timeNs = 0;
    std::uint32_t track = 0;
    float value = 0;

    static void columns(auto& c)
    {
        c.delta(&TrackPointRecord::timeNs);
        c.plain(&TrackPointRecord::track, &TrackPointRecord::value);
    }
};

/// A hardware metric, by its name in NVIDIA's scheme. A definition.
struct MetricRecord {
    static constexpr ChunkType type = ChunkType::Metrics;
    std::string name;
    std::string unit;
    std::string description;

    static void columns(auto& c) { c.plain(&MetricRecord::name, &MetricRecord::unit, &MetricRecord::description); }
};

/// The counters of one launch: a replayed one, or the same launch in several steps of a loop, with one pass in each.
struct MeasurementRecord {
    static constexpr ChunkType type = ChunkType::Measurements;
    TimeNs timeNs = 0;
    std::uint32_t shape = 0;
    std::uint32_t device = 0;
    std::uint64_t launch = 0; ///< How many launches of this kernel and shape came before it.
    std::uint32_t passes = 0;
    std::vector<std::uint32_t> metrics;
    std::vector<double> values; ///< One for each of `metrics`; NaN where the hardware gave none.
    std::uint32_t steps = 0;    ///< The passes that were taken in a loop, which may have ended early. 0 for a replay.
    std::vector<DurationNs> stepDurationsNs; ///< The launch's time in each of those that ran unpatched code.

    static void columns(auto& c)
    {
        using R = MeasurementRecord;
        c.plain(&R::timeNs, &R::shape, &R::device, &R::launch, &R::passes, &R::metrics, &R::values, &R::steps,
                &R::stepDurationsNs);
    }
};

/// Why launches of a kernel were not measured.
struct UnmeasuredRecord {
    static constexpr ChunkType type = ChunkType::Unmeasured;
    std::uint32_t name = 0; ///< A string: the kernel's symbol.
    std::string reason;

    static void columns(auto& c) { c.plain(&UnmeasuredRecord::name, &UnmeasuredRecord::reason); }
};

} // namespace wg
