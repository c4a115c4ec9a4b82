#pragma once

#include "pairs/pair.h"

#include <utility>
#include <vector>

// Programs with no marks and a known number of steps. cases.json lists them.
//
// Usage: PROGRAM NAME

constexpr int blockSize = 256;

inline int blocksFor(int count)
{
    return (count + blockSize - 1) / blockSize;
}

__device__ __forceinline__ int element()
{
    return static_cast<int>(threadNumber());
}

template <class T>
T fetch(const T* value)
{
    T result{};
    check(cudaMemcpy(&result, value, sizeof(T), cudaMemcpyDeviceToHost));
    return result;
}

static __global__ void dotProduct(const float* a, const float* b, float* total, int count)
{
    const int i = element();
    const float sum = blockSum(i < count ? a[i] * b[i] : 0.0F);
    if (threadIdx.x == 0)
        atomicAdd(total, sum);
}

/// `total` is one float of device memory to work in.
inline float dot(const float* a, const float* b, float* total, int count)
{
    check(cudaMemsetAsync(total, 0, sizeof(float)));
    dotProduct<<<blocksFor(count), blockSize>>>(a, b, total, count);
    return fetch(total);
}

inline int runNamed(int argc, char** argv, const std::map<std::string, void (*)()>& programs)
{
    const std::string name = wordArgument(argc, argv, 1, "");
    if (programs.count(name) == 0) {
        std::fprintf(stderr, "There is no program %s\n", name.c_str());
        return 2;
    }
    programs.at(name)();
    check(cudaDeviceSynchronize());
    check(cudaGetLastError());
    return 0;
}
