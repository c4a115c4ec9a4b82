#pragma once

#include "core/base/time.h"
#include "core/capture/cupti/subscription.h"

#include <atomic>
#include <thread>

namespace wg {

/// Has the program's launches give way to our own calls into CUPTI. It costs a launch nothing until it is needed.
///
/// A launch that waits for room in a full queue holds a lock of CUPTI's, and with PC sampling on, the next launch takes
/// it again before a flush can: for seconds. Once that has been seen, launches step aside for a flush that has waited
/// long. With the queue full, the GPU loses nothing by it.
class LaunchGate {
public:
    explicit LaunchGate(Subscription& subscription);

    void flushBegins() { m_flushingSinceNs = steadyClockNs(); }
    void flushEnds() { m_flushingSinceNs = 0; }

    /// Call it from a timer, on another thread than the flush's.
    void watch(bool isSampling);

    /// Keeps other threads from giving the GPU new work while `change` runs, for a few seconds at most. It does
    /// nothing, and returns false, during a stream capture, which any wait for the GPU would spoil.
    bool holdFor(const std::function<void()>& change);

    /// A capture may have begun while there were no callbacks. It is assumed until one ends, or the program waits,
    /// which is not allowed in one.
    void assumeStreamCapture() { m_afterWaits.set(true); }
    bool assumesStreamCapture() const { return m_afterWaits.isOn(); }

    bool isCapturingStream() const { return m_streamCaptures > 0 || assumesStreamCapture(); }
    bool hasCapturedStream() const { return m_hasCapturedStream; }

private:
    bool isStarved() const;
    void stepAside();

    CallbackSwitch m_whileStarved; ///< Once on, it stays on for as long as sampling does.
    CallbackSwitch m_whileHeld;
    CallbackSwitch m_afterWaits;
    std::atomic<TimeNs> m_flushingSinceNs = 0;
    std::atomic<int> m_streamCaptures = 0;
    std::atomic<bool> m_hasCapturedStream = false;
    std::atomic<TimeNs> m_heldUntilNs = 0;
    std::atomic<int> m_holders = 0;
};

} // namespace wg
