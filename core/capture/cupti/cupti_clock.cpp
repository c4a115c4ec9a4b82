#include "core/capture/cupti/cupti_clock.h"

#include <cmath>
#include <thread>

namespace wg {
namespace {

struct Reading {
    std::uint64_t ticks = 0;
    TimeNs timeNs = 0;
};

/// The tightest of a few tries, since any one may be interrupted.
Reading readBoth(const Cupti& cupti)
{
    Reading best;
    DurationNs tightestNs = INT64_MAX;
    for (int attempt = 0; attempt < 5; ++attempt) {
        std::uint64_t ticks = 0;
        const TimeNs before = wallClockNs();
        cupti.cuptiGetTimestamp(&ticks);
        if (const DurationNs tookNs = wallClockNs() - before; tookNs < tightestNs) {
            best = {ticks, before + tookNs / 2};
            tightestNs = tookNs;
        }
    }
    return best;
}

} // namespace

void CuptiClock::align(const Cupti& cupti)
{
    Reading now = readBoth(cupti);
    if (now.ticks == 0 || std::abs(systemClockNs() - static_cast<TimeNs>(now.ticks)) < 60 * second) {
        *this = {};
        return;
    }
    if (m_anchorTicks == 0) {
        m_anchorTicks = now.ticks;
        m_anchorNs = now.timeNs;
        std::this_thread::sleep_for(std::chrono::milliseconds(20));
        now = readBoth(cupti);
    }
    // Each later call measures over a longer stretch, so the rate only gets better.
    const double rate = static_cast<double>(now.timeNs - m_anchorNs) / static_cast<double>(now.ticks - m_anchorTicks);
    m_nsPerTick = std::isfinite(rate) && std::abs(rate - 1) > 1e-4 ? rate : 1;
}

} // namespace wg
