// Kernels whose time goes to idle blocks, warps or SMs, to retries, to indices or to a second pass.

#include "pairs/pair.h"

namespace {

constexpr unsigned mebi = 1U << 20;
constexpr unsigned threads = 256;

__global__ void relax(float* values, unsigned count)
{
    if (threadNumber() < count)
        values[threadNumber()] = iterate(values[threadNumber()], 512);
}

/// The slow version gives the number of elements as the number of blocks.
void blockPerElement(bool fixed, const Loop& loop)
{
    const Floats values(mebi);
    loop([&] { relax<<<fixed ? mebi / threads : mebi, threads>>>(values.get(), mebi); });
}

/// A block adds up one part of a row. Row 0 is much longer than the others.
__global__ void sumRaggedRows(const float* values, unsigned longParts, unsigned partLength, float* sums)
{
    const bool isLong = blockIdx.x < longParts;
    const unsigned length = isLong ? partLength : threads;
    const float* part = values + blockIdx.x * length;
    float sum = 0;
    for (unsigned i = threadIdx.x; i < length; i += threads)
        sum += iterate(part[i], 16);
    sum = warpSum(sum);
    if (threadIdx.x % 32 == 0)
        atomicAdd(&sums[isLong ? 0 : blockIdx.x - longParts + 1], sum);
}

void oneLongRow(bool fixed, const Loop& loop)
{
    constexpr unsigned shortRows = 32768, longLength = mebi;
    const unsigned parts = fixed ? 256 : 1;
    const Floats values((parts + shortRows) * threads), sums(shortRows + 1);
    loop([&] { sumRaggedRows<<<parts + shortRows, threads>>>(values.get(), parts, longLength / parts, sums.get()); });
}

/// Shared memory has no atomic addition of floats, so the compiler makes a compare-and-swap loop.
template <bool ReducesFirst>
__global__ void sumEnergies(const float* values, float* sums)
{
    __shared__ float total;
    if (threadIdx.x == 0)
        total = 0;
    __syncthreads();
    const float energy = iterate(values[threadNumber()], 128);
    const float sum = ReducesFirst ? warpSum(energy) : energy;
    if (!ReducesFirst || threadIdx.x % 32 == 0)
        atomicAdd(&total, sum);
    __syncthreads();
    if (threadIdx.x == 0)
        sums[blockIdx.x] = total;
}

void sharedTotal(bool fixed, const Loop& loop)
{
    constexpr unsigned blocks = 8 * mebi / threads;
    const Floats values(blocks * threads), sums(blocks);
    loop([&] { (fixed ? sumEnergies<true> : sumEnergies<false>)<<<blocks, threads>>>(values.get(), sums.get()); });
}

template <bool IsBuiltIn>
__global__ void addToTotal(const float* values, float* total)
{
    const float value = values[threadNumber()];
    if (IsBuiltIn) {
        atomicAdd(total, value);
        return;
    }
    int* bits = reinterpret_cast<int*>(total);
    int seen = *bits;
    for (int expected = ~seen; expected != seen;) {
        expected = seen;
        seen = atomicCAS(bits, expected, __float_as_int(__int_as_float(expected) + value));
    }
}

void retriedSum(bool fixed, const Loop& loop)
{
    constexpr unsigned blocks = 8;
    const Floats values(blocks * threads), total(1);
    loop([&] { (fixed ? addToTotal<true> : addToTotal<false>)<<<blocks, threads>>>(values.get(), total.get()); });
}

/// The compiler moves the divisor's reciprocal out of the loop, but the rest of each division stays.
template <bool IsPowerOfTwo>
__global__ void sumRing(const float* ring, int length, int taps, float* out)
{
    float sum = 0;
    for (int tap = 0; tap < taps; ++tap) {
        const int position = static_cast<int>(threadNumber()) + 32 * tap;
        sum += ring[IsPowerOfTwo ? position & (length - 1) : position % length];
    }
    out[threadNumber()] = sum;
}

void ringIndex(bool fixed, const Loop& loop)
{
    constexpr int length = 4096, taps = 256;
    const Floats ring(length), out(2 * mebi);
    const auto kernel = fixed ? sumRing<true> : sumRing<false>;
    loop([&] { kernel<<<2 * mebi / threads, threads>>>(ring.get(), length, taps, out.get()); });
}

__global__ void addBias(float* rows, const float* bias, unsigned width)
{
    if (threadIdx.x < width)
        rows[blockIdx.x * width + threadIdx.x] += bias[threadIdx.x];
}

/// The slow version gives each row the largest block that there is.
void oversizedBlocks(bool fixed, const Loop& loop)
{
    constexpr unsigned rows = 65536, width = 256;
    const Floats values(rows * width), bias(width);
    loop([&] { addBias<<<rows, fixed ? width : 1024>>>(values.get(), bias.get(), width); });
}

/// A block takes 512 values, whatever its size.
__global__ void scaleTiles(float4* values)
{
    constexpr unsigned tile = 128;
#pragma unroll 1
    for (unsigned i = threadIdx.x; i < tile; i += blockDim.x) {
        const float4 value = values[blockIdx.x * tile + i];
        values[blockIdx.x * tile + i] = {value.x / 2, value.y / 2, value.z / 2, value.w / 2};
    }
}

void halfWarps(bool fixed, const Loop& loop)
{
    constexpr unsigned tiles = 131072;
    const Floats values(tiles * 512);
    loop([&] { scaleTiles<<<tiles, fixed ? 128 : 16>>>(values.as<float4>()); });
}

__global__ void gatherTwice(const float* table, unsigned mask, float* out, unsigned count)
{
    for (unsigned i = threadNumber(); i < count; i += gridDim.x * blockDim.x)
        out[i] = table[(__float_as_uint(table[i & mask]) >> 18) + (i & mask / 2)];
}

/// The slow version keeps a grid that was chosen for a much smaller GPU.
void fixedGrid(bool fixed, const Loop& loop)
{
    constexpr unsigned count = 16 * mebi;
    const Floats table(mebi), out(count);
    loop([&] { gatherTwice<<<fixed ? 1024 : 60, 128>>>(table.get(), mebi - 1, out.get(), count); });
}

__device__ float4 scaled(float4 v)
{
    return {v.x * 0.5F, v.y * 0.5F, v.z * 0.5F, v.w * 0.5F};
}

__device__ float4 shifted(float4 v)
{
    return {v.x + 1, v.y + 1, v.z + 1, v.w + 1};
}

__global__ void scale(float4* values)
{
    values[threadNumber()] = scaled(values[threadNumber()]);
}

template <bool AlsoScales>
__global__ void shift(float4* values)
{
    const float4 value = values[threadNumber()];
    values[threadNumber()] = shifted(AlsoScales ? scaled(value) : value);
}

void separatePasses(bool fixed, const Loop& loop)
{
    constexpr unsigned blocks = 16 * mebi / threads;
    const Floats values(64 * mebi);
    loop([&] {
        if (!fixed)
            scale<<<blocks, threads>>>(values.as<float4>());
        (fixed ? shift<true> : shift<false>)<<<blocks, threads>>>(values.as<float4>());
    });
}

/// Its blocks are as short as empty ones, but each has work.
__global__ void clear(float4* values)
{
    values[threadNumber()] = {};
}

void shortBlocks(bool /*fixed*/, const Loop& loop)
{
    const Floats values(256 * mebi);
    loop([&] { clear<<<64 * mebi / threads, threads>>>(values.as<float4>()); });
}

} // namespace

int main(int argc, char** argv)
{
    return runCases(argc, argv,
                    {{"block-per-element", blockPerElement},
                     {"one-long-row", oneLongRow},
                     {"shared-total", sharedTotal},
                     {"retried-sum", retriedSum},
                     {"ring-index", ringIndex},
                     {"oversized-blocks", oversizedBlocks},
                     {"half-warps", halfWarps},
                     {"fixed-grid", fixedGrid},
                     {"separate-passes", separatePasses},
                     {"short-blocks", shortBlocks}});
}
