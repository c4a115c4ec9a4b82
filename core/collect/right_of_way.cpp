#include "core/collect/right_of_way.h"

#include <thread>

namespace wg {
namespace {

constexpr DurationNs starvedAfterNs = 15 * millisecond;
constexpr DurationNs longestWaitNs = 3 * millisecond;
constexpr DurationNs betweenWaitsNs = 30 * millisecond;

} // namespace

RightOfWay::RightOfWay(Subscription& subscription) : m_subscription(subscription)
{
    const auto handler = [this](CUpti_CallbackId, const void* data) {
        if (static_cast<const CUpti_CallbackData*>(data)->callbackSite == CUPTI_API_ENTER)
            stepAside();
    };
    for (const auto& [id, name] : subscription.functions(CUPTI_CB_DOMAIN_DRIVER_API)) {
        if (name.starts_with("cuLaunchKernel") || name.starts_with("cuGraphLaunch")) {
            subscription.on(CUPTI_CB_DOMAIN_DRIVER_API, id, handler, true);
            m_calls.push_back(id);
        }
    }
}

bool RightOfWay::isStarved() const
{
    const TimeNs sinceNs = m_flushingSinceNs;
    return sinceNs != 0 && steadyClockNs() - sinceNs > starvedAfterNs;
}

void RightOfWay::watch()
{
    if (m_awake || !isStarved())
        return;
    m_awake = true;
    for (const CUpti_CallbackId id : m_calls)
        m_subscription.wake(CUPTI_CB_DOMAIN_DRIVER_API, id);
}

void RightOfWay::stepAside()
{
    // A flush may be slow for another reason, so the waits are short and far apart.
    thread_local TimeNs lastWaitNs = 0;
    if (!isStarved() || steadyClockNs() - lastWaitNs < betweenWaitsNs)
        return;
    lastWaitNs = steadyClockNs();
    while (isStarved() && steadyClockNs() - lastWaitNs < longestWaitNs)
        std::this_thread::sleep_for(std::chrono::microseconds(100));
}

} // namespace wg
