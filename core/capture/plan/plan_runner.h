#pragma once

#include "core/capture/plan/capture_plan.h"
#include "core/capture/plan/capture_switch.h"
#include "core/capture/plan/stack_collector.h"

namespace wg {

/// Carries out the capture plan. It switches stacks at once, from the timer, and asks for PC sampling to be switched.
class PlanRunner {
public:
    /// `stacks` is null if the plan does not switch them.
    PlanRunner(CollectContext& context, CaptureSwitch& captureSwitch, StackCollector* stacks);

    /// Call it after each flush of the trace, from one thread.
    void poll();

    /// Call it whenever the capture begins or ends, from any thread.
    void followCapture();

private:
    void askForSamples(TimeNs now);

    CollectContext& m_context;
    CaptureSwitch& m_switch;
    StackCollector* const m_stacks;
    CapturePlan m_plan;
    TimeNs m_polledNs = steadyClockNs();
    TimeNs m_capturedNs = m_polledNs; ///< The last poll during the capture.
    TimeNs m_keptNs = 0;              ///< The last one outside a pause and inside the time window.
    bool m_isLight = false;
    std::atomic<bool> m_wantsStacks = true;
};

} // namespace wg
