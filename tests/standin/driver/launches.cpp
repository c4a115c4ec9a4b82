#include "tests/standin/driver/driver.h"

using namespace standin;

namespace {

constexpr std::uint64_t defaultDurationNs = 10'000;

/// A kernel's one argument, if it has any, is a KernelArgument.
CUresult launch(CUpti_CallbackId id, const auto& parameters, const auto& shape, bool cooperative)
{
    ApiCall call(id, &parameters, parameters.f ? parameters.f->name.c_str() : nullptr);
    if (!parameters.f)
        return call.end(CUDA_ERROR_INVALID_HANDLE);
    if (shape.gridDimX == 0 || shape.blockDimX * shape.blockDimY * shape.blockDimZ > 1024)
        return call.end(CUDA_ERROR_INVALID_VALUE);
    if (parameters.f->name == "faults")
        return call.end(CUDA_ERROR_ILLEGAL_ADDRESS);
    void** arguments = parameters.kernelParams;
    const Work work{.durationNs =
                        arguments ? static_cast<const KernelArgument*>(arguments[0])->durationNs : defaultDurationNs,
                    .function = parameters.f,
                    .grid = {shape.gridDimX, shape.gridDimY, shape.gridDimZ},
                    .block = {shape.blockDimX, shape.blockDimY, shape.blockDimZ},
                    .sharedBytes = shape.sharedMemBytes,
                    .cooperative = cooperative};
    return call.end(submit(work, shape.hStream, call));
}

} // namespace

CUresult cuLaunchKernel(CUfunction function, unsigned gridX, unsigned gridY, unsigned gridZ, unsigned blockX,
                        unsigned blockY, unsigned blockZ, unsigned sharedBytes, CUstream stream, void** arguments,
                        void** extra)
{
    const cuLaunchKernel_params parameters{function, gridX,       gridY,  gridZ,     blockX, blockY,
                                           blockZ,   sharedBytes, stream, arguments, extra};
    return launch(CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel, parameters, parameters, false);
}

CUresult cuLaunchCooperativeKernel(CUfunction function, unsigned gridX, unsigned gridY, unsigned gridZ, unsigned blockX,
                                   unsigned blockY, unsigned blockZ, unsigned sharedBytes, CUstream stream,
                                   void** arguments)
{
    const cuLaunchCooperativeKernel_params parameters{function, gridX,  gridY,       gridZ,  blockX,
                                                      blockY,   blockZ, sharedBytes, stream, arguments};
    return launch(CUPTI_DRIVER_TRACE_CBID_cuLaunchCooperativeKernel, parameters, parameters, true);
}

CUresult cuLaunchKernelEx(const CUlaunchConfig* config, CUfunction function, void** arguments, void** extra)
{
    const bool cooperative = config->numAttrs > 0 && config->attrs[0].id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE &&
                             config->attrs[0].value.cooperative != 0;
    const cuLaunchKernelEx_params parameters{config, function, arguments, extra};
    return launch(CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx, parameters, *config, cooperative);
}

CUresult cuFuncGetParamInfo(CUfunction /*function*/, std::size_t index, std::size_t* offset, std::size_t* size)
{
    *offset = 0;
    *size = sizeof(KernelArgument);
    return index == 0 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuKernelGetParamInfo(CUkernel /*kernel*/, std::size_t /*index*/, std::size_t* /*offset*/,
                              std::size_t* /*size*/)
{
    return CUDA_ERROR_INVALID_HANDLE;
}

CUresult standinLaunch(const char* name, unsigned microseconds, unsigned blocks, unsigned threads)
{
    if (const CUresult ready = currentContext() ? CUDA_SUCCESS : standinSetDevice(0); ready != CUDA_SUCCESS)
        return ready;
    KernelArgument value{microseconds * std::uint64_t{1000}};
    void* argument = &value;
    CUfunction function = standinKernel(name);
    ApiCall call(CUPTI_RUNTIME_TRACE_CBID_cudaLaunchKernel_v7000, nullptr, name, CUPTI_CB_DOMAIN_RUNTIME_API);
    return call.end(cuLaunchKernel(function, blocks, 1, 1, threads, 1, 1, 0, nullptr, &argument, nullptr));
}
