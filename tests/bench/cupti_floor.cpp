// An injection library that asks CUPTI for a trace of kernels and their launches, and throws it away. What it costs a
// program, in time and in memory, is CUPTI's own share of what any tracer costs.

#include <cupti.h>

#include <cstdint>

namespace {

void request(std::uint8_t** buffer, std::size_t* size, std::size_t* maxRecords)
{
    *size = std::size_t{512} << 10;
    *buffer = new std::uint8_t[*size];
    *maxRecords = 0;
}

void complete(CUcontext /*context*/, std::uint32_t /*stream*/, std::uint8_t* buffer, std::size_t /*size*/,
              std::size_t /*used*/)
{
    delete[] buffer;
}

} // namespace

// NOLINTNEXTLINE(readability-identifier-naming): the driver looks this name up.
extern "C" __attribute__((visibility("default"))) int InitializeInjection()
{
    cuptiActivityRegisterCallbacks(request, complete);
    cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
    cuptiActivityEnableRuntimeApi(CUPTI_RUNTIME_TRACE_CBID_cudaLaunchKernel_v7000, 1);
    cuptiActivityEnableDriverApi(CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel, 1);
    return 1;
}
