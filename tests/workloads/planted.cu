// Kernels that each have one slow line, marked "planted" with the kernel's name.
//
// Usage: planted [all|stridedCopy|bankConflict|hotAtomic|unevenBarrier|doubleDivision|spilling|inlinedGather] [REPEATS]

#include "workload.h"

namespace {

constexpr unsigned elements = 1U << 26;
constexpr unsigned blocks = 2048;
constexpr unsigned threads = 256;

__device__ __forceinline__ unsigned threadNumber()
{
    return blockIdx.x * blockDim.x + threadIdx.x;
}

__global__ void stridedCopy(const float* in, float* out)
{
    for (unsigned i = threadNumber(); i < elements / 8; i += blocks * threads) {
        const unsigned source = i * 33 % elements;
        const float value = in[source]; // planted: stridedCopy
        const float scaled = value * 2.0F;
        out[i] = scaled;
    }
}

__global__ void bankConflict(const float* in, float* out)
{
    __shared__ float table[32 * 32];
    for (unsigned i = threadIdx.x; i < 32 * 32; i += threads)
        table[i] = in[i];
    __syncthreads();
    const volatile float* row = table + threadIdx.x % 32 * 32;
    float sum = 0;
    for (unsigned step = 0; step < 256; ++step) {
        const float value = row[step % 32]; // planted: bankConflict
        sum += value;
    }
    out[threadNumber()] = sum;
}

__global__ void hotAtomic(const float* in, float* out)
{
    const float weight = in[threadNumber()] + 1.0F;
    float seen = 0;
    for (unsigned step = 0; step < 2; ++step) {
        const float before = atomicAdd(&out[(threadIdx.x + step) % 4], weight); // planted: hotAtomic
        seen += before;
    }
    out[4 + threadNumber()] = seen;
}

__global__ void unevenBarrier(const float* in, float* out)
{
    __shared__ float result;
    float value = in[threadNumber()];
    for (int round = 0; round < 32; ++round) {
        if (threadIdx.x < 32) {
            for (int step = 0; step < 400; ++step)
                value = value * 0.999F + 0.5F;
            result = value;
        }
        __syncthreads(); // planted: unevenBarrier
        value += result;
    }
    out[threadNumber()] = value;
}

__global__ void doubleDivision(const float* in, float* out)
{
    const double divisor = in[threadNumber()] + 1.0001;
    double value = 1 + threadIdx.x;
    for (int step = 0; step < 400; ++step) {
        const double quotient = divisor / value; // planted: doubleDivision
        value = quotient + 1.5;
    }
    out[threadNumber()] = static_cast<float>(value);
}

__global__ void spilling(const float* in, float* out)
{
    // An array that is indexed at run time cannot stay in registers.
    float history[64];
    const float seed = in[threadNumber()];
    for (int i = 0; i < 64; ++i)
        history[i] = seed + static_cast<float>(i);
    unsigned position = threadNumber();
    float sum = 0;
    for (int step = 0; step < 384; ++step) {
        position = position * 1664525U + 1013904223U;
        const float old = history[position >> 26]; // planted: spilling
        sum += old;
    }
    out[threadNumber()] = sum;
}

__device__ __forceinline__ float lookUp(const float* table, unsigned key)
{
    const unsigned slot = key * 2654435761U % elements;
    return table[slot]; // planted: inlinedGather
}

__device__ __forceinline__ float score(const float* table, unsigned key)
{
    const float weight = lookUp(table, key);
    return weight * weight + 1.0F;
}

__global__ void inlinedGather(const float* in, float* out)
{
    float total = 0;
    for (unsigned step = 0; step < 16; ++step)
        total += score(in, threadNumber() * 16 + step);
    out[threadNumber()] = total;
}

struct Case {
    const char* name;
    void (*kernel)(const float*, float*);
};

} // namespace

int main(int argc, char** argv)
{
    const Case cases[] = {{"stridedCopy", stridedCopy},       {"bankConflict", bankConflict},
                          {"hotAtomic", hotAtomic},           {"unevenBarrier", unevenBarrier},
                          {"doubleDivision", doubleDivision}, {"spilling", spilling},
                          {"inlinedGather", inlinedGather}};
    const std::string chosen = wordArgument(argc, argv, 1, "all");
    if (argc > 3) // The stack size, on which the layout of local memory depends.
        check(cudaDeviceSetLimit(cudaLimitStackSize, numberArgument(argc, argv, 3, 0)));
    const DeviceArray<float> in(elements);
    const DeviceArray<float> out(elements);
    long launches = 0;
    for (const Case& planted : cases) {
        if (chosen != "all" && chosen != planted.name)
            continue;
        const Range range(planted.name);
        for (int repeat = 0; repeat < numberArgument(argc, argv, 2, 100); ++repeat, ++launches)
            planted.kernel<<<blocks, threads>>>(in.get(), out.get());
        check(cudaDeviceSynchronize());
    }
    return finish(launches);
}
