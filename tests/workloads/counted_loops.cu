// Loops in which counter passes could go wrong. Each prints its result.
//
// Usage: counted_loops pair|graph|changing|reset

#include "workload.h"

namespace {

constexpr int steps = 60;

__global__ void add(int* total)
{
    atomicAdd(total, 1);
}

__global__ void addInGraph(int* total)
{
    atomicAdd(total, 1);
}

__global__ void consume(const volatile int* flag, int step)
{
    while (*flag <= step) {
    }
}

__global__ void produce(volatile int* flag, int step)
{
    *flag = step + 1;
}

__global__ void spin(int* total, int rounds)
{
    for (int i = 0; i < rounds; ++i)
        atomicAdd(total, 1);
}

cudaStream_t newStream()
{
    cudaStream_t stream = nullptr;
    check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    return stream;
}

} // namespace

int main(int argc, char** argv)
{
    const std::string mode = wordArgument(argc, argv, 1, "pair");
    const DeviceArray<int> values(2);
    int* total = values.get();
    check(cudaMemset(total, 0, 2 * sizeof(int)));
    check(cudaDeviceSynchronize());
    cudaStream_t first = newStream();
    cudaStream_t second = newStream();
    cudaFuncAttributes attributes{};
    check(cudaFuncGetAttributes(&attributes, produce)); // Loading it later would wait for the consumer.
    cudaGraphExec_t runnable = nullptr;
    if (mode == "graph") {
        cudaGraph_t graph = nullptr;
        check(cudaStreamBeginCapture(first, cudaStreamCaptureModeGlobal));
        add<<<1, 32, 0, first>>>(total);
        addInGraph<<<1, 32, 0, first>>>(total);
        check(cudaStreamEndCapture(first, &graph));
        check(cudaGraphInstantiate(&runnable, graph));
    }
    for (int step = 0; step < (mode == "reset" ? 8 : steps); ++step) {
        add<<<1, 32, 0, first>>>(total);
        if (mode == "pair") {
            consume<<<1, 1, 0, first>>>(total + 1, step);
            produce<<<1, 1, 0, second>>>(total + 1, step);
        } else if (mode == "graph") {
            check(cudaGraphLaunch(runnable, first));
        }
        spin<<<1, 32, 0, first>>>(total, mode == "changing" ? 1000 << (step % 4) : 1000);
        check(cudaDeviceSynchronize());
    }
    int result = 0;
    check(cudaMemcpy(&result, total, sizeof result, cudaMemcpyDeviceToHost));
    std::printf("total: %d\n", result);
    if (mode == "reset") {
        check(cudaDeviceReset());
        std::exit(0);
    }
}
