#include "tests/standin/driver/driver.h"

#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <dlfcn.h>
#include <pthread.h>
#include <thread>
#include <unistd.h>
#include <utility>

using namespace standin;

namespace {

constexpr std::size_t mostGpus = 8;

std::atomic<bool> initialised = false;
std::atomic<bool> forked = false;
std::array<CUctx_st, mostGpus> primaryContexts;
thread_local CUcontext current = nullptr;

bool exists(CUdevice device)
{
    return device >= 0 && std::cmp_less(device, std::min<std::size_t>(gpuCount(), mostGpus));
}

void inject()
{
    const char* path = std::getenv("CUDA_INJECTION64_PATH");
    void* library = path ? dlopen(path, RTLD_NOW) : nullptr;
    if (void* entry = library ? dlsym(library, "InitializeInjection") : nullptr)
        reinterpret_cast<int (*)()>(entry)();
}

void startDriverThread()
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    std::thread thread([] { std::this_thread::sleep_for(std::chrono::hours(24)); });
    pthread_setname_np(thread.native_handle(), "cuda-EvtHandlr");
    thread.detach();
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

} // namespace

bool standin::hasContext()
{
    return std::ranges::any_of(primaryContexts, &CUctx_st::alive);
}

CUcontext standin::currentContext()
{
    return forked ? nullptr : current;
}

CUresult cuInit(unsigned /*flags*/)
{
    static std::once_flag once;
    if (forked)
        return CUDA_ERROR_NOT_INITIALIZED;
    if (gpuCount() == 0)
        return CUDA_ERROR_NO_DEVICE;
    std::call_once(once, [] {
        pthread_atfork(nullptr, nullptr, [] { forked = true; });
        initialised = true;
        inject();
    });
    return CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int* version)
{
    *version = static_cast<int>(numberSwitch("STANDIN_DRIVER_VERSION", 13000));
    return CUDA_SUCCESS;
}

CUresult cuGetErrorName(CUresult result, const char** name)
{
    *name = result == CUDA_SUCCESS           ? "CUDA_SUCCESS"
            : result == CUDA_ERROR_NO_DEVICE ? "CUDA_ERROR_NO_DEVICE"
                                             : "CUDA_ERROR_UNKNOWN";
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int* count)
{
    *count = static_cast<int>(gpuCount());
    return initialised ? CUDA_SUCCESS : CUDA_ERROR_NOT_INITIALIZED;
}

CUresult cuDeviceGetName(char* name, int size, CUdevice device)
{
    std::snprintf(name, static_cast<std::size_t>(size), "Stand-in GPU");
    return exists(device) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

// cuda.h gives this name to its second version, and the driver exports both.
#undef cuDeviceGetUuid
extern "C" CUresult cuDeviceGetUuid(CUuuid* uuid, CUdevice device)
{
    // Under MIG all devices are slices of one card, which this first version does not tell apart.
    std::memset(uuid->bytes, 0xa0 + (hasFault("mig") ? 0 : device), sizeof uuid->bytes);
    // Each recording has GPUs of its own, so that tests which run at once do not compete for the counters.
    const char* shared = std::getenv("STANDIN_SERIAL");
    const char* recording = shared ? shared : std::getenv("WARPGLASS_CAPTURE");
    const std::size_t serial = std::hash<std::string>()(recording ? recording : std::to_string(getpid()));
    std::memcpy(uuid->bytes + sizeof uuid->bytes - sizeof serial, &serial, sizeof serial);
    return exists(device) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

extern "C" CUresult cuDeviceGetUuid_v2(CUuuid* uuid, CUdevice device)
{
    const CUresult result = cuDeviceGetUuid(uuid, device);
    uuid->bytes[1] = hasFault("mig") ? static_cast<char>(device) : uuid->bytes[1];
    return result;
}

CUresult cuDeviceTotalMem(std::size_t* bytes, CUdevice /*device*/)
{
    *bytes = std::size_t{80} << 30;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device)
{
    constexpr auto ofH100 = std::to_array<std::pair<CUdevice_attribute, int>>({
        {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 9},
        {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 0},
        {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 132},
        {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR, 2048},
        {CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR, 32},
        {CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR, 65536},
        {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR, 233472},
        {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, 232448},
        {CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK, 1024},
        {CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, 52428800},
        {CU_DEVICE_ATTRIBUTE_CLOCK_RATE, 1980000},
        {CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE, 2619000},
        {CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH, 5120},
    });
    for (const auto& [known, number] : ofH100) {
        if (known == attribute && exists(device)) {
            *value = number;
            return CUDA_SUCCESS;
        }
    }
    return CUDA_ERROR_INVALID_VALUE;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device)
{
    if (!initialised || forked)
        return CUDA_ERROR_NOT_INITIALIZED;
    if (!exists(device))
        return CUDA_ERROR_INVALID_DEVICE;
    if (hasFault("exclusive"))
        return CUDA_ERROR_DEVICE_UNAVAILABLE;
    ApiCall call(CUPTI_DRIVER_TRACE_CBID_cuDevicePrimaryCtxRetain);
    static std::mutex creating; // Other threads wait until the context's callbacks have run.
    const std::scoped_lock lock(creating);
    *context = &primaryContexts.at(static_cast<std::size_t>(device));
    if (!std::exchange((*context)->alive, true)) {
        (*context)->device = static_cast<std::uint32_t>(device);
        static std::once_flag started;
        std::call_once(started, startDriverThread);
        CUcontext before = std::exchange(current, *context);
        notifyResource(CUPTI_CBID_RESOURCE_CONTEXT_CREATED, *context);
        current = before;
    }
    return call.end();
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device)
{
    CUctx_st& context = primaryContexts.at(static_cast<std::size_t>(device));
    if (!context.alive)
        return CUDA_ERROR_INVALID_CONTEXT;
    CUcontext before = std::exchange(current, &context);
    cuCtxSynchronize();
    notifyResource(CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING, &context);
    context.alive = false;
    current = before == &context ? nullptr : before;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned* flags, int* active)
{
    *flags = 0;
    *active = exists(device) && primaryContexts.at(static_cast<std::size_t>(device)).alive ? 1 : 0;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice(CUdevice* device)
{
    if (!current)
        return CUDA_ERROR_INVALID_CONTEXT;
    *device = static_cast<CUdevice>(current->device);
    return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext context)
{
    ApiCall call(CUPTI_DRIVER_TRACE_CBID_cuCtxSetCurrent);
    current = context;
    return call.end();
}

CUresult cuCtxGetCurrent(CUcontext* context)
{
    *context = currentContext();
    return CUDA_SUCCESS;
}

CUresult standinSetDevice(int device)
{
    CUcontext context = nullptr;
    CUresult result = cuInit(0);
    if (result == CUDA_SUCCESS)
        result = cuDevicePrimaryCtxRetain(&context, device);
    return result == CUDA_SUCCESS ? cuCtxSetCurrent(context) : result;
}
