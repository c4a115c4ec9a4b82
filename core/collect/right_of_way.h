#pragma once

#include "core/base/time.h"
#include "core/collect/subscription.h"

#include <atomic>

namespace wg {

/// Lets a starved flush of the trace through.
///
/// A launch that waits for room in a full queue holds a lock of CUPTI's, and with PC sampling on, the next launch takes
/// it again before a flush can: for seconds. Once that has been seen, launches step aside for a flush that has waited
/// long. With the queue full, the GPU loses nothing by it.
class RightOfWay {
public:
    explicit RightOfWay(Subscription& subscription);

    void flushBegins() { m_flushingSinceNs = steadyClockNs(); }
    void flushEnds() { m_flushingSinceNs = 0; }

    /// Call it from a timer, on another thread than the flush's.
    void watch();

private:
    bool isStarved() const;
    void stepAside();

    Subscription& m_subscription;
    std::vector<CUpti_CallbackId> m_calls;
    std::atomic<TimeNs> m_flushingSinceNs = 0;
    bool m_awake = false;
};

} // namespace wg
