// Native programs that lose device memory, and one that does not. A trailing comment marks the line to blame.
//
// Usage: memory_leaks NAME
//   malloc  of three cudaMalloc calls in each step, one is never freed: 4 MiB a step
//   pool    of three cudaMallocAsync calls in each step, one is never freed: 2 MiB a step
//   healthy frees all that a step allocates, and holds an arena of 1 GiB from start to end

#include "workload.h"

namespace {

constexpr int steps = 200;
constexpr unsigned cells = 1U << 20;
constexpr unsigned threads = 256;
constexpr std::size_t bytes = cells * sizeof(float);

__global__ void fill(float* values, float start)
{
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    values[i] = start + static_cast<float>(i % 97);
}

__global__ void smooth(const float* from, float* to)
{
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    to[i] = (from[i] + from[(i + 1) % cells]) / 2;
}

__global__ void halve(const float* from, float* to)
{
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    to[i] = from[2 * i] + from[2 * i + 1];
}

/// Launches three kernels and waits for them. The output needs half as many cells as the others.
long filter(float* input, float* scratch, float* output, int step, cudaStream_t stream)
{
    fill<<<cells / threads, threads, 0, stream>>>(input, static_cast<float>(step));
    smooth<<<cells / threads, threads, 0, stream>>>(input, scratch);
    halve<<<cells / 2 / threads, threads, 0, stream>>>(scratch, output);
    check(cudaStreamSynchronize(stream));
    return 3;
}

[[gnu::noinline]] long mallocStep(int step, cudaStream_t stream)
{
    float* input = nullptr;
    float* scratch = nullptr;
    float* output = nullptr;
    check(cudaMalloc(&input, bytes));
    check(cudaMalloc(&scratch, bytes)); // planted: malloc
    check(cudaMalloc(&output, bytes / 2));
    const long launches = filter(input, scratch, output, step, stream);
    check(cudaFree(input));
    check(cudaFree(output));
    return launches;
}

[[gnu::noinline]] long poolStep(int step, cudaStream_t stream)
{
    float* input = nullptr;
    float* scratch = nullptr;
    float* output = nullptr;
    check(cudaMallocAsync(&input, bytes, stream));
    check(cudaMallocAsync(&scratch, bytes, stream));
    check(cudaMallocAsync(&output, bytes / 2, stream)); // planted: pool
    const long launches = filter(input, scratch, output, step, stream);
    check(cudaFreeAsync(input, stream));
    check(cudaFreeAsync(scratch, stream));
    return launches;
}

[[gnu::noinline]] long healthyStep(float* output, int step, cudaStream_t stream)
{
    float* input = nullptr;
    float* scratch = nullptr;
    check(cudaMalloc(&input, bytes));
    check(cudaMallocAsync(&scratch, bytes, stream));
    const long launches = filter(input, scratch, output, step, stream);
    check(cudaFreeAsync(scratch, stream));
    check(cudaFree(input));
    return launches;
}

} // namespace

int main(int argc, char** argv)
{
    const std::string name = wordArgument(argc, argv, 1, "");
    if (name != "malloc" && name != "pool" && name != "healthy") {
        std::fprintf(stderr, "Usage: memory_leaks malloc|pool|healthy\n");
        return 2;
    }
    cudaStream_t stream = nullptr;
    check(cudaStreamCreate(&stream));
    long launches = 0;
    if (name == "healthy") {
        const DeviceArray<float> arena(std::size_t{256} * cells);
        for (int step = 0; step < steps; ++step)
            launches += healthyStep(arena.get() + static_cast<std::size_t>(step) * cells, step, stream);
    } else {
        for (int step = 0; step < steps; ++step)
            launches += name == "malloc" ? mallocStep(step, stream) : poolStep(step, stream);
    }
    check(cudaStreamDestroy(stream));
    return finish(launches);
}
