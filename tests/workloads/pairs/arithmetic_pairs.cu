// Kernels that are limited by their instructions, or by waiting between them.

#include "pairs/pair.h"

#include <cuda_fp16.h>
#include <cuda_pipeline.h>
#include <mma.h>

namespace {

constexpr unsigned mebi = 1U << 20;
constexpr unsigned threads = 256;

/// The brightness of a point under 64 lights.
template <bool IsApproximate>
__global__ void shade(const float* angles, float* out, float shininess)
{
    const float angle = angles[threadNumber()];
    float sum = 0;
    for (float light = 0; light < 0.5F; light += 1.0F / 128) { // NOLINT(bugprone-float-loop-counter): it is exact
        const float facing = 0.1F + light * angle;
        sum += IsApproximate ? __powf(facing, shininess) : powf(facing, shininess);
    }
    out[threadNumber()] = sum;
}

void precisePower(bool fixed, const Loop& loop)
{
    const Floats angles(2 * mebi), out(2 * mebi);
    loop([&] { (fixed ? shade<true> : shade<false>)<<<2 * mebi / threads, threads>>>(angles.get(), out.get(), 2.5F); });
}

/// A block computes 128 by 128 outputs, and a thread 8 rows of 4 pairs.
__global__ void multiplyHalves(const half* a, const half2* b, half2* c, unsigned side)
{
    constexpr unsigned depth = 16;
    __shared__ __align__(16) half2 ofA[depth][128 + 4];
    __shared__ __align__(16) half2 ofB[depth][64];
    const unsigned x = threadIdx.x % 16, y = threadIdx.x / 16;
    half2 sums[8][4] = {};
    for (unsigned first = 0; first < side; first += depth) {
        for (unsigned i = 0; i < 8; ++i)
            ofA[x][y + 16 * i] = __half2half2(a[(blockIdx.y * 128 + y + 16 * i) * side + first + x]);
        for (unsigned j = 0; j < 4; ++j)
            ofB[y][x + 16 * j] = b[(first + y) * side / 2 + blockIdx.x * 64 + x + 16 * j];
        __syncthreads();
#pragma unroll
        for (unsigned k = 0; k < depth; ++k) {
            for (unsigned i = 0; i < 8; ++i) {
                for (unsigned j = 0; j < 4; ++j)
                    sums[i][j] = __hfma2(ofA[k][8 * y + i], ofB[k][4 * x + j], sums[i][j]);
            }
        }
        __syncthreads();
    }
    for (unsigned i = 0; i < 8; ++i) {
        for (unsigned j = 0; j < 4; ++j)
            c[(blockIdx.y * 128 + 8 * y + i) * side / 2 + blockIdx.x * 64 + 4 * x + j] = sums[i][j];
    }
}

/// A block of four warps computes 128 by 128 outputs.
__global__ void multiplyFragments(const half* a, const half* b, half* c, unsigned side)
{
    using namespace nvcuda::wmma;
    const unsigned top = blockIdx.y * 128 + threadIdx.x / 64 * 64;
    const unsigned left = blockIdx.x * 128 + threadIdx.x / 32 % 2 * 64;
    fragment<accumulator, 16, 16, 16, half> sums[4][4];
    for (unsigned i = 0; i < 16; ++i)
        fill_fragment(sums[i / 4][i % 4], half{0});
    for (unsigned first = 0; first < side; first += 16) {
        fragment<matrix_a, 16, 16, 16, half, row_major> ofA[4];
        fragment<matrix_b, 16, 16, 16, half, row_major> ofB[4];
        for (unsigned i = 0; i < 4; ++i) {
            load_matrix_sync(ofA[i], a + (top + 16 * i) * side + first, side);
            load_matrix_sync(ofB[i], b + first * side + left + 16 * i, side);
        }
#pragma unroll
        for (unsigned i = 0; i < 16; ++i)
            mma_sync(sums[i / 4][i % 4], ofA[i / 4], ofB[i % 4], sums[i / 4][i % 4]);
    }
#pragma unroll
    for (unsigned i = 0; i < 16; ++i)
        store_matrix_sync(c + (top + i / 4 * 16) * side + left + i % 4 * 16, sums[i / 4][i % 4], side, mem_row_major);
}

void halfProduct(bool fixed, const Loop& loop)
{
    constexpr unsigned side = 4096;
    const Floats a(side * side / 2), b(side * side / 2), c(side * side / 2);
    const dim3 blocks(side / 128, side / 128);
    loop([&] {
        if (fixed)
            multiplyFragments<<<blocks, 128>>>(a.as<half>(), b.as<half>(), c.as<half>(), side);
        else
            multiplyHalves<<<blocks, threads>>>(a.as<half>(), b.as<half2>(), c.as<half2>(), side);
    });
}

__device__ __forceinline__ unsigned scramble(unsigned bits)
{
    bits ^= bits << 13;
    bits ^= bits >> 17;
    return bits ^ bits << 5;
}

/// Each instruction needs the one before it.
__global__ void scrambleMany(unsigned* out, unsigned count, unsigned rounds)
{
    for (unsigned i = threadNumber(); i < count; i += threadCount()) {
        unsigned bits = i + 1;
#pragma unroll 16
        for (unsigned round = 0; round < rounds; ++round)
            bits = scramble(bits);
        out[i] = bits;
    }
}

void scrambleIn(unsigned blocks, unsigned threadsOfBlock, const Loop& loop)
{
    const DeviceArray<unsigned> out(4 * mebi);
    loop([&] { scrambleMany<<<blocks, threadsOfBlock>>>(out.get(), 4 * mebi, 256); });
}

void fewChains(bool fixed, const Loop& loop)
{
    scrambleIn(smCount(), fixed ? 1024 : 128, loop);
}

void randomBits(bool, const Loop& loop)
{
    scrambleIn(4 * mebi / threads, threads, loop);
}

/// How many items have all of a query's tags, and none of its excluded ones. A warp answers `Each` queries.
template <unsigned Each>
__global__ void countMatches(const unsigned* queries, const unsigned* tags, const unsigned* flags, unsigned items,
                             unsigned* counts)
{
    const unsigned first = threadNumber() / 32 * Each;
    unsigned wanted[Each], found[Each] = {};
    for (unsigned i = 0; i < Each; ++i)
        wanted[i] = queries[first + i];
    for (unsigned item = threadIdx.x % 32; item < items; item += 32) {
        for (unsigned i = 0; i < Each; ++i)
            found[i] += ((wanted[i] & ~tags[item]) | (wanted[i] & flags[item])) == 0 ? 1 : 0;
    }
    for (unsigned i = 0; i < Each; ++i) {
        if (const float total = warpSum(static_cast<float>(found[i])); threadIdx.x % 32 == 0)
            counts[first + i] = static_cast<unsigned>(total);
    }
}

void matchingTags(bool fixed, const Loop& loop)
{
    constexpr unsigned rows = mebi / 8, items = 16384;
    const Floats queries(rows), tags(items), flags(items), counts(rows);
    loop([&] {
        (fixed ? countMatches<4> : countMatches<1>)<<<32 * rows / threads / (fixed ? 4 : 1), threads>>>(
            queries.as<unsigned>(), tags.as<unsigned>(), flags.as<unsigned>(), items, counts.as<unsigned>());
    });
}

/// A block goes through its signal a tile at a time, and feeds each to many filters, whose states are in registers.
template <bool IsPipelined>
__global__ void __launch_bounds__(threads) filterTiles(const float4* signal, unsigned tiles, float* out)
{
    constexpr unsigned filters = 128;
    __shared__ float4 buffers[2][threads];
    float states[filters];
#pragma unroll
    for (unsigned i = 0; i < filters; ++i)
        states[i] = static_cast<float>(i * threadIdx.x);
    const float4* own = signal + blockIdx.x * tiles * threads + threadIdx.x;
    if (IsPipelined)
        __pipeline_memcpy_async(&buffers[0][threadIdx.x], own, sizeof(float4));
#pragma unroll 1
    for (unsigned tile = 0; tile < tiles; ++tile) {
        if (IsPipelined) {
            __pipeline_commit();
            __pipeline_wait_prior(0);
        } else {
            buffers[tile % 2][threadIdx.x] = own[tile * threads];
        }
        __syncthreads();
        if (IsPipelined && tile + 1 < tiles)
            __pipeline_memcpy_async(&buffers[(tile + 1) % 2][threadIdx.x], own + (tile + 1) * threads, sizeof(float4));
        const float4 values = buffers[tile % 2][threads - 1 - threadIdx.x];
#pragma unroll
        for (float& state : states)
            state = (((state * 0.9F + values.x) * 0.8F + values.y) * 0.7F + values.z) * 0.6F + values.w;
    }
    float sum = 0;
#pragma unroll
    for (const float state : states)
        sum += state;
    out[threadNumber()] = sum;
}

void tileAtATime(bool fixed, const Loop& loop)
{
    constexpr unsigned tiles = 256;
    const unsigned blocks = 4 * smCount();
    const Floats signal(4 * blocks * tiles * threads), out(blocks * threads);
    loop([&] {
        (fixed ? filterTiles<true> : filterTiles<false>)<<<blocks, threads>>>(signal.as<float4>(), tiles, out.get());
    });
}

} // namespace

int main(int argc, char** argv)
{
    return runCases(argc, argv,
                    {{"precise-power", precisePower},
                     {"half-product", halfProduct},
                     {"few-chains", fewChains},
                     {"random-bits", randomBits},
                     {"matching-tags", matchingTags},
                     {"tile-at-a-time", tileAtATime}});
}
