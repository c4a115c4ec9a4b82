#pragma once

#include <cuda.h>

#include <cstddef>
#include <cstdint>

// What the stand-in libcuda.so.1 exports besides the functions of cuda.h.

struct KernelArgument {
    std::uint64_t durationNs = 0;
    void* data = nullptr;
};

extern "C" {

CUresult cuProfilerStart();
CUresult cuProfilerStop();

/// Initialises the driver and makes the GPU's primary context current, as cudaSetDevice does.
CUresult standinSetDevice(int device);

/// The kernel of this name, in a module of its own that is loaded on first use.
CUfunction standinKernel(const char* name);

/// cudaLaunchKernel: a runtime call around cuLaunchKernel. It sets up GPU 0 if the thread has no context.
CUresult standinLaunch(const char* name, unsigned microseconds, unsigned blocks, unsigned threads);

/// In the stand-in CUPTI: 2 if a launch would pay for a collector now, 1 if only for hooks that a trace has left, or 0.
int standinCostsLaunches();

/// Puts the stream into a green context of this many SMs.
void standinLimitSms(CUstream stream, unsigned count);

/// What the driver does when managed memory is touched from the other side.
CUresult standinMigrate(std::size_t bytes, bool toGpu);
}
