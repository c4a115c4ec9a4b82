#pragma once

#include "workload.h"

#include <dlfcn.h>

// Programs that a profiler can harm or misread. Each mode prints a result that a test compares with the right one.

/// A function of the driver. It is looked up at run time, so that building needs no driver.
#define DRIVER(name) reinterpret_cast<decltype(&(name))>(dlsym(dlopen("libcuda.so.1", RTLD_NOW), #name))

inline void checkDriver(int result)
{
    check(static_cast<cudaError_t>(result));
}

inline __device__ unsigned long long nowNs()
{
    unsigned long long now = 0;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    return now;
}

/// Runs for this long, and adds one to `count` for the whole grid.
inline __device__ void holdAndCount(unsigned microseconds, int* count)
{
    for (const unsigned long long begin = nowNs(); nowNs() - begin < microseconds * 1000ULL;) {
    }
    if (blockIdx.x == 0 && threadIdx.x == 0)
        ++*count;
}

inline int fetch(const int* onGpu)
{
    int value = 0;
    check(cudaMemcpy(&value, onGpu, sizeof value, cudaMemcpyDeviceToHost));
    return value;
}

inline cudaStream_t newStream()
{
    cudaStream_t stream = nullptr;
    check(cudaStreamCreate(&stream));
    return stream;
}

struct Mode {
    const char* name;
    void (*run)(int* count);
};

/// Runs the mode that the first argument names, with a zeroed counter on the GPU, and prints the counter.
inline int runMode(int argc, char** argv, std::initializer_list<Mode> modes)
{
    for (const Mode& mode : modes) {
        if (wordArgument(argc, argv, 1, "") != mode.name)
            continue;
        const DeviceArray<int> count(2);
        check(cudaDeviceSynchronize());
        mode.run(count.get());
        check(cudaGetLastError());
        std::printf("count: %d\n", fetch(count.get()));
        return 0;
    }
    std::fprintf(stderr, "no such mode\n");
    return 2;
}
