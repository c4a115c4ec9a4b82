#pragma once

#include "core/base/time.h"
#include "core/capture/cupti/cupti_api.h"

namespace wg {

/// Puts CUPTI's timestamps on wallClockNs(). They are usually on the system's clock. Under WSL they count from boot,
/// and once torch.profiler has run in a process they stay in the CPU's ticks.
class CuptiClock {
public:
    /// Takes a few milliseconds the first time that it meets another clock.
    void align(const Cupti& cupti);

    TimeNs timeOf(std::uint64_t timestamp) const
    {
        return m_anchorTicks == 0 ? fromSystemClock(static_cast<TimeNs>(timestamp))
                                  : m_anchorNs + lengthOf(m_anchorTicks, timestamp);
    }

    DurationNs lengthOf(std::uint64_t start, std::uint64_t end) const
    {
        if (m_anchorTicks == 0)
            return timeOf(end) - timeOf(start);
        const auto ticks = static_cast<std::int64_t>(end - start);
        return m_nsPerTick == 1 ? ticks : static_cast<DurationNs>(static_cast<double>(ticks) * m_nsPerTick);
    }

private:
    std::uint64_t m_anchorTicks = 0;
    TimeNs m_anchorNs = 0;
    double m_nsPerTick = 1;
};

} // namespace wg
