#include "core/capture/cupti/gpu_wait.h"

#include <algorithm>
#include <thread>

namespace wg {

GpuWait::GpuWait(const Driver& driver, Subscription& subscription) : m_driver(driver)
{
    subscription.onResource(CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING,
                            [this](const CUpti_ResourceData& resource) { takeLate(resource.context); });
}

CUevent GpuWait::takeLate(CUcontext context)
{
    const std::scoped_lock lock(m_mutex);
    const auto late = m_late.extract(context);
    return late ? late.mapped() : nullptr;
}

bool GpuWait::untilIdle(DurationNs patienceNs)
{
    constexpr DurationNs spinNs = 200 * microsecond;
    CUcontext context = nullptr;
    if (m_driver.ctxGetCurrent(&context) != CUDA_SUCCESS || !context)
        return true;
    CUevent event = takeLate(context);
    const auto isRunning = [&] { return m_driver.eventQuery(event) == CUDA_ERROR_NOT_READY; };
    if (!event && m_driver.eventCreate(&event, CU_EVENT_DISABLE_TIMING) != CUDA_SUCCESS)
        return true; // The context has failed, so nothing runs.
    if (!isRunning()) {
        m_driver.ctxRecordEvent ? m_driver.ctxRecordEvent(context, event)
                                : m_driver.eventRecord(event, CU_STREAM_LEGACY);
        for (const TimeNs sinceNs = steadyClockNs(); isRunning() && steadyClockNs() - sinceNs < patienceNs;) {
            if (steadyClockNs() - sinceNs > spinNs)
                std::this_thread::sleep_for(std::chrono::microseconds(50));
        }
    }
    if (!isRunning()) {
        m_driver.eventDestroy(event);
        return true;
    }
    const std::scoped_lock lock(m_mutex);
    m_late[context] = event;
    return false;
}

bool GpuWait::untilIdle(DurationNs patienceNs, const std::vector<CUcontext>& others)
{
    CUcontext current = nullptr;
    m_driver.ctxGetCurrent(&current);
    bool idle = untilIdle(patienceNs);
    for (CUcontext context : others) {
        if (!idle || context == current || m_driver.ctxSetCurrent(context) != CUDA_SUCCESS)
            continue;
        idle = untilIdle(patienceNs);
        m_driver.ctxSetCurrent(current);
    }
    return idle;
}

bool GpuWait::hasLateWork()
{
    const std::scoped_lock lock(m_mutex);
    return std::ranges::any_of(
        m_late, [&](const auto& late) { return m_driver.eventQuery(late.second) == CUDA_ERROR_NOT_READY; });
}

} // namespace wg
