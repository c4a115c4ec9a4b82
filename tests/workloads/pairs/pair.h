#pragma once

#include "workload.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <functional>
#include <map>

// Slow programs and their fixed twins, on which the advice is scored. cases.json lists them with their known fixes.
//
// Usage: PROGRAM time|once|STEPS CASE[:fixed]...
//   time   prints the microseconds that a step takes
//   once   runs one step, for a profiler that replays every launch
//   STEPS  runs that many steps

using Clock = std::chrono::steady_clock;
using Step = std::function<void()>;

/// A case sets itself up and hands its step to the loop.
using Loop = std::function<void(const Step&)>;
using Case = void (*)(bool fixed, const Loop& loop);

__device__ __forceinline__ unsigned threadNumber()
{
    return blockIdx.x * blockDim.x + threadIdx.x;
}

__device__ __forceinline__ unsigned threadCount()
{
    return gridDim.x * blockDim.x;
}

__device__ __forceinline__ float warpSum(float value)
{
    for (int distance = 16; distance > 0; distance /= 2)
        value += __shfl_xor_sync(~0U, value, distance);
    return value;
}

/// Valid in the block's first warp.
__device__ __forceinline__ float blockSum(float value)
{
    __shared__ float ofWarp[32];
    value = warpSum(value);
    if (threadIdx.x % 32 == 0)
        ofWarp[threadIdx.x / 32] = value;
    __syncthreads();
    return threadIdx.x < 32 ? warpSum(threadIdx.x < blockDim.x / 32 ? ofWarp[threadIdx.x] : 0.0F) : 0.0F;
}

/// Arithmetic with no fault: four independent chains of multiply-adds.
__device__ __forceinline__ float iterate(float x, int rounds)
{
    float a = x, b = x + 1, c = x + 2, d = x + 3;
#pragma unroll 8
    for (int round = 0; round < rounds; ++round) {
        a = a * 0.99F + 0.1F;
        b = b * 0.98F + 0.1F;
        c = c * 0.97F + 0.1F;
        d = d * 0.96F + 0.1F;
    }
    return a + b + c + d;
}

static __global__ void fillRandomly(float* values, unsigned count)
{
    for (unsigned i = threadNumber(); i < count; i += threadCount()) {
        unsigned bits = i * 2654435761U;
        bits = (bits ^ bits >> 15) * 2246822519U;
        values[i] = static_cast<float>((bits ^ bits >> 13) >> 8) / (1 << 24);
    }
}

/// Device memory with values from 0 to 1.
class Floats : public DeviceArray<float> {
public:
    explicit Floats(unsigned count) : DeviceArray(count) { fillRandomly<<<2048, 256>>>(get(), count); }

    template <class T>
    T* as() const
    {
        return reinterpret_cast<T*>(get());
    }
};

inline unsigned smCount()
{
    int count = 0;
    check(cudaDeviceGetAttribute(&count, cudaDevAttrMultiProcessorCount, 0));
    return static_cast<unsigned>(count);
}

/// Captures what `launchAll` puts on the stream, and replays that as the step.
inline void loopAsGraph(cudaStream_t stream, const Step& launchAll, const Loop& loop)
{
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t instance = nullptr;
    check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    launchAll();
    check(cudaStreamEndCapture(stream, &graph));
    check(cudaGraphInstantiate(&instance, graph, 0));
    loop([&] { check(cudaGraphLaunch(instance, stream)); });
    check(cudaGraphExecDestroy(instance));
    check(cudaGraphDestroy(graph));
}

inline double microsecondsPerStep(const Step& step, int steps)
{
    const auto begin = Clock::now();
    for (int i = 0; i < steps; ++i)
        step();
    check(cudaDeviceSynchronize());
    check(cudaGetLastError());
    return std::chrono::duration<double, std::micro>(Clock::now() - begin).count() / steps;
}

inline double medianStepMicroseconds(const Step& step)
{
    constexpr double roundMicroseconds = 30'000;
    const int steps = std::max(5, static_cast<int>(roundMicroseconds / microsecondsPerStep(step, 3)));
    std::array<double, 3> rounds{};
    for (double& round : rounds)
        round = microsecondsPerStep(step, steps);
    std::sort(rounds.begin(), rounds.end());
    return rounds[1];
}

inline int runCases(int argc, char** argv, const std::map<std::string, Case>& cases)
{
    const std::string mode = wordArgument(argc, argv, 1, "");
    for (int i = 2; i < argc; ++i) {
        const std::string word = argv[i];
        const std::string name = word.substr(0, word.find(':'));
        if (cases.count(name) == 0) {
            std::fprintf(stderr, "There is no case %s\n", name.c_str());
            return 2;
        }
        cases.at(name)(word != name, [&](const Step& step) {
            microsecondsPerStep(step, mode == "once" ? 1 : 2);
            if (mode == "once")
                return;
            std::printf("%s %.3f\n", word.c_str(),
                        mode == "time" ? medianStepMicroseconds(step)
                                       : microsecondsPerStep(step, numberArgument(argc, argv, 1, 1)));
            std::fflush(stdout);
        });
    }
    return 0;
}
