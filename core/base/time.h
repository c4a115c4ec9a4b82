#pragma once

#include <cstdint>

namespace wg {

/// A point in time. Records count from the Unix epoch; a Run counts from its own start.
using TimeNs = std::int64_t;
using DurationNs = std::int64_t;

constexpr DurationNs microsecond = 1'000;
constexpr DurationNs millisecond = 1'000'000;
constexpr DurationNs second = 1'000'000'000;

/// The times from `begin` up to, but not including, `end`.
struct TimeRange {
    TimeNs begin = 0;
    TimeNs end = 0;

    /// Holds every time in a Run, and its length still fits a DurationNs.
    static constexpr TimeRange all() { return {-(INT64_MAX / 2), INT64_MAX / 2}; }

    constexpr DurationNs length() const { return end > begin ? end - begin : 0; }
    constexpr bool empty() const { return end <= begin; }
    constexpr bool contains(TimeNs time) const { return time >= begin && time < end; }
    constexpr bool contains(TimeRange other) const { return other.begin >= begin && other.end <= end; }
    constexpr bool overlaps(TimeRange other) const { return other.begin < end && begin < other.end; }
    constexpr TimeRange intersected(TimeRange other) const
    {
        return {begin > other.begin ? begin : other.begin, end < other.end ? end : other.end};
    }
    constexpr TimeRange united(TimeRange other) const
    {
        return {begin < other.begin ? begin : other.begin, end > other.end ? end : other.end};
    }
    constexpr bool operator==(const TimeRange&) const = default;
};

/// CLOCK_REALTIME, the clock of CUPTI's records. It can step, as when NTP sets it or the machine wakes from sleep.
TimeNs systemClockNs();

/// The clock that all processes of a run share: the system's, without the steps since anchorWallClock().
TimeNs wallClockNs();

/// The system's clock less the steady one. It changes only in a step.
DurationNs systemClockOffsetNs();

/// Call it when a run begins, with the offset at that time.
void anchorWallClock(DurationNs offsetNs);

/// The sum of the steps that wallClockNs() has met.
DurationNs clockStepsNs();

/// Converts a recent reading of the system's clock, from before or after its last step, to wallClockNs().
TimeNs fromSystemClock(TimeNs reading);

/// CLOCK_MONOTONIC, for timeouts.
TimeNs steadyClockNs();

} // namespace wg
