#include "core/base/time.h"

#include <atomic>
#include <cstdlib>
#include <ctime>

namespace wg {
namespace {

TimeNs readClock(clockid_t clock)
{
    timespec now{};
    clock_gettime(clock, &now);
    return now.tv_sec * second + now.tv_nsec;
}

/// Less than this is taken for a delay between the readings of two clocks.
constexpr DurationNs smallestStepNs = 20 * millisecond;

/// Operators and tensors read the clock thousands of times a step, so it looks for a step only this often.
constexpr DurationNs checkIntervalNs = millisecond;

// No lock, since signal handlers and forked children read the clock too.
std::atomic<DurationNs> anchorNs = systemClockOffsetNs();
std::atomic<DurationNs> stepsNs = 0;
std::atomic<DurationNs> stepsBeforeLastNs = 0;
std::atomic<TimeNs> lastStepSeenNs = 0;
std::atomic<TimeNs> lastCheckedNs = 0;

} // namespace

TimeNs systemClockNs()
{
    return readClock(CLOCK_REALTIME);
}

DurationNs systemClockOffsetNs()
{
    DurationNs offsetNs = 0;
    DurationNs tightestNs = INT64_MAX;
    for (int attempt = 0; attempt < 3; ++attempt) {
        const TimeNs before = steadyClockNs();
        const TimeNs system = systemClockNs();
        if (const DurationNs tookNs = steadyClockNs() - before; tookNs < tightestNs) {
            offsetNs = system - (before + tookNs / 2);
            tightestNs = tookNs;
        }
    }
    return offsetNs;
}

void anchorWallClock(DurationNs offsetNs)
{
    anchorNs = offsetNs;
    stepsNs = stepsBeforeLastNs = lastStepSeenNs = lastCheckedNs = 0;
}

TimeNs wallClockNs()
{
    const TimeNs system = systemClockNs();
    const DurationNs knownNs = stepsNs;
    const TimeNs now = system - knownNs;
    if (std::abs(now - lastCheckedNs) < checkIntervalNs)
        return now;
    if (std::abs(now - steadyClockNs() - anchorNs) < smallestStepNs) {
        lastCheckedNs = now;
        return now;
    }
    if (const DurationNs measuredNs = systemClockOffsetNs() - anchorNs;
        std::abs(measuredNs - knownNs) >= smallestStepNs) {
        stepsBeforeLastNs = knownNs;
        lastStepSeenNs = systemClockNs() - measuredNs;
        stepsNs = measuredNs;
    }
    return systemClockNs() - stepsNs;
}

DurationNs clockStepsNs()
{
    return stepsNs;
}

TimeNs fromSystemClock(TimeNs reading)
{
    const TimeNs ifAfter = reading - stepsNs;
    const TimeNs ifBefore = reading - stepsBeforeLastNs;
    // After a step back both may be possible for a while, but no reading lies in the future.
    if (ifBefore == ifAfter || ifBefore > lastStepSeenNs)
        return ifAfter;
    return ifAfter < ifBefore || ifAfter > wallClockNs() ? ifBefore : ifAfter;
}

TimeNs steadyClockNs()
{
    return readClock(CLOCK_MONOTONIC);
}

} // namespace wg
