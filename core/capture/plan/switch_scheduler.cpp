#include "core/capture/plan/switch_scheduler.h"

#include "core/capture/cupti/launch_calls.h"

namespace wg {
namespace {

/// For how long the program gets to wait for the GPU by itself.
constexpr DurationNs patienceForProgramNs = 200 * millisecond;

/// A full queue of 1 ms kernels takes a second.
constexpr DurationNs patienceForGpuNs = 1200 * millisecond;

/// After a wait in vain. The GPU's work may never end, or may be waiting for the launch that we held up.
constexpr DurationNs betweenFailedWaitsNs = 600 * second;

} // namespace

SwitchScheduler::SwitchScheduler(CollectContext& context, CaptureSwitch& captureSwitch)
    : m_context(context), m_switch(captureSwitch)
{
    m_waits.add(afterWait(context.subscription, [this](CUcontext) {
        if (m_waits.set(false)) // A try costs a flush, so there is one for each poll.
            m_switch.switchIfIdle();
    }));
    m_launches.own(beforeSubmission(context.subscription, [this] { switchInLaunch(); }));
}

void SwitchScheduler::poll()
{
    const TimeNs now = steadyClockNs();
    const CaptureSwitch::Due due = m_switch.due();
    m_waits.set(due != CaptureSwitch::Due::No);
    if (due == CaptureSwitch::Due::No)
        m_dueSinceNs = now;
    m_launches.set(due == CaptureSwitch::Due::Now ||
                   (now - m_dueSinceNs >= patienceForProgramNs && now >= m_noWaitsUntilNs));
}

void SwitchScheduler::switchInLaunch()
{
    // The program may never wait again, so a capture that is only assumed must not keep the trace off.
    if ((m_context.launchGate.isCapturingStream() && !m_context.launchGate.assumesStreamCapture()) ||
        !m_launches.set(false))
        return;
    const TimeNs now = steadyClockNs();
    // This also keeps other threads from waiting meanwhile.
    const TimeNs earlierNs = m_noWaitsUntilNs.exchange(now + betweenFailedWaitsNs);
    if (m_switch.switchWhenIdle(now >= earlierNs ? patienceForGpuNs : 0) || m_context.launchGate.isCapturingStream())
        m_noWaitsUntilNs = 0;
}

} // namespace wg
