// A repeating step of 25 kernels in the manner of a transformer layer, from a microsecond to most of a millisecond.
// The kernel of the named stage is given 5% more rows than the others.
//
// Usage: steps [STEPS] [STAGE]

#include "workload.h"

#include <cuda_fp16.h>

#include <functional>
#include <vector>

namespace {

constexpr int tokens = 20480;
constexpr int mostTokens = tokens + tokens / 20;
constexpr int width = 256;
constexpr int hidden = 1024;
constexpr int window = 32;
constexpr int vocabulary = 32768;
constexpr int tile = 16;

__device__ unsigned scramble(unsigned x)
{
    x = (x ^ (x >> 16)) * 0x45d9f3bU;
    x = (x ^ (x >> 16)) * 0x45d9f3bU;
    return x ^ (x >> 16);
}

__device__ unsigned element()
{
    return blockIdx.x * blockDim.x + threadIdx.x;
}

__device__ float warpSum(float value)
{
    for (int offset = 16; offset > 0; offset /= 2)
        value += __shfl_xor_sync(~0U, value, offset);
    return value;
}

__global__ void fillRandom(float* out)
{
    out[element()] = static_cast<float>(scramble(element()) >> 8) * 0x1p-27F - 0.0625F;
}

__global__ void embedTokens(const unsigned* ids, const float* table, float* out)
{
    out[element()] = table[ids[blockIdx.x] * width + threadIdx.x];
}

__global__ void addPositions(float* x)
{
    x[element()] += __sinf(static_cast<float>(blockIdx.x % 2048) * __expf(-0.03F * threadIdx.x));
}

template <bool Centred>
__global__ void normalize(const float* in, float* out)
{
    const unsigned first = element() / 32 * width + threadIdx.x % 32;
    float sum = 0;
    float squares = 0;
    for (int i = 0; i < width; i += 32) {
        sum += in[first + i];
        squares += in[first + i] * in[first + i];
    }
    const float mean = Centred ? warpSum(sum) / width : 0;
    const float scale = rsqrtf(warpSum(squares) / width - mean * mean + 1e-5F);
    for (int i = 0; i < width; i += 32)
        out[first + i] = (in[first + i] - mean) * scale;
}

template <int Inner, int Columns>
__global__ void matmul(const float* in, const float* weights, float* out)
{
    __shared__ float left[tile][tile];
    __shared__ float right[tile][tile];
    const unsigned row = blockIdx.y * tile + threadIdx.y;
    const unsigned column = blockIdx.x * tile + threadIdx.x;
    float sum = 0;
    for (int first = 0; first < Inner; first += tile) {
        left[threadIdx.y][threadIdx.x] = in[row * Inner + first + threadIdx.x];
        right[threadIdx.y][threadIdx.x] = weights[(first + threadIdx.y) * Columns + column];
        __syncthreads();
        for (int k = 0; k < tile; ++k)
            sum += left[threadIdx.y][k] * right[k][threadIdx.x];
        __syncthreads();
    }
    out[row * Columns + column] = sum;
}

__global__ void rotatePairs(float2* x)
{
    const float angle = static_cast<float>(blockIdx.x % 2048) * powf(1e-4F, threadIdx.x / 128.0F);
    const float2 p = x[element()];
    x[element()] = make_float2(p.x * cosf(angle) - p.y * sinf(angle), p.x * sinf(angle) + p.y * cosf(angle));
}

__global__ void attentionScores(const float* x, float* scores)
{
    const unsigned query = element() / 32;
    for (unsigned key = 0; key < window; ++key) {
        float sum = 0;
        for (unsigned i = threadIdx.x % 32; i < width; i += 32)
            sum += x[query * width + i] * x[(query / window * window + key) * width + i];
        sum = warpSum(sum);
        if (threadIdx.x % 32 == key)
            scores[element()] = sum / width;
    }
}

__global__ void softmaxWindow(float* scores)
{
    const float weight = __expf(fminf(scores[element()], 20.0F));
    scores[element()] = weight / warpSum(weight);
}

__global__ void attentionMix(const float* scores, const float* values, float* out)
{
    float sum = 0;
    for (unsigned key = 0; key < window; ++key)
        sum += scores[blockIdx.x * window + key] * values[(blockIdx.x / window * window + key) * width + threadIdx.x];
    out[element()] = sum;
}

__global__ void dropout(float* x, unsigned seed)
{
    x[element()] = scramble(element() ^ seed) % 10 == 0 ? 0 : x[element()] / 0.9F;
}

__global__ void addResidual(const float4* in, float4* x)
{
    const float4 a = in[element()];
    const float4 b = x[element()];
    x[element()] = make_float4(a.x + b.x, a.y + b.y, a.z + b.z, a.w + b.w);
}

__global__ void gelu(float* x)
{
    x[element()] *= 0.5F + 0.5F * erff(x[element()] * 0.70710678F);
}

__global__ void crossEntropy(const float* logits, const unsigned* ids, float* losses)
{
    const unsigned row = element() / 32;
    float sum = 0;
    for (unsigned i = threadIdx.x % 32; i < hidden; i += 32)
        sum += __expf(logits[row * hidden + i]);
    sum = warpSum(sum);
    if (threadIdx.x % 32 == 0)
        losses[row] = __logf(sum) - logits[row * hidden + ids[row] % hidden];
}

__global__ void meanLoss(const float* losses, int rows, float* total)
{
    float sum = 0;
    for (int i = static_cast<int>(threadIdx.x); i < rows; i += 32)
        sum += losses[i];
    *total = warpSum(sum) / rows;
}

__global__ void transposeRows(const float* in, float* out)
{
    out[threadIdx.x * mostTokens + blockIdx.x] = in[element()];
}

__global__ void biasGradient(const float* in, float* sums)
{
    float sum = 0;
    for (unsigned row = blockIdx.x * tile; row < (blockIdx.x + 1) * tile; ++row)
        sum += in[row * width + threadIdx.x];
    atomicAdd(&sums[threadIdx.x], sum);
}

__global__ void scatterGradient(const unsigned* ids, const float* in, float* gradient)
{
    atomicAdd(&gradient[ids[blockIdx.x] * width + threadIdx.x], in[element()]);
}

__global__ void gradientNorms(const float* gradient, float* norms)
{
    const float squares = warpSum(gradient[element()] * gradient[element()]);
    if (threadIdx.x % 32 == 0)
        norms[element() / 32] = squares;
}

__global__ void adamUpdate(float* gradient, float2* moments, float* table)
{
    const float g = gradient[element()];
    const float2 old = moments[element()];
    const float2 next = make_float2(0.9F * old.x + 0.1F * g, 0.99F * old.y + 0.01F * g * g);
    moments[element()] = next;
    table[element()] -= 1e-6F * next.x * rsqrtf(next.y + 1e-8F);
    gradient[element()] = 0;
}

__global__ void castToHalf(const float2* in, __half2* out)
{
    out[element()] = __float22half2_rn(in[element()]);
}

__global__ void nextTokens(unsigned* ids, unsigned seed)
{
    ids[element()] = scramble(element() + seed) % vocabulary;
}

struct Stage {
    std::string name;
    std::function<void(int rows)> launch;
};

template <class To, class From>
To* as(From* pointer)
{
    return reinterpret_cast<To*>(pointer);
}

} // namespace

int main(int argc, char** argv)
{
    constexpr std::size_t narrowSize = std::size_t{vocabulary} * width;
    constexpr std::size_t wideSize = std::size_t{mostTokens} * hidden;
    const DeviceArray<float> memory(8 * narrowSize + wideSize);
    const DeviceArray<unsigned> tokenIds(mostTokens);
    float* const table = memory.get();
    float* const weights = table + narrowSize;
    float* const x = weights + narrowSize;
    float* const y = x + narrowSize;
    float* const small = y + narrowSize;
    float* const gradient = small + narrowSize;
    float* const moments = gradient + narrowSize;
    float* const wide = moments + 2 * narrowSize;
    unsigned* const ids = tokenIds.get();
    unsigned seed = 0;
    fillRandom<<<5 * narrowSize / 256, 256>>>(table);
    // The further rows of a slowed stage need tokens too. Were they all 0, they would cost far more or less than
    // others.
    nextTokens<<<mostTokens / 256, 256>>>(ids, seed);

    const dim3 square(tile, tile);
    const auto tiles = [](int columns, int rows) { return dim3(columns / tile, rows / tile); };
    const std::vector<Stage> stages{
        {"nextTokens", [&](int n) { nextTokens<<<n / 256, 256>>>(ids, seed); }},
        {"embedTokens", [&](int n) { embedTokens<<<n, width>>>(ids, table, x); }},
        {"addPositions", [&](int n) { addPositions<<<n, width>>>(x); }},
        {"normalize<true>", [&](int n) { normalize<true><<<n / 8, 256>>>(x, y); }},
        {"matmul<256, 256>", [&](int n) { matmul<width, width><<<tiles(width, n), square>>>(y, weights, wide); }},
        {"rotatePairs", [&](int n) { rotatePairs<<<n, width / 2>>>(as<float2>(wide)); }},
        {"attentionScores", [&](int n) { attentionScores<<<n / 8, 256>>>(wide, small); }},
        {"softmaxWindow", [&](int n) { softmaxWindow<<<n / 8, 256>>>(small); }},
        {"attentionMix", [&](int n) { attentionMix<<<n, width>>>(small, wide, y); }},
        {"dropout", [&](int n) { dropout<<<n, width>>>(y, seed); }},
        {"addResidual", [&](int n) { addResidual<<<n / 4, width>>>(as<float4>(y), as<float4>(x)); }},
        {"normalize<false>", [&](int n) { normalize<false><<<n / 8, 256>>>(x, y); }},
        {"matmul<256, 64>", [&](int n) { matmul<width, 64><<<tiles(64, n), square>>>(y, weights, small); }},
        {"matmul<64, 1024>", [&](int n) { matmul<64, hidden><<<tiles(hidden, n), square>>>(small, weights, wide); }},
        {"gelu", [&](int n) { gelu<<<n * 4, 256>>>(wide); }},
        {"crossEntropy", [&](int n) { crossEntropy<<<n / 8, 256>>>(wide, ids, small); }},
        {"meanLoss", [&](int n) { meanLoss<<<1, 32>>>(small, n, small + mostTokens); }},
        {"matmul<1024, 128>", [&](int n) { matmul<hidden, 128><<<tiles(128, n), square>>>(wide, weights, y); }},
        {"transposeRows", [&](int n) { transposeRows<<<n, width>>>(y, wide); }},
        {"biasGradient", [&](int n) { biasGradient<<<n / tile, width>>>(y, small); }},
        {"scatterGradient", [&](int n) { scatterGradient<<<n, width>>>(ids, y, gradient); }},
        {"gradientNorms", [&](int n) { gradientNorms<<<n, width>>>(gradient, small); }},
        {"adamUpdate", [&](int n) { adamUpdate<<<n, width>>>(gradient, as<float2>(moments), table); }},
        {"castToHalf", [&](int n) { castToHalf<<<n, width / 2>>>(as<float2>(table), as<__half2>(wide)); }},
        {"fillRandom", [&](int n) { fillRandom<<<n / 4, 256>>>(small); }},
    };

    const std::string slowed = wordArgument(argc, argv, 2, "");
    bool known = slowed.empty();
    for (const Stage& stage : stages)
        known = known || stage.name == slowed;
    if (!known) {
        std::fprintf(stderr, "There is no stage named %s\n", slowed.c_str());
        return 2;
    }

    long launches = 2;
    for (int step = 0; step < numberArgument(argc, argv, 1, 40); ++step) {
        const Range range("step");
        seed = static_cast<unsigned>(step) * mostTokens;
        for (const Stage& stage : stages) {
            stage.launch(stage.name == slowed ? mostTokens : tokens);
            ++launches;
        }
        float loss = 0;
        check(cudaMemcpy(&loss, small + mostTokens, sizeof loss, cudaMemcpyDeviceToHost));
    }
    return finish(launches);
}
