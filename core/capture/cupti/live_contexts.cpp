#include "core/capture/cupti/live_contexts.h"

#include "core/base/system/shared_library.h"

#include <algorithm>

namespace wg {

Result<LiveContexts> LiveContexts::open()
{
    const auto driver = Driver::load();
    WG_TRY(driver);
    const auto library = SharedLibrary::open("libcuda.so.1");
    WG_TRY(library);
    LiveContexts live;
    live.m_driver = *driver;
    if (!library->bind(live.m_getDevice, "cuCtxGetDevice") || !library->bind(live.m_allocate, "cuMemAlloc_v2") ||
        !library->bind(live.m_free, "cuMemFree_v2") || !library->bind(live.m_fill, "cuMemsetD8_v2"))
        return Error{"the NVIDIA driver is too old: CUDA 12 needs driver 525 or later"};
    if (driver->init(0) != CUDA_SUCCESS || driver->deviceGetCount(&live.m_deviceCount) != CUDA_SUCCESS ||
        live.m_deviceCount == 0)
        return Error{"CUDA sees no GPU; `warpglass doctor` says why"};
    return live;
}

Status LiveContexts::check(CUresult result, const char* action) const
{
    const char* name = nullptr;
    if (result == CUDA_SUCCESS)
        return {};
    m_driver.getErrorName(result, &name);
    return Error{std::string(action) + " failed with " + (name ? name : std::to_string(result))};
}

std::vector<CUcontext> LiveContexts::list()
{
    std::vector<CUcontext> contexts;
    for (const CUdevice device : m_driver.devicesInUse()) {
        // Retaining is the only way to a primary context's handle. It is done once, and lasts as the runtime's does.
        CUcontext& primary = m_primaries[device];
        if (primary || m_driver.primaryCtxRetain(&primary, device) == CUDA_SUCCESS)
            contexts.push_back(primary);
    }
    CUcontext current = nullptr;
    if (m_driver.ctxGetCurrent(&current) == CUDA_SUCCESS && current &&
        std::find(contexts.begin(), contexts.end(), current) == contexts.end())
        contexts.push_back(current);
    return contexts;
}

Status LiveContexts::synchronize()
{
    CUcontext original = nullptr;
    m_driver.ctxGetCurrent(&original);
    CUresult result = CUDA_SUCCESS;
    for (CUcontext context : list()) {
        if (context != original)
            m_driver.ctxSetCurrent(context);
        const CUresult waited = m_driver.ctxSynchronize();
        result = result == CUDA_SUCCESS ? waited : result;
        if (context != original)
            m_driver.ctxSetCurrent(original);
    }
    return check(result, "waiting for the GPU");
}

Status LiveContexts::flushL2()
{
    CUdevice device = 0;
    if (m_getDevice(&device) != CUDA_SUCCESS)
        return {}; // This thread has not used a GPU yet, so nothing of its own is in a cache.
    const std::size_t bytes = std::size_t{2} * m_driver.describeDevice(static_cast<std::uint32_t>(device)).l2Bytes;
    CUdeviceptr buffer = 0;
    WG_TRY(check(m_allocate(&buffer, bytes), "allocating memory to flush the L2 cache"));
    const CUresult filled = m_fill(buffer, 0, bytes);
    m_driver.ctxSynchronize();
    m_free(buffer);
    return check(filled, "flushing the L2 cache");
}

} // namespace wg
