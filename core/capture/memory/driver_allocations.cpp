#include "core/capture/memory/driver_allocations.h"

#include <algorithm>
#include <cupti.h>

namespace wg {
namespace {

thread_local TimeNs callBeganNs = 0;

std::uint64_t addressOf(CUdeviceptr address)
{
    return address;
}

std::uint64_t addressOf(const void* pointer)
{
    return reinterpret_cast<std::uintptr_t>(pointer);
}

/// Without the padding that the hardware's layout adds.
std::uint64_t bytesOf(const CUDA_ARRAY3D_DESCRIPTOR& array)
{
    const CUarray_format format = array.Format;
    const bool isShort =
        format == CU_AD_FORMAT_UNSIGNED_INT16 || format == CU_AD_FORMAT_SIGNED_INT16 || format == CU_AD_FORMAT_HALF;
    const bool isLong =
        format == CU_AD_FORMAT_UNSIGNED_INT32 || format == CU_AD_FORMAT_SIGNED_INT32 || format == CU_AD_FORMAT_FLOAT;
    return array.Width * std::max<std::size_t>(array.Height, 1) * std::max<std::size_t>(array.Depth, 1) *
           array.NumChannels *
           (isLong    ? 4
            : isShort ? 2
                      : 1);
}

} // namespace

/// The first versions of some of these functions, with addresses of 32 bits, cannot be called in a 64-bit program.
template <class Parameters>
void DriverAllocations::watch(std::initializer_list<std::string_view> names, const auto& handler)
{
    for (const ApiFunction& function : m_context.subscription.functions(CUPTI_CB_DOMAIN_DRIVER_API)) {
        if (std::ranges::find(names, function.name) == names.end())
            continue;
        m_context.subscription.on(function.domain, function.id, [=](CUpti_CallbackId, const void* data) {
            const auto& call = *static_cast<const CUpti_CallbackData*>(data);
            if (call.callbackSite == CUPTI_API_ENTER)
                callBeganNs = wallClockNs();
            else if (call.functionParams)
                handler(Call{call, function.perThreadStream}, *static_cast<const Parameters*>(call.functionParams));
        });
    }
}

DriverAllocations::DriverAllocations(CollectContext& context, AllocationLog& log, AllocationStacks stacks,
                                     const std::atomic<bool>& isDetailed, std::function<void()> beforeAllocation)
    : m_context(context), m_log(log), m_stacks(std::move(stacks)), m_isDetailed(isDetailed),
      m_beforeAllocation(std::move(beforeAllocation))
{
    watchLinearMemory();
    watchArrays();
    watchMappings();
    context.subscription.onResource(CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING,
                                    [this](const CUpti_ResourceData& ending) {
                                        // We announce it ourselves after a detach, when it has most likely lived on but
                                        // frees were not seen.
                                        const bool wasDetached = m_context.subscription.isAnnounced(ending);
                                        const std::scoped_lock lock(m_mutex);
                                        for (auto live = m_live.begin(); live != m_live.end();) {
                                            if (const auto each = live++; each->second.context == ending.context &&
                                                                          (!wasDetached || isGone(each->second)))
                                                release(each, 0, 0);
                                        }
                                    });
}

bool DriverAllocations::isGone(const Live& live) const
{
    CUdeviceptr base = 0;
    return live.isDevicePointer &&
           m_context.driver.memGetAddressRange(&base, nullptr, live.record.address) == CUDA_ERROR_NOT_FOUND;
}

void DriverAllocations::watchLinearMemory()
{
    watch<cuMemAlloc_v2_params>({"cuMemAlloc"}, [this](const Call& call, const auto& p) {
        allocate(call, {p.bytesize, Allocator::Device}, p.dptr);
    });
    watch<cuMemAllocPitch_v2_params>({"cuMemAllocPitch"}, [this](const Call& call, const auto& p) {
        allocate(call, {(call.hasSucceeded() ? *p.pPitch : p.WidthInBytes) * p.Height, Allocator::Device}, p.dptr);
    });
    watch<cuMemAllocManaged_params>({"cuMemAllocManaged"}, [this](const Call& call, const auto& p) {
        allocate(call, {p.bytesize, Allocator::Managed}, p.dptr);
    });
    watch<cuMemAllocHost_v2_params>({"cuMemAllocHost", "cuMemHostAlloc"}, [this](const Call& call, const auto& p) {
        allocate(call, {p.bytesize, Allocator::Pinned}, p.pp);
    });
    watch<cuMemHostRegister_v2_params>({"cuMemHostRegister"}, [this](const Call& call, const auto& p) {
        allocate(call, {p.bytesize, Allocator::Pinned}, &p.p);
    });
    const auto fromPool = [this](const Call& call, const auto& p) {
        allocate(call, {p.bytesize, Allocator::Pool}, p.dptr, p.hStream);
    };
    watch<cuMemAllocAsync_params>({"cuMemAllocAsync"}, fromPool);
    watch<cuMemAllocFromPoolAsync_params>({"cuMemAllocFromPoolAsync"}, fromPool);
    watch<cuMemFreeAsync_params>({"cuMemFreeAsync"},
                                 [this](const Call& call, const auto& p) { release(call, p.dptr, 1, p.hStream); });
    // Each of these has the address or the handle as its only parameter.
    watch<cuMemFreeHost_params>(
        {"cuMemFree", "cuMemFreeHost", "cuMemHostUnregister", "cuArrayDestroy", "cuMipmappedArrayDestroy"},
        [this](const Call& call, const auto& p) { release(call, addressOf(p.p)); });
}

void DriverAllocations::watchArrays()
{
    watch<cuArrayCreate_v2_params>({"cuArrayCreate"}, [this](const Call& call, const auto& p) {
        if (const CUDA_ARRAY_DESCRIPTOR* array = p.pAllocateArray)
            allocate(call, {bytesOf({array->Width, array->Height, 0, array->Format, array->NumChannels})}, p.pHandle);
    });
    watch<cuArray3DCreate_v2_params>({"cuArray3DCreate"}, [this](const Call& call, const auto& p) {
        if (p.pAllocateArray)
            allocate(call, {bytesOf(*p.pAllocateArray)}, p.pHandle);
    });
    watch<cuMipmappedArrayCreate_params>({"cuMipmappedArrayCreate"}, [this](const Call& call, const auto& p) {
        if (!p.pMipmappedArrayDesc)
            return;
        CUDA_ARRAY3D_DESCRIPTOR level = *p.pMipmappedArrayDesc;
        Request request;
        for (unsigned i = 0; i < p.numMipmapLevels && level.Width > 0; ++i) {
            request.bytes += bytesOf(level);
            level.Width /= 2;
            level.Height /= 2;
            level.Depth /= (level.Flags & (CUDA_ARRAY3D_LAYERED | CUDA_ARRAY3D_CUBEMAP)) != 0 ? 1 : 2;
        }
        allocate(call, request, p.pHandle);
    });
}

/// Memory counts while it is mapped, and only once. Its handle is usually released long before.
void DriverAllocations::watchMappings()
{
    watch<cuMemCreate_params>({"cuMemCreate"}, [this](const Call& call, const auto& p) {
        const bool isOnDevice = p.prop && p.prop->location.type == CU_MEM_LOCATION_TYPE_DEVICE;
        const Request request{p.size, isOnDevice ? Allocator::Mapped : Allocator::Pinned,
                              isOnDevice ? std::optional(static_cast<std::uint32_t>(p.prop->location.id))
                                         : std::nullopt};
        if (!call.hasSucceeded())
            return noteFailure(call, request);
        const std::scoped_lock lock(m_mutex);
        m_handles[*p.handle] = {request};
    });
    watch<cuMemMap_params>({"cuMemMap"}, [this](const Call& call, const auto& p) {
        std::unique_lock lock(m_mutex);
        const auto made = call.hasSucceeded() ? m_handles.find(p.handle) : m_handles.end();
        if (made == m_handles.end() || m_live.contains(made->second.mappedAt))
            return;
        made->second.mappedAt = p.ptr;
        const Request request = made->second.request;
        lock.unlock();
        allocate(call, request, &p.ptr);
    });
    watch<cuMemRelease_params>({"cuMemRelease"}, [this](const Call& call, const auto& p) {
        if (const std::scoped_lock lock(m_mutex); call.hasSucceeded())
            m_handles.erase(p.handle);
    });
    watch<cuMemUnmap_params>({"cuMemUnmap"}, [this](const Call& call, const auto& p) { release(call, p.ptr, p.size); });
}

void DriverAllocations::allocate(const Call& call, const Request& request, const auto* result, CUstream stream)
{
    const bool isPooled = request.allocator == Allocator::Pool;
    if (!isPooled)
        m_beforeAllocation();
    if (!call.hasSucceeded())
        return noteFailure(call, request);
    AllocationRecord record{.bytes = static_cast<std::int64_t>(request.bytes),
                            .device = request.device ? *request.device : m_context.deviceOf(call.data.context),
                            .allocator = request.allocator,
                            .address = addressOf(*result)};
    if (record.bytes <= 0 || record.address == 0)
        return;
    record.stack = !isPooled || m_isDetailed ? m_stacks(true) : 0;
    if (isPooled) {
        record.stream = m_context.streamIdOf(call.data.context, stream, call.perThreadStream).value_or(0);
        record.correlation = call.data.correlationId;
    }
    const std::scoped_lock lock(m_mutex);
    if (const auto former = m_live.find(record.address); former != m_live.end()) // Its release is late, or was missed.
        release(former, 0, 0);
    record.startNs = wallClockNs();
    m_live[record.address] = {record, isPooled || request.device ? nullptr : call.data.context,
                              std::is_convertible_v<decltype(*result), CUdeviceptr>};
    m_log.add(record);
}

void DriverAllocations::noteFailure(const Call& call, const Request& request)
{
    if (*static_cast<const CUresult*>(call.data.functionReturnValue) == CUDA_ERROR_OUT_OF_MEMORY)
        m_log.addFailure({.bytes = static_cast<std::int64_t>(std::min<std::uint64_t>(request.bytes, INT64_MAX)),
                          .device = request.device ? *request.device : m_context.deviceOf(call.data.context),
                          .allocator = request.allocator,
                          .stack = m_stacks(true)});
}

void DriverAllocations::release(const Call& call, std::uint64_t address, std::uint64_t bytes,
                                std::optional<CUstream> stream)
{
    if (!call.hasSucceeded())
        return;
    const auto id = stream ? m_context.streamIdOf(call.data.context, *stream, call.perThreadStream) : std::nullopt;
    const std::scoped_lock lock(m_mutex);
    for (auto live = m_live.lower_bound(address); live != m_live.end() && live->first - address < bytes;) {
        // Another thread may have been given the address while this call was on its way out.
        if (const auto each = live++; each->second.record.startNs <= callBeganNs)
            release(each, id.value_or(0), id ? call.data.correlationId : 0);
    }
}

void DriverAllocations::release(std::map<std::uint64_t, Live>::iterator live, std::uint32_t stream,
                                std::uint32_t correlation)
{
    const AllocationRecord& taken = live->second.record;
    m_log.add({wallClockNs(), -taken.bytes, taken.device, taken.allocator, taken.address, 0, stream, correlation});
    m_live.erase(live);
}

} // namespace wg
