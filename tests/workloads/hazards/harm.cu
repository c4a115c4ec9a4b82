// Programs whose results or progress a replay, or a wait for the GPU, can change.

#include "hazards.h"

#include <cuda_profiler_api.h>

#include <atomic>
#include <chrono>
#include <thread>

__global__ void tick(int* count)
{
    ++*count;
}

__global__ void inside(int* count)
{
    ++*count;
}

__global__ void greet()
{
    printf("hello\n");
}

__global__ void nothing() {}

/// Gives up after half a second, and counts only if the host opened it.
__global__ void gate(const volatile int* opened, int round, int* count)
{
    for (const unsigned long long begin = nowNs(); nowNs() - begin < 500'000'000;) {
        if (*opened > round) {
            ++*count;
            return;
        }
    }
}

namespace {

/// Another thread counts in pinned memory, as a data loader fills its next batch.
void loader(int* count)
{
    int* pinned = nullptr;
    check(cudaMallocHost(&pinned, 4 << 20));
    volatile int& written = *pinned;
    written = 0;
    int expected = 0;
    std::atomic<bool> stop = false;
    std::thread writer([&] {
        for (; !stop; ++expected) {
            written = written + 1;
            std::this_thread::sleep_for(std::chrono::microseconds(100));
        }
    });
    for (int i = 0; i < 3; ++i)
        tick<<<1, 1>>>(count);
    check(cudaDeviceSynchronize());
    stop = true;
    writer.join();
    std::printf("undone writes: %d\n", expected - written);
}

/// It has pinned memory too, but no other thread.
void printing(int* count)
{
    int* pinned = nullptr;
    check(cudaMallocHost(&pinned, 4));
    for (int i = 0; i < 3; ++i) {
        tick<<<1, 1>>>(count);
        greet<<<1, 1>>>();
        check(cudaDeviceSynchronize());
    }
}

void fullMemory(int* count)
{
    void* spare = nullptr;
    check(cudaMalloc(&spare, std::size_t{2} << 30));
    void* filler = nullptr;
    for (std::size_t piece = std::size_t{8} << 30; piece >= 2 << 20; piece /= 2) {
        while (cudaMalloc(&filler, piece) == cudaSuccess) {
        }
    }
    cudaGetLastError();
    check(cudaFree(spare));
    for (int i = 0; i < 10; ++i)
        tick<<<1, 1>>>(count);
}

/// A benchmark holds the stream with a kernel until it has queued all its work.
void gated(int* count)
{
    int* opened = nullptr;
    check(cudaMallocHost(&opened, sizeof(int)));
    *opened = 0;
    cudaStream_t stream = newStream();
    cudaFuncAttributes loaded{};
    check(cudaFuncGetAttributes(&loaded, nothing)); // Loading it later would wait for the gate.
    for (int round = 0; round < 3; ++round) {
        gate<<<1, 1, 0, stream>>>(opened, round, count);
        check(cudaProfilerStart());
        for (int i = 0; i < 10; ++i)
            nothing<<<1, 1, 0, stream>>>();
        check(cudaProfilerStop());
        *static_cast<volatile int*>(opened) = round + 1;
        check(cudaStreamSynchronize(stream));
    }
}

void rounds(int* count)
{
    for (int round = 0; round < 3; ++round) {
        check(cudaProfilerStart());
        for (int i = 0; i < 50; ++i) {
            inside<<<1, 1>>>(count);
            check(cudaDeviceSynchronize());
        }
        check(cudaProfilerStop());
        for (int i = 0; i < 5; ++i)
            tick<<<1, 1>>>(count);
        check(cudaDeviceSynchronize());
    }
}

/// A graph of five kernels and two copies is launched 10 times before the range, 20 times in it and 10 times after.
void earlyGraph(int* count)
{
    constexpr std::size_t bytes = 64 << 20;
    const DeviceArray<char> from(bytes), to(bytes);
    cudaStream_t stream = newStream();
    check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    for (int i = 0; i < 5; ++i) {
        tick<<<1, 1, 0, stream>>>(count);
        if (i % 2 == 1)
            check(cudaMemcpyAsync(to.get(), from.get(), bytes, cudaMemcpyDeviceToDevice, stream));
    }
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t executable = nullptr;
    check(cudaStreamEndCapture(stream, &graph));
    check(cudaGraphInstantiate(&executable, graph));
    const auto launch = [&](int times) {
        for (int i = 0; i < times; ++i)
            check(cudaGraphLaunch(executable, stream));
        check(cudaStreamSynchronize(stream));
    };
    launch(10);
    check(cudaProfilerStart());
    launch(20);
    check(cudaProfilerStop());
    launch(10);
}

} // namespace

int main(int argc, char** argv)
{
    return runMode(argc, argv,
                   {{"loader", loader},
                    {"printing", printing},
                    {"full-memory", fullMemory},
                    {"gated", gated},
                    {"rounds", rounds},
                    {"early-graph", earlyGraph}});
}
