#pragma once

#include "core/capture/plan/capture_plan.h"
#include "core/capture/plan/capture_switch.h"
#include "core/capture/stacks/stack_collector.h"

namespace wg {

/// Carries out the capture plan. Stacks can be switched at any time, from the timer. PC sampling can be switched only
/// on a thread of the program while the GPU is idle: at the end of one of its own waits, or else in a launch, after a
/// wait of ours that has a limit. Between switches none of its callbacks is on.
class PlanRunner {
public:
    /// Make it before the subscription starts. A collector that the plan does not switch is null.
    PlanRunner(CollectContext& context, CaptureSwitch& captureSwitch, StackCollector* stacks, const PcSampler* sampler);

    /// Call it after each flush of the trace, from one thread.
    void poll();

    /// Call it whenever the capture begins or ends, from any thread.
    void followCapture();

private:
    void askForSamples(TimeNs now);
    void switchInLaunch();

    CollectContext& m_context;
    CaptureSwitch& m_switch;
    StackCollector* const m_stacks;
    const PcSampler* const m_sampler;
    CapturePlan m_plan;
    TimeNs m_polledNs = steadyClockNs();
    TimeNs m_capturedNs = m_polledNs; ///< The last poll during the capture.
    TimeNs m_keptNs = 0;              ///< The last one outside a pause and inside the time window.
    TimeNs m_dueSinceNs = m_polledNs;
    std::atomic<TimeNs> m_restUntilNs = 0;
    std::atomic<bool> m_wantsStacks = true;
    CallbackSwitch m_waits{m_context.subscription};
    CallbackSwitch m_launches{m_context.subscription};
};

} // namespace wg
