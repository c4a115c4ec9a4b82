#pragma once

#include "core/capture/plan/capture_switch.h"

namespace wg {

/// Finds the moment for a switch that the timer has asked for. CUPTI can be switched only on a thread of the program
/// while the GPU is idle: at the end of one of the program's own waits, or else in a launch, after a wait of ours that
/// has a limit.
class SwitchScheduler {
public:
    /// Make it before the subscription starts.
    SwitchScheduler(CollectContext& context, CaptureSwitch& captureSwitch);

    /// Call it from the timer, after all that may ask for a switch.
    void poll();

private:
    void switchInLaunch();

    CollectContext& m_context;
    CaptureSwitch& m_switch;
    TimeNs m_dueSinceNs = steadyClockNs();
    std::atomic<TimeNs> m_noWaitsUntilNs = 0;
    CallbackSwitch m_waits{m_context.subscription};
    CallbackSwitch m_launches{m_context.subscription};
};

} // namespace wg
