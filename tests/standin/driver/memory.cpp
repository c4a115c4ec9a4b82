#include "tests/standin/driver/driver.h"

#include <map>
#include <set>

using namespace standin;

namespace {

// In bytes a nanosecond.
constexpr std::uint64_t pageableRate = 10;
constexpr std::uint64_t pinnedRate = 50;
constexpr std::uint64_t deviceRate = 1500;

/// Addresses only: no byte is ever stored or copied.
struct Memory {
    CUdeviceptr next = 0x7000'0000'0000;
    std::map<CUdeviceptr, std::size_t> sizes;
    std::uintptr_t nextPinned = 0x6000'0000'0000;
    std::set<const void*> pinned;
};

bool isPinned(const void* host)
{
    const std::scoped_lock lock(driverMutex());
    return everlasting<Memory>().pinned.contains(host);
}

CUresult copy(CUpti_CallbackId id, CUpti_ActivityMemcpyKind direction, const void* host, std::size_t bytes)
{
    ApiCall call(id);
    const bool onDevice = direction == CUPTI_ACTIVITY_MEMCPY_KIND_DTOD;
    const bool pinned = isPinned(host);
    const Work work{.kind = CUPTI_ACTIVITY_KIND_MEMCPY,
                    .durationNs = 1000 + bytes / (onDevice ? deviceRate
                                                  : pinned ? pinnedRate
                                                           : pageableRate),
                    .bytes = bytes,
                    .direction = direction,
                    .pinned = pinned};
    const CUresult result = submit(work, nullptr, call);
    return call.end(result == CUDA_SUCCESS && !onDevice ? finish(nullptr) : result);
}

CUresult take(CUdeviceptr* address, std::size_t bytes)
{
    std::size_t free = 0;
    std::size_t total = 0;
    cuMemGetInfo(&free, &total);
    if (!currentContext() || bytes > free)
        return currentContext() ? CUDA_ERROR_OUT_OF_MEMORY : CUDA_ERROR_INVALID_CONTEXT;
    const std::scoped_lock lock(driverMutex());
    auto& memory = everlasting<Memory>();
    *address = memory.next;
    memory.next += bytes + 1;
    memory.sizes[*address] = bytes;
    return CUDA_SUCCESS;
}

CUresult giveBack(CUdeviceptr address)
{
    const std::scoped_lock lock(driverMutex());
    return everlasting<Memory>().sizes.erase(address) != 0 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

} // namespace

CUresult cuMemAlloc(CUdeviceptr* address, std::size_t bytes)
{
    const cuMemAlloc_v2_params parameters{address, bytes};
    ApiCall call(CUPTI_DRIVER_TRACE_CBID_cuMemAlloc_v2, &parameters);
    return call.end(take(address, bytes));
}

CUresult cuMemFree(CUdeviceptr address)
{
    const cuMemFree_v2_params parameters{address};
    ApiCall call(CUPTI_DRIVER_TRACE_CBID_cuMemFree_v2, &parameters);
    return call.end(giveBack(address));
}

CUresult cuMemAllocAsync(CUdeviceptr* address, std::size_t bytes, CUstream stream)
{
    const cuMemAllocAsync_params parameters{address, bytes, stream};
    ApiCall call(CUPTI_DRIVER_TRACE_CBID_cuMemAllocAsync, &parameters);
    return call.end(take(address, bytes));
}

CUresult cuMemFreeAsync(CUdeviceptr address, CUstream stream)
{
    const cuMemFreeAsync_params parameters{address, stream};
    ApiCall call(CUPTI_DRIVER_TRACE_CBID_cuMemFreeAsync, &parameters);
    return call.end(giveBack(address));
}

CUresult cuMemGetInfo(std::size_t* free, std::size_t* total)
{
    cuDeviceTotalMem(total, 0);
    *free = *total;
    const std::scoped_lock lock(driverMutex());
    for (const auto& [address, bytes] : everlasting<Memory>().sizes)
        *free -= std::min(*free, bytes);
    return CUDA_SUCCESS;
}

CUresult cuMemGetAddressRange(CUdeviceptr* base, std::size_t* /*bytes*/, CUdeviceptr address)
{
    const std::scoped_lock lock(driverMutex());
    *base = address;
    return everlasting<Memory>().sizes.contains(address) ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

CUresult cuMemAllocHost(void** host, std::size_t bytes)
{
    const cuMemAllocHost_v2_params parameters{host, bytes};
    ApiCall call(CUPTI_DRIVER_TRACE_CBID_cuMemAllocHost_v2, &parameters);
    {
        const std::scoped_lock lock(driverMutex());
        auto& memory = everlasting<Memory>();
        *host = reinterpret_cast<void*>(memory.nextPinned);
        memory.nextPinned += bytes + 1;
        memory.pinned.insert(*host);
    }
    return call.end();
}

CUresult cuMemFreeHost(void* host)
{
    const cuMemFreeHost_params parameters{host};
    return ApiCall(CUPTI_DRIVER_TRACE_CBID_cuMemFreeHost, &parameters).end();
}

CUresult cuMemAllocManaged(CUdeviceptr* address, std::size_t bytes, unsigned flags)
{
    const cuMemAllocManaged_params parameters{address, bytes, flags};
    ApiCall call(CUPTI_DRIVER_TRACE_CBID_cuMemAllocManaged, &parameters);
    return call.end(take(address, bytes));
}

CUresult standinMigrate(std::size_t bytes, bool toGpu)
{
    constexpr std::size_t pieceBytes = 65536;
    Work piece{.kind = CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER,
               .durationNs = pieceBytes / pageableRate,
               .bytes = pieceBytes,
               .direction = toGpu ? CUPTI_ACTIVITY_MEMCPY_KIND_HTOD : CUPTI_ACTIVITY_MEMCPY_KIND_DTOH,
               .context = currentContext(),
               .startNs = nowNs()};
    for (std::size_t moved = 0; tool() && moved < bytes; moved += pieceBytes) {
        tool()->submitted(piece);
        piece.startNs = piece.endNs() + 1000;
    }
    waitUntil(piece.startNs);
    return CUDA_SUCCESS;
}

CUresult cuMemcpyHtoD(CUdeviceptr /*to*/, const void* from, std::size_t bytes)
{
    return copy(CUPTI_DRIVER_TRACE_CBID_cuMemcpyHtoD_v2, CUPTI_ACTIVITY_MEMCPY_KIND_HTOD, from, bytes);
}

CUresult cuMemcpyDtoH(void* to, CUdeviceptr /*from*/, std::size_t bytes)
{
    return copy(CUPTI_DRIVER_TRACE_CBID_cuMemcpyDtoH_v2, CUPTI_ACTIVITY_MEMCPY_KIND_DTOH, to, bytes);
}

CUresult cuMemcpyDtoD(CUdeviceptr /*to*/, CUdeviceptr /*from*/, std::size_t bytes)
{
    return copy(CUPTI_DRIVER_TRACE_CBID_cuMemcpyDtoD_v2, CUPTI_ACTIVITY_MEMCPY_KIND_DTOD, nullptr, bytes);
}

CUresult cuMemsetD8(CUdeviceptr /*to*/, unsigned char /*value*/, std::size_t bytes)
{
    ApiCall call(CUPTI_DRIVER_TRACE_CBID_cuMemsetD8_v2);
    const Work work{.kind = CUPTI_ACTIVITY_KIND_MEMSET, .durationNs = 1000 + bytes / deviceRate, .bytes = bytes};
    return call.end(submit(work, nullptr, call));
}
