#include "core/capture/plan/plan_runner.h"

namespace wg {
namespace {

/// After a longer pause the user wants to see the program as it is now, so the plan begins again.
constexpr DurationNs longPauseNs = 2 * second;

} // namespace

PlanRunner::PlanRunner(CollectContext& context, CaptureSwitch& captureSwitch, StackCollector* stacks)
    : m_context(context), m_switch(captureSwitch), m_stacks(stacks)
{}

void PlanRunner::poll()
{
    const TimeNs now = steadyClockNs();
    const CapturePlan::Progress progress{m_context.usage.take(), now - std::exchange(m_polledNs, now),
                                         m_stacks ? m_stacks->takeCostNs() : 0, m_stacks && m_stacks->awaitsRepeat()};
    if (m_context.capturing)
        m_capturedNs = now;
    if (now - m_capturedNs > longPauseNs)
        m_plan = {};
    else
        m_plan.update(progress);
    m_wantsStacks = m_plan.wants(CapturePlan::Part::Stacks);
    followCapture();
    if (m_context.settings.plansHotspots)
        askForSamples(now);
    if (const bool isLight = !m_wantsStacks && !m_switch.isSampling(); !std::exchange(m_isLight, isLight) && isLight)
        m_context.heapFiller.request();
}

void PlanRunner::followCapture()
{
    if (m_stacks)
        m_stacks->setPlanned(m_wantsStacks && m_context.capturing);
}

void PlanRunner::askForSamples(TimeNs now)
{
    // A short pause is not worth two switches.
    if (m_switch.keepsRecordsSoon())
        m_keptNs = now;
    m_switch.wantSamples(m_plan.wants(CapturePlan::Part::Samples) && m_keptNs != 0 && now - m_keptNs < longPauseNs / 2);
}

} // namespace wg
