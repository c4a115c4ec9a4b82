#pragma once

#include <cuda.h>

// What the stand-in libcuda.so.1 exports besides the functions of cuda.h.

extern "C" {

CUresult cuProfilerStart();
CUresult cuProfilerStop();

/// Initialises the driver and makes the GPU's primary context current, as cudaSetDevice does.
CUresult standinSetDevice(int device);

/// The kernel of this name, in a module of its own that is loaded on first use.
CUfunction standinKernel(const char* name);

/// cudaLaunchKernel: a runtime call around cuLaunchKernel. It sets up GPU 0 if the thread has no context.
CUresult standinLaunch(const char* name, unsigned microseconds, unsigned blocks, unsigned threads);
}
