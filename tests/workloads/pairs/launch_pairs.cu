// Pairs whose fault lies in a kernel's launch shape or its arithmetic, and a control.

#include "pairs/pair.h"

namespace {

constexpr unsigned mebi = 1U << 20;

__global__ void relaxAll(float* values, unsigned count, int rounds)
{
    for (unsigned i = threadNumber(); i < count; i += threadCount())
        values[i] = iterate(values[i], rounds);
}

void fewBlocks(bool fixed, const Loop& loop)
{
    const Floats values(4 * mebi);
    loop([&] { relaxAll<<<fixed ? 4096 : 48, 1024>>>(values.get(), 4 * mebi, 400); });
}

void oneBlockOver(bool fixed, const Loop& loop)
{
    const Floats values(8 * mebi);
    const unsigned blocks = 2 * smCount() + (fixed ? 0 : 8);
    loop([&] { relaxAll<<<blocks, 1024>>>(values.get(), 8 * mebi, 400); });
}

void narrowBlocks(bool fixed, const Loop& loop)
{
    const Floats values(4 * mebi);
    const unsigned threads = fixed ? 256 : 16;
    loop([&] { relaxAll<<<4 * mebi / threads, threads>>>(values.get(), 4 * mebi, 600); });
}

__global__ void reverseInBlock(const float4* in, float4* out)
{
    extern __shared__ float4 staged[];
    staged[threadIdx.x] = in[threadNumber()];
    __syncthreads();
    out[threadNumber()] = staged[blockDim.x - 1 - threadIdx.x];
}

void greedySharedMemory(bool fixed, const Loop& loop)
{
    constexpr unsigned threads = 128;
    const Floats in(64 * mebi), out(64 * mebi);
    const std::size_t bytes = fixed ? threads * sizeof(float4) : 48 * 1024;
    loop([&] { reverseInBlock<<<16 * mebi / threads, threads, bytes>>>(in.as<float4>(), out.as<float4>()); });
}

template <int BlocksPerSm>
__global__ void __launch_bounds__(256, BlocksPerSm) mixState(float* values, int rounds)
{
    constexpr int width = 40;
    float state[width];
#pragma unroll
    for (int i = 0; i < width; ++i)
        state[i] = values[threadNumber()] + static_cast<float>(i);
    for (int round = 0; round < rounds; ++round) {
#pragma unroll
        for (int i = 0; i < width; ++i)
            state[i] = state[(i + 7) % width] * 0.25F + state[i] * 0.5F;
    }
    float sum = 0;
#pragma unroll
    for (const float part : state)
        sum += part;
    values[threadNumber()] = sum;
}

void cappedRegisters(bool fixed, const Loop& loop)
{
    const Floats values(2 * mebi);
    loop([&] { (fixed ? mixState<2> : mixState<8>)<<<2 * mebi / 256, 256>>>(values.get(), 64); });
}

/// Particles of two kinds. `run` consecutive ones are of one kind.
__global__ void advanceByKind(float* values, unsigned run, int rounds)
{
    float x = values[threadNumber()];
    if (threadNumber() / run % 2 == 0) {
        x = iterate(x, rounds);
    } else {
        float y = x + 1;
#pragma unroll 8
        for (int round = 0; round < 2 * rounds; ++round) {
            x = y * 0.3F + 0.2F;
            y = x * y + 0.1F;
        }
    }
    values[threadNumber()] = x;
}

void mixedKinds(bool fixed, const Loop& loop)
{
    const Floats values(8 * mebi);
    loop([&] { advanceByKind<<<8 * mebi / 256, 256>>>(values.get(), fixed ? 256 : 1, 400); });
}

/// Each round, the first `workers` threads renew a table that all then read.
__global__ void renewTable(float* values, unsigned workers)
{
    constexpr unsigned size = 1024;
    __shared__ float table[size];
    float value = values[threadNumber()];
    table[threadIdx.x] = value;
    for (unsigned round = 0; round < 16; ++round) {
        __syncthreads();
        if (threadIdx.x < workers) {
            for (unsigned i = threadIdx.x; i < size; i += workers)
                table[i] = iterate(table[i], 32) * 0.01F;
        }
        __syncthreads();
        value += table[(threadIdx.x + round) % size];
    }
    values[threadNumber()] = value;
}

void oneWarpWorks(bool fixed, const Loop& loop)
{
    const Floats values(2 * mebi);
    loop([&] { renewTable<<<2 * mebi / 1024, 1024>>>(values.get(), fixed ? 1024 : 32); });
}

template <class Real>
__global__ void decay(float* values)
{
    float x = values[threadNumber()];
    for (int round = 0; round < 32; ++round)
        x = static_cast<float>(exp(Real(-0.7) * x) + Real(0.1) * x);
    values[threadNumber()] = x;
}

void doubleLiterals(bool fixed, const Loop& loop)
{
    const Floats values(16 * mebi);
    loop([&] { (fixed ? decay<float> : decay<double>)<<<16 * mebi / 256, 256>>>(values.get()); });
}

template <bool ByReciprocal>
__global__ void diffuse(float* values, float capacity)
{
    float x = values[threadNumber()];
    const float divisor = capacity + x;
    const float reciprocal = 1.0F / divisor;
#pragma unroll 4
    for (int round = 0; round < 128; ++round) {
        const float flow = iterate(x, 2);
        x = ByReciprocal ? flow * reciprocal : flow / divisor;
    }
    values[threadNumber()] = x;
}

void divisionInLoop(bool fixed, const Loop& loop)
{
    const Floats values(8 * mebi);
    loop([&] { (fixed ? diffuse<true> : diffuse<false>)<<<8 * mebi / 256, 256>>>(values.get(), 9.0F); });
}

void multiplyAdds(bool, const Loop& loop)
{
    const Floats values(16 * mebi);
    loop([&] { relaxAll<<<16 * mebi / 256, 256>>>(values.get(), 16 * mebi, 400); });
}

} // namespace

int main(int argc, char** argv)
{
    return runCases(argc, argv,
                    {{"few-blocks", fewBlocks},
                     {"one-block-over", oneBlockOver},
                     {"narrow-blocks", narrowBlocks},
                     {"greedy-shared-memory", greedySharedMemory},
                     {"capped-registers", cappedRegisters},
                     {"mixed-kinds", mixedKinds},
                     {"one-warp-works", oneWarpWorks},
                     {"double-literals", doubleLiterals},
                     {"division-in-loop", divisionInLoop},
                     {"multiply-adds", multiplyAdds}});
}
