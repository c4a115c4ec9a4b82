// Sums, scans and normalisations, as courses and tutorials improve them step by step.

#include "pairs/pair.h"

namespace {

constexpr unsigned mebi = 1U << 20;
constexpr unsigned threads = 256;

enum class Tree : unsigned char { Strided, Sequential, Shuffled };

template <Tree Kind>
__device__ float sumOfBlock(float value)
{
    if (Kind == Tree::Shuffled)
        return blockSum(value);
    __shared__ float partial[1024];
    partial[threadIdx.x] = value;
    __syncthreads();
    if (Kind == Tree::Strided) {
        for (unsigned gap = 1; gap < blockDim.x; gap *= 2) {
            if (const unsigned at = 2 * gap * threadIdx.x; at < blockDim.x)
                partial[at] += partial[at + gap];
            __syncthreads();
        }
    } else {
        for (unsigned half = blockDim.x / 2; half > 0; half /= 2) {
            if (threadIdx.x < half)
                partial[threadIdx.x] += partial[threadIdx.x + half];
            __syncthreads();
        }
    }
    return partial[0];
}

template <Tree Kind, unsigned Each>
__global__ void sumBlocks(const float* in, float* sums)
{
    float sum = 0;
#pragma unroll
    for (unsigned i = 0; i < Each; ++i)
        sum += in[(blockIdx.x * Each + i) * blockDim.x + threadIdx.x];
    sum = sumOfBlock<Kind>(sum);
    if (threadIdx.x == 0)
        sums[blockIdx.x] = sum;
}

template <Tree Kind, unsigned Each = 1>
void sumWith(unsigned blockSize, const Loop& loop)
{
    const Floats in(64 * mebi), sums(mebi);
    loop([&] { sumBlocks<Kind, Each><<<64 * mebi / Each / blockSize, blockSize>>>(in.get(), sums.get()); });
}

void stridedTree(bool fixed, const Loop& loop)
{
    (fixed ? sumWith<Tree::Sequential> : sumWith<Tree::Strided>)(threads, loop);
}

void barrierTree(bool fixed, const Loop& loop)
{
    (fixed ? sumWith<Tree::Shuffled> : sumWith<Tree::Sequential>)(1024, loop);
}

void oneValueEach(bool fixed, const Loop& loop)
{
    (fixed ? sumWith<Tree::Shuffled, 8> : sumWith<Tree::Shuffled>)(threads, loop);
}

/// The work-efficient scan: up a tree and down again, two values a thread.
template <bool Padded>
__global__ void scanByTree(const float* in, float* out)
{
    constexpr unsigned size = 2 * threads;
    __shared__ float tree[size + size / 32];
    const auto node = [&](unsigned i) -> float& { return tree[Padded ? i + i / 32 : i]; };
    const unsigned first = blockIdx.x * size + threadIdx.x;
    node(threadIdx.x) = in[first];
    node(threadIdx.x + threads) = in[first + threads];
    for (unsigned gap = 1; gap < size; gap *= 2) {
        __syncthreads();
        if (const unsigned right = gap * (2 * threadIdx.x + 2) - 1; right < size)
            node(right) += node(right - gap);
    }
    if (threadIdx.x == 0)
        node(size - 1) = 0;
    for (unsigned gap = size / 2; gap > 0; gap /= 2) {
        __syncthreads();
        if (const unsigned right = gap * (2 * threadIdx.x + 2) - 1; right < size) {
            const float left = node(right - gap);
            node(right - gap) = node(right);
            node(right) += left;
        }
    }
    __syncthreads();
    out[first] = node(threadIdx.x);
    out[first + threads] = node(threadIdx.x + threads);
}

void unpaddedScan(bool fixed, const Loop& loop)
{
    const Floats in(64 * mebi), out(64 * mebi);
    loop(
        [&] { (fixed ? scanByTree<true> : scanByTree<false>)<<<32 * mebi / threads, threads>>>(in.get(), out.get()); });
}

__global__ void scanByDoubling(const float* in, float* out)
{
    __shared__ float sums[1024];
    sums[threadIdx.x] = in[threadNumber()];
    for (unsigned gap = 1; gap < blockDim.x; gap *= 2) {
        __syncthreads();
        const float earlier = threadIdx.x >= gap ? sums[threadIdx.x - gap] : 0.0F;
        __syncthreads();
        sums[threadIdx.x] += earlier;
    }
    out[threadNumber()] = sums[threadIdx.x];
}

__device__ float scanOfWarp(float value)
{
    for (unsigned gap = 1; gap < 32; gap *= 2) {
        const float earlier = __shfl_up_sync(~0U, value, gap);
        value += threadIdx.x % 32 >= gap ? earlier : 0.0F;
    }
    return value;
}

__global__ void scanByShuffles(const float* in, float* out)
{
    __shared__ float totals[32];
    const float value = scanOfWarp(in[threadNumber()]);
    if (threadIdx.x % 32 == 31)
        totals[threadIdx.x / 32] = value;
    __syncthreads();
    if (threadIdx.x < 32)
        totals[threadIdx.x] = scanOfWarp(totals[threadIdx.x]);
    __syncthreads();
    out[threadNumber()] = value + (threadIdx.x < 32 ? 0.0F : totals[threadIdx.x / 32 - 1]);
}

void doublingScan(bool fixed, const Loop& loop)
{
    const Floats in(64 * mebi), out(64 * mebi);
    loop([&] { (fixed ? scanByShuffles : scanByDoubling)<<<64 * mebi / 1024, 1024>>>(in.get(), out.get()); });
}

/// One thread for each token, or one warp.
template <unsigned Lanes>
__global__ void layerNorm(const float* in, const float* weight, const float* bias, float* out, unsigned width)
{
    const unsigned lane = threadNumber() % Lanes;
    const unsigned row = threadNumber() / Lanes * width;
    const auto meanOf = [&](float sum) { return (Lanes == 1 ? sum : warpSum(sum)) / static_cast<float>(width); };
    float sum = 0;
    for (unsigned i = lane; i < width; i += Lanes)
        sum += in[row + i];
    const float mean = meanOf(sum);
    float squares = 0;
    for (unsigned i = lane; i < width; i += Lanes)
        squares += (in[row + i] - mean) * (in[row + i] - mean);
    const float scale = rsqrtf(meanOf(squares) + 1e-5F);
    for (unsigned i = lane; i < width; i += Lanes)
        out[row + i] = (in[row + i] - mean) * scale * weight[i] + bias[i];
}

void tokenPerThread(bool fixed, const Loop& loop)
{
    constexpr unsigned tokens = 65536;
    constexpr unsigned width = 768;
    const Floats in(tokens * width), out(tokens * width), weight(width), bias(width);
    const unsigned blocks = (fixed ? 32 : 1) * tokens / threads;
    loop([&] {
        (fixed ? layerNorm<32> : layerNorm<1>)<<<blocks, threads>>>(in.get(), weight.get(), bias.get(), out.get(),
                                                                    width);
    });
}

/// A bias's gradient. The grid's second dimension splits the rows.
__global__ void sumColumns(const float* in, float* sums, unsigned rows, unsigned width)
{
    float sum = 0;
    for (unsigned row = blockIdx.y; row < rows; row += gridDim.y)
        sum += in[row * width + threadNumber()];
    atomicAdd(&sums[threadNumber()], sum);
}

void columnSums(bool fixed, const Loop& loop)
{
    constexpr unsigned rows = 16384;
    constexpr unsigned width = 3072;
    const Floats in(rows * width), sums(width);
    loop([&] { sumColumns<<<dim3(width / threads, fixed ? 128 : 1), threads>>>(in.get(), sums.get(), rows, width); });
}

__device__ float uniform(unsigned& state)
{
    state = state * 1664525U + 1013904223U;
    return static_cast<float>(state >> 8) / (1 << 24);
}

/// The area of a quarter circle, from random points.
template <bool OncePerBlock>
__global__ void throwDarts(float* hits, int darts)
{
    unsigned state = threadNumber() * 2654435761U;
    float own = 0;
    for (int dart = 0; dart < darts; ++dart) {
        const float x = uniform(state);
        const float y = uniform(state);
        own += x * x + y * y <= 1 ? 1.0F : 0.0F;
    }
    own = OncePerBlock ? blockSum(own) : own;
    if (!OncePerBlock || threadIdx.x == 0)
        atomicAdd(hits, own);
}

void sharedTally(bool fixed, const Loop& loop)
{
    const Floats hits(1);
    loop([&] { (fixed ? throwDarts<true> : throwDarts<false>)<<<mebi / threads, threads>>>(hits.get(), 1024); });
}

/// The update of k-means: each point is added to its cluster's sum and count.
template <bool Privately>
__global__ void addToClusters(const float2* points, unsigned count, float* sums)
{
    constexpr unsigned clusters = 64;
    __shared__ float own[3 * clusters];
    if (Privately) {
        if (threadIdx.x < 3 * clusters)
            own[threadIdx.x] = 0;
        __syncthreads();
    }
    float* to = Privately ? own : sums;
    for (unsigned i = threadNumber(); i < count; i += threadCount()) {
        const float2 point = points[i];
        const unsigned cluster = static_cast<unsigned>(point.x * 8) * 8 + static_cast<unsigned>(point.y * 8);
        atomicAdd(&to[cluster], point.x);
        atomicAdd(&to[clusters + cluster], point.y);
        atomicAdd(&to[2 * clusters + cluster], 1.0F);
    }
    if (Privately) {
        __syncthreads();
        if (threadIdx.x < 3 * clusters)
            atomicAdd(&sums[threadIdx.x], own[threadIdx.x]);
    }
}

void clusterSums(bool fixed, const Loop& loop)
{
    const Floats points(8 * mebi), sums(threads);
    const unsigned blocks = 8 * smCount();
    loop([&] {
        (fixed ? addToClusters<true> : addToClusters<false>)<<<blocks, threads>>>(points.as<float2>(), 4 * mebi,
                                                                                  sums.get());
    });
}

/// A block holds its row of 4,096 values in registers, so memory sees each once.
__global__ void normaliseByRms(const float4* __restrict__ in, float4* __restrict__ out)
{
    constexpr unsigned each = 4;
    __shared__ float scale;
    const unsigned first = blockIdx.x * threads * each + threadIdx.x;
    float4 held[each];
    float squares = 0;
    for (unsigned i = 0; i < each; ++i) {
        held[i] = in[first + i * threads];
        squares += held[i].x * held[i].x + held[i].y * held[i].y + held[i].z * held[i].z + held[i].w * held[i].w;
    }
    squares = blockSum(squares);
    if (threadIdx.x == 0)
        scale = rsqrtf(squares / (4 * threads * each) + 1e-5F);
    __syncthreads();
    for (unsigned i = 0; i < each; ++i)
        out[first + i * threads] = {held[i].x * scale, held[i].y * scale, held[i].z * scale, held[i].w * scale};
}

void rmsNorm(bool, const Loop& loop)
{
    const Floats in(64 * mebi), out(64 * mebi);
    loop([&] { normaliseByRms<<<64 * mebi / 4096, threads>>>(in.as<float4>(), out.as<float4>()); });
}

/// Subtracts each row's mean, in two passes.
__global__ void centreRows(const float4* in, float4* out, unsigned width)
{
    __shared__ float mean;
    const unsigned first = blockIdx.x * width;
    float sum = 0;
    for (unsigned i = threadIdx.x; i < width; i += blockDim.x) {
        const float4 v = in[first + i];
        sum += v.x + v.y + v.z + v.w;
    }
    sum = blockSum(sum);
    if (threadIdx.x == 0)
        mean = sum / static_cast<float>(4 * width);
    __syncthreads();
    for (unsigned i = threadIdx.x; i < width; i += blockDim.x) {
        const float4 v = in[first + i];
        out[first + i] = {v.x - mean, v.y - mean, v.z - mean, v.w - mean};
    }
}

template <unsigned Width, unsigned SlowThreads, unsigned FixedThreads>
void centreWith(bool fixed, const Loop& loop)
{
    const Floats in(128 * mebi), out(128 * mebi);
    const unsigned size = fixed ? FixedThreads : SlowThreads;
    loop([&] { centreRows<<<128 * mebi / Width, size>>>(in.as<float4>(), out.as<float4>(), Width / 4); });
}

__global__ void addUp(const float* in, unsigned count, float* total)
{
    float sum = 0;
    for (unsigned i = threadNumber(); i < count; i += threadCount())
        sum += in[i];
    sum = blockSum(sum);
    if (threadIdx.x == 0)
        atomicAdd(total, sum);
}

void atomicPerBlock(bool fixed, const Loop& loop)
{
    constexpr unsigned count = 64 * mebi;
    const Floats in(count), total(1);
    const unsigned blocks = fixed ? 16 * smCount() : count / 128;
    loop([&] { addUp<<<blocks, 128>>>(in.get(), count, total.get()); });
}

} // namespace

int main(int argc, char** argv)
{
    return runCases(argc, argv,
                    {{"strided-tree", stridedTree},
                     {"barrier-tree", barrierTree},
                     {"one-value-each", oneValueEach},
                     {"unpadded-scan", unpaddedScan},
                     {"doubling-scan", doublingScan},
                     {"token-per-thread", tokenPerThread},
                     {"column-sums", columnSums},
                     {"shared-tally", sharedTally},
                     {"cluster-sums", clusterSums},
                     {"short-rows", centreWith<1024, 1024, 256>},
                     {"long-rows", centreWith<16384, 128, 1024>},
                     {"atomic-per-block", atomicPerBlock},
                     {"rms-norm", rmsNorm}});
}
