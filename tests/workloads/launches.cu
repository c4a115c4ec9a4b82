// Ways of launching that a tracer can get wrong.
//
// Usage: launches MODE [COUNT]
//   mixed   threads, streams, a forked graph and a cooperative launch; prints a checksum of its results
//   storm   empty kernels, as fast as they can be launched
//   turns   a storm for each line of input; prints the microseconds that a launch took
//   busy    three threads launch 100 us kernels, one of them in graphs, until the input ends
//   alone   one thread launches them, without graphs
//   polled  the same, beside a thread that only asks whether an event is done
//   graphs  one thread launches a graph, and another that it captures again and again
//   queue   a deep queue of 1 ms kernels
//   single  a <<<1, 32>>> kernel that keeps the GPU "100% utilised"
//   ranged  a third of its launches lie between cudaProfilerStart and cudaProfilerStop
//   reset   calls cudaDeviceReset half way
//   fault   queues as `queue` does, and then writes through a bad pointer
//   endless returns from main while a kernel of COUNT milliseconds runs
//   abandon returns from main while another thread goes on launching
//   killed  queues as `queue` does, and dies by SIGKILL when half have ended

#include "workload.h"

#include <cooperative_groups.h>
#include <cuda_profiler_api.h>

#include <atomic>
#include <chrono>
#include <csignal>
#include <iostream>
#include <limits>
#include <numeric>
#include <thread>
#include <vector>

namespace {

constexpr unsigned cells = 1U << 20;

__global__ void empty() {}

__global__ void spin(long long cycles)
{
    const long long start = clock64();
    while (clock64() - start < cycles) {
    }
}

__global__ void stray(int* nowhere)
{
    *nowhere = 1;
}

/// Not idempotent, so a launch that is replayed without restoring memory changes the checksum.
template <unsigned Step>
__global__ void advance(unsigned* values)
{
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    values[i] = values[i] * 31 + i + Step;
}

__global__ void rotate(unsigned* values)
{
    const cooperative_groups::grid_group grid = cooperative_groups::this_grid();
    const unsigned next = values[(grid.thread_rank() + 1) % grid.size()];
    grid.sync();
    values[grid.thread_rank()] = next;
}

long launchGraph(unsigned* values, int count)
{
    const Range range("graph");
    cudaStream_t trunk = nullptr;
    cudaStream_t branch = nullptr;
    cudaEvent_t event = nullptr;
    check(cudaStreamCreate(&trunk));
    check(cudaStreamCreate(&branch));
    check(cudaEventCreate(&event));
    check(cudaStreamBeginCapture(trunk, cudaStreamCaptureModeGlobal));
    advance<3><<<cells / 256, 256, 0, trunk>>>(values);
    check(cudaEventRecord(event, trunk));
    check(cudaStreamWaitEvent(branch, event));
    advance<4><<<cells / 512, 256, 0, trunk>>>(values);
    advance<5><<<cells / 512, 256, 0, branch>>>(values + cells / 2);
    check(cudaEventRecord(event, branch));
    check(cudaStreamWaitEvent(trunk, event));
    check(cudaMemsetAsync(values, 1, 1024, trunk));
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t instance = nullptr;
    check(cudaStreamEndCapture(trunk, &graph));
    check(cudaGraphInstantiate(&instance, graph, 0));
    for (int i = 0; i < count; ++i)
        check(cudaGraphLaunch(instance, trunk));
    check(cudaStreamSynchronize(trunk));
    return 3L * count;
}

long mixed(int count)
{
    const DeviceArray<unsigned> array(cells);
    unsigned* values = array.get();
    const auto worker = [count](void (*kernel)(unsigned*), unsigned* half) {
        const Range range("worker");
        for (int i = 0; i < count; ++i)
            kernel<<<cells / 512, 256, 0, cudaStreamPerThread>>>(half);
        check(cudaStreamSynchronize(cudaStreamPerThread));
    };
    std::thread other(worker, advance<1>, values);
    worker(advance<2>, values + cells / 2);
    other.join();

    const long inGraph = launchGraph(values, count);
    void* arguments[] = {static_cast<void*>(&values)};
    check(cudaLaunchCooperativeKernel(reinterpret_cast<void*>(rotate), 8, 256, arguments));

    std::vector<unsigned> results(cells);
    check(cudaMemcpy(results.data(), values, cells * sizeof(unsigned), cudaMemcpyDeviceToHost));
    std::printf("checksum: %u\n", std::accumulate(results.begin(), results.end(), 0U,
                                                  [](unsigned sum, unsigned v) { return sum * 33 + v; }));
    return 2L * count + inGraph + 1;
}

long takeTurns(int count)
{
    long launches = 0;
    for (std::string line; std::getline(std::cin, line); launches += count) {
        const auto begin = std::chrono::steady_clock::now();
        for (int i = 0; i < count; ++i)
            empty<<<1, 1>>>();
        check(cudaDeviceSynchronize());
        const std::chrono::duration<double, std::micro> took = std::chrono::steady_clock::now() - begin;
        std::cout << took.count() / count << '\n' << std::flush;
    }
    return launches;
}

/// Steps of 20 kernels, each with a wait.
class BusyStream {
public:
    static constexpr int perStep = 20;

    explicit BusyStream(int cycles) : m_cycles(cycles)
    {
        check(cudaStreamCreateWithFlags(&m_stream, cudaStreamNonBlocking));
    }

    void capture()
    {
        cudaGraph_t graph = nullptr;
        if (m_graph)
            check(cudaGraphExecDestroy(m_graph));
        check(cudaStreamBeginCapture(m_stream, cudaStreamCaptureModeThreadLocal));
        launch();
        check(cudaStreamEndCapture(m_stream, &graph));
        check(cudaGraphInstantiate(&m_graph, graph, 0));
        check(cudaGraphDestroy(graph));
    }

    void step()
    {
        m_graph ? check(cudaGraphLaunch(m_graph, m_stream)) : launch();
        check(cudaStreamSynchronize(m_stream));
    }

private:
    void launch()
    {
        for (int i = 0; i < perStep; ++i)
            spin<<<32, 32, 0, m_stream>>>(m_cycles);
    }

    int m_cycles;
    cudaStream_t m_stream = nullptr;
    cudaGraphExec_t m_graph = nullptr;
};

long keepBusy(const std::string& mode, int cycles)
{
    std::atomic<bool> ended = false;
    std::atomic<long> launches = 0;
    std::vector<std::thread> threads;
    threads.emplace_back([&] {
        std::cin.ignore(std::numeric_limits<std::streamsize>::max());
        ended = true;
    });
    for (int i = 0; mode == "busy" && i < 2; ++i) {
        threads.emplace_back([&] {
            for (BusyStream plain(cycles); !ended; launches += BusyStream::perStep)
                plain.step();
        });
    }
    cudaEvent_t event = nullptr;
    check(cudaEventCreate(&event));
    if (mode == "polled") {
        threads.emplace_back([&] {
            for (; !ended; std::this_thread::sleep_for(std::chrono::microseconds(200)))
                check(cudaEventQuery(event));
        });
    }
    BusyStream own(cycles);
    BusyStream recaptured(cycles);
    if (mode == "busy" || mode == "graphs")
        own.capture();
    for (; !ended; launches += BusyStream::perStep) {
        own.step();
        if (mode == "graphs") {
            recaptured.capture();
            recaptured.step();
            launches += BusyStream::perStep;
        }
    }
    for (std::thread& thread : threads)
        thread.join();
    return launches;
}

void dieHalfWay(int count, int cycles)
{
    cudaEvent_t half = nullptr;
    check(cudaEventCreate(&half));
    for (int i = 0; i < count; ++i) {
        if (i == count / 2)
            check(cudaEventRecord(half));
        spin<<<256, 32>>>(cycles);
    }
    check(cudaEventSynchronize(half));
    std::raise(SIGKILL);
}

void leaveThreadLaunching(int cycles)
{
    std::thread([cycles] {
        while (true)
            spin<<<256, 32>>>(cycles);
    }).detach();
    std::this_thread::sleep_for(std::chrono::milliseconds(500));
}

} // namespace

int main(int argc, char** argv)
{
    const std::string mode = wordArgument(argc, argv, 1, "mixed");
    const int count = numberArgument(argc, argv, 2, 1000);
    if (mode == "mixed")
        return finish(mixed(count));
    if (mode == "turns")
        return finish(takeTurns(count));

    int cyclesPerMillisecond = 0;
    check(cudaDeviceGetAttribute(&cyclesPerMillisecond, cudaDevAttrClockRate, 0));
    if (mode == "busy" || mode == "alone" || mode == "polled" || mode == "graphs")
        return finish(keepBusy(mode, cyclesPerMillisecond / 10));
    if (mode == "killed")
        dieHalfWay(count, cyclesPerMillisecond);
    if (mode == "endless") {
        empty<<<1, 1>>>();
        spin<<<1, 32>>>(1);
        check(cudaDeviceSynchronize());
        spin<<<1, 32>>>(static_cast<long long>(cyclesPerMillisecond) * count);
        std::this_thread::sleep_for(std::chrono::milliseconds(200));
        return 0;
    }
    if (mode == "abandon") {
        check(cudaFree(nullptr));
        leaveThreadLaunching(cyclesPerMillisecond / count);
        return 0;
    }
    for (int i = 0; i < count; ++i) {
        if (mode == "reset" && i == count / 2)
            check(cudaDeviceReset());
        if (mode == "ranged" && (i == count / 3 || i == 2 * (count / 3))) {
            check(cudaDeviceSynchronize());
            check(i == count / 3 ? cudaProfilerStart() : cudaProfilerStop());
        }
        if (mode == "queue" || mode == "single" || mode == "fault")
            spin<<<mode == "single" ? 1 : 256, 32>>>(cyclesPerMillisecond);
        else
            empty<<<1, 1>>>();
    }
    if (mode == "fault")
        stray<<<1, 1>>>(nullptr);
    return finish(count);
}
