// Pairs whose fault lies in how a kernel uses memory, and controls that use it well.

#include "pairs/pair.h"

namespace {

constexpr unsigned mebi = 1U << 20;
constexpr unsigned threads = 256;

/// Reads one field of records that are `fields` floats long.
__global__ void scaleField(const float* records, float* out, unsigned count, unsigned fields)
{
#pragma unroll 4
    for (unsigned i = threadNumber(); i < count; i += threadCount())
        out[i] = 2.0F * __ldg(&records[i * fields]);
}

void arrayOfStructures(bool fixed, const Loop& loop)
{
    constexpr unsigned count = 32 * mebi;
    const Floats records(4 * count), out(count);
    loop([&] { scaleField<<<count / threads / 8, threads>>>(records.get(), out.get(), count, fixed ? 1 : 4); });
}

/// Each thread squares `each` values: a run of its own, or every `threads`-th of its block's.
template <bool Interleaved>
__global__ void squareRuns(const float* __restrict__ in, float* __restrict__ out, unsigned each)
{
    const unsigned first = blockIdx.x * threads * each + threadIdx.x * (Interleaved ? 1 : each);
#pragma unroll 4
    for (unsigned i = 0; i < each; ++i) {
        const unsigned at = first + i * (Interleaved ? threads : 1);
        out[at] = in[at] * in[at];
    }
}

void runPerThread(bool fixed, const Loop& loop)
{
    constexpr unsigned count = 32 * mebi;
    const Floats in(count), out(count);
    loop([&] {
        (fixed ? squareRuns<true> : squareRuns<false>)<<<count / threads / 16, threads>>>(in.get(), out.get(), 16);
    });
}

/// A block scores `Queries` queries against the whole library.
template <unsigned Queries>
__global__ void scoreQueries(const float4* library, unsigned size, const float* queries, float* scores)
{
    float query[Queries];
    float score[Queries] = {};
    for (unsigned q = 0; q < Queries; ++q)
        query[q] = queries[blockIdx.x * Queries + q];
#pragma unroll 4
    for (unsigned i = threadIdx.x; i < size; i += blockDim.x) {
        const float4 entry = library[(i + blockIdx.x * 8192) & (size - 1)];
        for (unsigned q = 0; q < Queries; ++q)
            score[q] += fabsf(entry.x - query[q]) * entry.y + fabsf(entry.z - query[q]) * entry.w;
    }
    for (unsigned q = 0; q < Queries; ++q)
        scores[(blockIdx.x * Queries + q) * blockDim.x + threadIdx.x] = score[q];
}

void libraryPerQuery(bool fixed, const Loop& loop)
{
    constexpr unsigned size = mebi / 8;
    const unsigned count = 32 * smCount();
    const Floats library(4 * size), queries(count), scores(count * threads);
    loop([&] {
        (fixed ? scoreQueries<4> : scoreQueries<1>)<<<count / (fixed ? 4 : 1), threads>>>(library.as<float4>(), size,
                                                                                          queries.get(), scores.get());
    });
}

/// Each thread keeps a window of its latest values in shared memory.
template <unsigned Pitch>
__global__ void slideWindow(float* values, unsigned rounds)
{
    constexpr unsigned length = 8;
    __shared__ float windows[threads * Pitch];
    float* window = windows + threadIdx.x * Pitch;
    float x = values[threadNumber()];
    for (unsigned i = 0; i < length; ++i)
        window[i] = x;
#pragma unroll 1
    for (unsigned round = 0; round < rounds; ++round) {
        x = iterate(x + window[(round + 3) % length], 2) * 0.1F;
        window[round % length] = x;
    }
    values[threadNumber()] = x;
}

void windowPerThread(bool fixed, const Loop& loop)
{
    const Floats values(4 * mebi);
    loop([&] { (fixed ? slideWindow<9> : slideWindow<8>)<<<4 * mebi / threads, threads>>>(values.get(), 128); });
}

__device__ __forceinline__ unsigned char inverted(unsigned char value)
{
    return static_cast<unsigned char>(~value);
}

__device__ __forceinline__ uint4 inverted(uint4 value)
{
    return {~value.x, ~value.y, ~value.z, ~value.w};
}

template <class Word>
__global__ void invert(const Word* in, Word* out, unsigned count)
{
    for (unsigned i = threadNumber(); i < count; i += threadCount())
        out[i] = inverted(in[i]);
}

void byteAtATime(bool fixed, const Loop& loop)
{
    constexpr unsigned bytes = 256 * mebi;
    const Floats in(bytes / 4), out(bytes / 4);
    const unsigned blocks = 64 * smCount();
    loop([&] {
        if (fixed)
            invert<<<blocks, threads>>>(in.as<uint4>(), out.as<uint4>(), bytes / 16);
        else
            invert<<<blocks, threads>>>(in.as<unsigned char>(), out.as<unsigned char>(), bytes);
    });
}

template <bool OncePerBlock>
__global__ void totalEnergy(const float* values, float* total)
{
    const float energy = iterate(values[threadNumber()], 400);
    const float part = OncePerBlock ? blockSum(energy) : energy;
    if (!OncePerBlock || threadIdx.x == 0)
        atomicAdd(total, part);
}

void oneTotal(bool fixed, const Loop& loop)
{
    const Floats values(mebi), total(1);
    loop([&] {
        (fixed ? totalEnergy<true> : totalEnergy<false>)<<<mebi / threads, threads>>>(values.get(), total.get());
    });
}

__global__ void copyVectors(const float4* in, float4* out)
{
    out[threadNumber()] = in[threadNumber()];
}

void vectorCopy(bool, const Loop& loop)
{
    const Floats in(64 * mebi), out(64 * mebi);
    loop([&] { copyVectors<<<16 * mebi / threads, threads>>>(in.as<float4>(), out.as<float4>()); });
}

__global__ void triad(const float* a, const float* b, float* out)
{
    out[threadNumber()] = a[threadNumber()] + 3.0F * b[threadNumber()];
}

__global__ void triadOfFour(const float4* a, const float4* b, float4* out)
{
    const float4 x = a[threadNumber()], y = b[threadNumber()];
    out[threadNumber()] = {x.x + 3.0F * y.x, x.y + 3.0F * y.y, x.z + 3.0F * y.z, x.w + 3.0F * y.w};
}

void streamTriad(bool fixed, const Loop& loop)
{
    const Floats a(64 * mebi), b(64 * mebi), out(64 * mebi);
    loop([&] {
        if (fixed)
            triadOfFour<<<16 * mebi / threads, threads>>>(a.as<float4>(), b.as<float4>(), out.as<float4>());
        else
            triad<<<64 * mebi / threads, threads>>>(a.get(), b.get(), out.get());
    });
}

__global__ void dotProduct(const float4* a, const float4* b, unsigned count, float* total)
{
    float sum = 0;
    for (unsigned i = threadNumber(); i < count; i += threadCount()) {
        const float4 x = a[i];
        const float4 y = b[i];
        sum += x.x * y.x + x.y * y.y + x.z * y.z + x.w * y.w;
    }
    sum = blockSum(sum);
    if (threadIdx.x == 0)
        atomicAdd(total, sum);
}

void vectorDot(bool, const Loop& loop)
{
    const Floats a(64 * mebi), b(64 * mebi), total(1);
    const unsigned blocks = 16 * smCount();
    loop([&] { dotProduct<<<blocks, threads>>>(a.as<float4>(), b.as<float4>(), 16 * mebi, total.get()); });
}

} // namespace

int main(int argc, char** argv)
{
    return runCases(argc, argv,
                    {{"array-of-structures", arrayOfStructures},
                     {"run-per-thread", runPerThread},
                     {"library-per-query", libraryPerQuery},
                     {"window-per-thread", windowPerThread},
                     {"byte-at-a-time", byteAtATime},
                     {"one-total", oneTotal},
                     {"vector-copy", vectorCopy},
                     {"stream-triad", streamTriad},
                     {"vector-dot", vectorDot}});
}
