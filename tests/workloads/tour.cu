// An image pipeline with the usual mistakes: the GPU waits while the host decodes, frames are uploaded from pageable
// memory, the histogram runs on four SMs, the transpose reads down columns, and the blur has too few threads.
//
// Usage: tour [slow|fixed] [FRAMES]

#include "workload.h"

#include <cstdint>
#include <vector>

namespace {

constexpr int side = 2048;
constexpr int pixels = side * side;
constexpr int tile = 32;
constexpr int bins = 256;
constexpr int blurRadius = 4;
constexpr int toneSteps = 6;

__global__ void transposeByColumn(const float* in, float* out)
{
    const unsigned x = blockIdx.x * tile + threadIdx.x;
    for (unsigned y = blockIdx.y * tile + threadIdx.y; y < (blockIdx.y + 1) * tile; y += blockDim.y)
        out[y * side + x] = in[x * side + y];
}

__global__ void transposeTiled(const float* in, float* out)
{
    __shared__ float staged[tile][tile + 1];
    for (unsigned row = threadIdx.y; row < tile; row += blockDim.y)
        staged[row][threadIdx.x] = in[(blockIdx.y * tile + row) * side + blockIdx.x * tile + threadIdx.x];
    __syncthreads();
    for (unsigned row = threadIdx.y; row < tile; row += blockDim.y)
        out[(blockIdx.x * tile + row) * side + blockIdx.y * tile + threadIdx.x] = staged[threadIdx.x][row];
}

__device__ __forceinline__ float pixelAt(const float* image, int x, int y)
{
    return image[min(max(y, 0), side - 1) * side + x];
}

__global__ void blurColumns(const float* in, float* out)
{
    for (unsigned i = blockIdx.x * blockDim.x + threadIdx.x; i < pixels; i += gridDim.x * blockDim.x) {
        const auto x = static_cast<int>(i % side);
        const auto y = static_cast<int>(i / side);
        float sum = 0;
        for (int dy = -blurRadius; dy <= blurRadius; ++dy)
            sum += pixelAt(in, x, y + dy);
        out[i] = sum * (1.0F / (2 * blurRadius + 1));
    }
}

__global__ void denoise(const float* in, float* out)
{
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    const float measured = in[i];
    float estimate = measured;
    for (int step = 0; step < 160; ++step) {
        const float error = estimate - measured * 0.98F;
        estimate -= 0.05F * error * rsqrtf(1.0F + error * error);
    }
    out[i] = estimate;
}

__global__ void histogram(const float* image, unsigned* counts)
{
    __shared__ unsigned local[bins];
    local[threadIdx.x] = 0;
    __syncthreads();
    for (unsigned i = blockIdx.x * blockDim.x + threadIdx.x; i < pixels; i += gridDim.x * blockDim.x)
        atomicAdd(&local[min(static_cast<int>(image[i] * bins), bins - 1)], 1U);
    __syncthreads();
    atomicAdd(&counts[threadIdx.x], local[threadIdx.x]);
}

__global__ void toneCurve(float4* image, float gain)
{
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    const float4 p = image[i];
    image[i] = make_float4(p.x * gain, p.y * gain, p.z * gain, p.w * gain);
}

/// Stands for a decoder: it writes an eighth of the rows anew.
void decodeFrame(float* frame, int number)
{
    const Range range("decode");
    auto noise = static_cast<std::uint32_t>(number + 1);
    for (int i = number % 8 * (pixels / 8); i < (number % 8 + 1) * (pixels / 8); ++i) {
        noise = noise * 1664525U + 1013904223U;
        frame[i] = static_cast<float>(noise >> 8) * 0x1p-24F;
    }
}

class Pipeline {
public:
    explicit Pipeline(bool fixed) : m_fixed(fixed), m_pageable(pixels)
    {
        const Range range("set up");
        check(cudaStreamCreate(&m_stream));
        check(cudaStreamCreate(&m_statistics));
        check(cudaEventCreateWithFlags(&m_uploaded, cudaEventDisableTiming));
        check(cudaEventCreateWithFlags(&m_blurred, cudaEventDisableTiming));
        check(cudaMallocHost(&m_hostCounts, bins * sizeof(unsigned)));
        if (fixed)
            check(cudaHostRegister(m_pageable.data(), pixels * sizeof(float), cudaHostRegisterDefault));

        cudaGraph_t graph = nullptr;
        check(cudaStreamBeginCapture(m_stream, cudaStreamCaptureModeGlobal));
        for (int step = 0; step < toneSteps; ++step)
            toneCurve<<<pixels / 4 / 256, 256, 0, m_stream>>>(reinterpret_cast<float4*>(m_second.get()), 0.99F);
        check(cudaStreamEndCapture(m_stream, &graph));
        check(cudaGraphInstantiate(&m_tone, graph, 0));
    }

    /// Returns the number of kernels.
    int process(int number)
    {
        const Range range("frame");
        check(cudaEventSynchronize(m_uploaded));
        decodeFrame(m_pageable.data(), number);
        upload();
        filter();
        measure();
        if (!m_fixed)
            check(cudaDeviceSynchronize());
        return 6 + toneSteps;
    }

private:
    void upload()
    {
        const Range range("upload");
        check(cudaMemcpyAsync(m_first.get(), m_pageable.data(), pixels * sizeof(float), cudaMemcpyHostToDevice,
                              m_stream));
        check(cudaEventRecord(m_uploaded, m_stream));
    }

    void filter()
    {
        const Range range("filter");
        const dim3 tiles(side / tile, side / tile);
        const auto transpose = m_fixed ? transposeTiled : transposeByColumn;
        for (int pass = 0; pass < 2; ++pass) {
            const Range passRange(pass == 0 ? "blur down" : "blur across");
            blurColumns<<<m_fixed ? pixels / 256 : 144, m_fixed ? 256 : 128, 0, m_stream>>>(m_first.get(),
                                                                                            m_second.get());
            transpose<<<tiles, dim3(tile, 8), 0, m_stream>>>(m_second.get(), m_first.get());
        }
        check(cudaEventRecord(m_blurred, m_stream));
        denoise<<<pixels / 256, 256, 0, m_stream>>>(m_first.get(), m_second.get());
        check(cudaGraphLaunch(m_tone, m_stream));
    }

    void measure()
    {
        const Range range("statistics");
        check(cudaStreamWaitEvent(m_statistics, m_blurred));
        check(cudaMemsetAsync(m_counts.get(), 0, bins * sizeof(unsigned), m_statistics));
        histogram<<<m_fixed ? 1024 : 4, bins, 0, m_statistics>>>(m_first.get(), m_counts.get());
        check(cudaMemcpyAsync(m_hostCounts, m_counts.get(), bins * sizeof(unsigned), cudaMemcpyDeviceToHost,
                              m_statistics));
    }

    bool m_fixed;
    std::vector<float> m_pageable;
    DeviceArray<float> m_first{pixels};
    DeviceArray<float> m_second{pixels};
    DeviceArray<unsigned> m_counts{bins};
    unsigned* m_hostCounts = nullptr;
    cudaStream_t m_stream = nullptr;
    cudaStream_t m_statistics = nullptr;
    cudaEvent_t m_uploaded = nullptr;
    cudaEvent_t m_blurred = nullptr;
    cudaGraphExec_t m_tone = nullptr;
};

} // namespace

int main(int argc, char** argv)
{
    Pipeline pipeline(wordArgument(argc, argv, 1, "slow") == "fixed");
    long launches = 0;
    for (int frame = 0; frame < numberArgument(argc, argv, 2, 600); ++frame)
        launches += pipeline.process(frame);
    return finish(launches);
}
