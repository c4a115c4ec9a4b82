#include "core/base/time.h"

#include <ctime>

namespace wg {
namespace {

TimeNs readClock(clockid_t clock)
{
    timespec now{};
    clock_gettime(clock, &now);
    return now.tv_sec * second + now.tv_nsec;
}

} // namespace

TimeNs wallClockNs()
{
    return readClock(CLOCK_REALTIME);
}

TimeNs steadyClockNs()
{
    return readClock(CLOCK_MONOTONIC);
}

} // namespace wg
