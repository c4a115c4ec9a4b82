#pragma once

#include "core/format/capture_settings.h"

#include <atomic>

namespace wg {

/// When to capture, by --delay, --duration, --every and the capture range. All that are given must agree. The duration
/// counts from the end of the delay, or with a capture range from the range's first start after it.
class CaptureWindow {
public:
    explicit CaptureWindow(const CaptureSettings& settings)
        : m_opensNs(settings.startNs + settings.delayNs), m_durationNs(settings.durationNs),
          m_everyNs(settings.everyNs), m_inRange(!settings.captureRange),
          m_firstOpenNs(settings.captureRange ? 0 : m_opensNs)
    {}

    void setInRange(bool inRange) { m_inRange = inRange; }
    bool isInRange() const { return m_inRange; }

    /// Whatever the range.
    bool isInTime(TimeNs now) const { return now >= m_opensNs && endedAt(now, INT64_MAX) > now; }

    bool isOpenAt(TimeNs now)
    {
        if (!m_inRange || now < m_opensNs)
            return false;
        if (m_firstOpenNs == 0)
            m_firstOpenNs = now;
        return isInTime(now);
    }

    /// Whatever the range. INT64_MAX if no window is to come.
    DurationNs timeUntilOpen(TimeNs now) const
    {
        if (now < m_opensNs || isInTime(now))
            return std::max<DurationNs>(m_opensNs - now, 0);
        return m_everyNs != 0 ? m_everyNs - (now - m_firstOpenNs) % m_everyNs : INT64_MAX;
    }

    /// When the latest duration ran out, or `otherwise` if it has not.
    TimeNs endedAt(TimeNs now, TimeNs otherwise) const
    {
        const DurationNs repeatedNs = m_everyNs != 0 ? (now - m_firstOpenNs) / m_everyNs * m_everyNs : 0;
        const TimeNs end = m_firstOpenNs + repeatedNs + m_durationNs;
        return m_firstOpenNs != 0 && m_durationNs != 0 && end <= now ? end : otherwise;
    }

private:
    const TimeNs m_opensNs;
    const DurationNs m_durationNs;
    const DurationNs m_everyNs;
    std::atomic<bool> m_inRange;
    std::atomic<TimeNs> m_firstOpenNs;
};

} // namespace wg
