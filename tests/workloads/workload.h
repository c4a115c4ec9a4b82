#pragma once

#include <cuda_runtime.h>
#include <nvtx3/nvToolsExt.h>

#include <cstdio>
#include <cstdlib>
#include <string>

// What the workloads share. Each prints how many kernels it launched, so that a test can check the trace against it.

inline void check(cudaError_t result)
{
    if (result == cudaSuccess)
        return;
    std::fprintf(stderr, "CUDA error: %s\n", cudaGetErrorString(result));
    std::exit(1);
}

/// Zeroed device memory.
template <class T>
class DeviceArray {
public:
    explicit DeviceArray(std::size_t count)
    {
        check(cudaMalloc(&m_data, count * sizeof(T)));
        check(cudaMemset(m_data, 0, count * sizeof(T)));
    }
    DeviceArray(const DeviceArray&) = delete;
    DeviceArray& operator=(const DeviceArray&) = delete;
    ~DeviceArray() { cudaFree(m_data); }

    T* get() const { return m_data; }

private:
    T* m_data = nullptr;
};

/// An NVTX range for a scope.
class Range {
public:
    explicit Range(const char* name) { nvtxRangePushA(name); }
    Range(const Range&) = delete;
    Range& operator=(const Range&) = delete;
    ~Range() { nvtxRangePop(); }
};

inline std::string wordArgument(int argc, char** argv, int index, const char* fallback)
{
    return index < argc ? argv[index] : fallback;
}

inline int numberArgument(int argc, char** argv, int index, int fallback)
{
    return index < argc ? static_cast<int>(std::strtol(argv[index], nullptr, 10)) : fallback;
}

inline int finish(long launches)
{
    check(cudaGetLastError());
    check(cudaDeviceSynchronize());
    std::printf("launches: %ld\n", launches);
    return 0;
}
