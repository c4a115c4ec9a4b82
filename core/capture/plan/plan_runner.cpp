#include "core/capture/plan/plan_runner.h"

#include "core/capture/cupti/launch_calls.h"

namespace wg {
namespace {

/// After a longer pause the user wants to see the program as it is now, so the plan begins again.
constexpr DurationNs longPauseNs = 2 * second;

/// For how long the program gets to wait for the GPU by itself.
constexpr DurationNs patienceForProgramNs = 200 * millisecond;

/// A full queue of 1 ms kernels takes a second.
constexpr DurationNs patienceForGpuNs = 1200 * millisecond;

/// After a wait in vain. The GPU's work may never end, or may be waiting for the launch that we held up.
constexpr DurationNs restNs = 600 * second;

} // namespace

PlanRunner::PlanRunner(CollectContext& context, CaptureSwitch& captureSwitch, StackCollector* stacks,
                       const PcSampler* sampler)
    : m_context(context), m_switch(captureSwitch), m_stacks(stacks), m_sampler(sampler)
{
    if (!sampler)
        return;
    m_waits.add(afterWait(context.subscription, [this](CUcontext) {
        if (m_waits.set(false)) // A try costs a flush, so there is one for each poll.
            m_switch.switchIfIdle();
    }));
    m_launches.add(beforeWork(context.subscription, [this](const LaunchedWork&) { switchInLaunch(); }));
}

void PlanRunner::poll()
{
    const TimeNs now = steadyClockNs();
    const CapturePlan::Progress progress{m_context.usage.take(), now - std::exchange(m_polledNs, now),
                                         m_stacks ? m_stacks->takeCostNs() : 0};
    if (m_context.capturing)
        m_capturedNs = now;
    if (now - m_capturedNs > longPauseNs)
        m_plan = {};
    else
        m_plan.update(progress);
    m_wantsStacks = m_plan.wants(CapturePlan::Part::Stacks);
    followCapture();
    if (m_sampler)
        askForSamples(now);
}

void PlanRunner::followCapture()
{
    if (m_stacks)
        m_stacks->setOn(m_wantsStacks && m_context.capturing);
}

void PlanRunner::askForSamples(TimeNs now)
{
    // A short pause is not worth two switches.
    if (m_switch.keepsRecords())
        m_keptNs = now;
    const bool wanted = m_plan.wants(CapturePlan::Part::Samples) && m_keptNs != 0 && now - m_keptNs < longPauseNs / 2;
    const bool isDue = !m_sampler->isRefused() && m_switch.wantSamples(wanted);
    m_waits.set(isDue);
    if (!isDue)
        m_dueSinceNs = now;
    m_launches.set(isDue && now - m_dueSinceNs >= patienceForProgramNs && now >= m_restUntilNs);
}

void PlanRunner::switchInLaunch()
{
    if (m_context.launchGate.isCapturingStream() || !m_launches.set(false))
        return;
    m_restUntilNs = steadyClockNs() + restNs; // Also keeps other threads from waiting meanwhile.
    if (m_switch.switchWhenIdle(patienceForGpuNs) || m_context.launchGate.isCapturingStream())
        m_restUntilNs = 0;
}

} // namespace wg
