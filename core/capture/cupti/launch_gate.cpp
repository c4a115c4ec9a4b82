#include "core/capture/cupti/launch_gate.h"

#include "core/capture/cupti/launch_calls.h"

#include <memory>

namespace wg {
namespace {

constexpr DurationNs starvedAfterNs = 15 * millisecond;
constexpr DurationNs longestWaitNs = 3 * millisecond;
constexpr DurationNs betweenWaitsNs = 30 * millisecond;
constexpr DurationNs longestHoldNs = 3 * second;

thread_local bool holdingHere = false;

} // namespace

LaunchGate::LaunchGate(Subscription& subscription)
    : m_whileStarved(subscription), m_whileHeld(subscription), m_afterWaits(subscription)
{
    for (CallbackSwitch* reason : {&m_whileStarved, &m_whileHeld})
        reason->own(beforeSubmission(subscription, [this] { stepAside(); }));
    subscription.onDriverCall(beginCapturePrefix, [this](const CUpti_CallbackData& call) {
        if (call.callbackSite == CUPTI_API_ENTER) {
            stepAside();
        } else if (hasSucceeded(call)) {
            ++m_streamCaptures;
            m_hasCapturedStream = true;
        }
    });
    subscription.onDriverCall("cuStreamEndCapture", [this](const CUpti_CallbackData& call) {
        if (call.callbackSite != CUPTI_API_EXIT)
            return;
        if (m_streamCaptures > 0)
            --m_streamCaptures;
        m_afterWaits.set(false);
    });
    m_afterWaits.add(afterWait(subscription, [this](CUcontext) { m_afterWaits.set(false); }));
}

bool LaunchGate::isStarved() const
{
    const TimeNs sinceNs = m_flushingSinceNs;
    return sinceNs != 0 && steadyClockNs() - sinceNs > starvedAfterNs;
}

void LaunchGate::watch(bool isSampling)
{
    m_whileStarved.set(isSampling && (m_whileStarved.isOn() || isStarved()));
}

bool LaunchGate::holdFor(const std::function<void()>& change)
{
    if (isCapturingStream())
        return false;
    holdingHere = true;
    ++m_holders;
    const std::unique_ptr<LaunchGate, void (*)(LaunchGate*)> release(this, [](LaunchGate* self) {
        if (--self->m_holders == 0)
            self->m_whileHeld.set(false);
        if (self->m_holders > 0) // Also one that came just now.
            self->m_whileHeld.set(true);
        holdingHere = false;
    });
    m_heldUntilNs = steadyClockNs() + longestHoldNs;
    m_whileHeld.set(true);
    std::this_thread::sleep_for(std::chrono::milliseconds(10)); // For calls that have begun.
    if (isCapturingStream())
        return false;
    change();
    return true;
}

void LaunchGate::stepAside()
{
    while (m_holders > 0 && steadyClockNs() < m_heldUntilNs && !holdingHere)
        std::this_thread::sleep_for(std::chrono::milliseconds(1));

    // A flush may be slow for another reason, so the waits are short and far apart.
    thread_local TimeNs lastWaitNs = 0;
    if (!isStarved() || steadyClockNs() - lastWaitNs < betweenWaitsNs)
        return;
    lastWaitNs = steadyClockNs();
    while (isStarved() && steadyClockNs() - lastWaitNs < longestWaitNs)
        std::this_thread::sleep_for(std::chrono::microseconds(100));
}

} // namespace wg
