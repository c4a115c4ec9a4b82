// Each way in which CUDA orders work, as a loop whose right dependencies are plain. Usage: dependencies NAME [STEPS]
// `dependencies turns LAUNCHES` is for tests/bench/overhead.py: launch-bound steps with a fork and a join.

#include "pairs/pair.h"

#include <iostream>
#include <thread>

namespace {

__device__ unsigned long long nowNs()
{
    unsigned long long now = 0;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    return now;
}

/// Few blocks, so that kernels on different streams do not compete.
__device__ void spin(unsigned microseconds)
{
    const unsigned long long begin = nowNs();
    while (nowNs() - begin < microseconds * 1000ULL) {
    }
}

__global__ void first(unsigned microseconds)
{
    spin(microseconds);
}

__global__ void longBranch(unsigned microseconds)
{
    spin(microseconds);
}

__global__ void shortBranch(unsigned microseconds)
{
    spin(microseconds);
}

__global__ void last(unsigned microseconds)
{
    spin(microseconds);
}

cudaStream_t newStream(unsigned flags = cudaStreamNonBlocking)
{
    cudaStream_t stream = nullptr;
    check(cudaStreamCreateWithFlags(&stream, flags));
    return stream;
}

void waitFor(cudaStream_t waiting, cudaStream_t awaited)
{
    cudaEvent_t event = nullptr;
    check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
    check(cudaEventRecord(event, awaited));
    check(cudaStreamWaitEvent(waiting, event));
    check(cudaEventDestroy(event));
}

/// 100 + max(1000, 400) + 100 µs.
void forkAndJoin(cudaStream_t main, cudaStream_t side, unsigned scale = 1)
{
    first<<<8, 32, 0, main>>>(100 * scale);
    waitFor(side, main);
    longBranch<<<8, 32, 0, main>>>(1000 * scale);
    shortBranch<<<8, 32, 0, side>>>(400 * scale);
    waitFor(main, side);
    last<<<8, 32, 0, main>>>(100 * scale);
}

void events(const Loop& loop)
{
    cudaStream_t main = newStream();
    cudaStream_t side = newStream();
    loop([&] { forkAndJoin(main, side); });
}

void graph(const Loop& loop)
{
    cudaStream_t main = newStream();
    cudaStream_t side = newStream();
    loopAsGraph(main, [&] { forkAndJoin(main, side); }, loop);
}

void blockingStreams(const Loop& loop)
{
    cudaStream_t one = newStream(cudaStreamDefault);
    cudaStream_t other = nullptr;
    check(cudaStreamCreateWithPriority(&other, cudaStreamDefault, -1));
    loop([&] {
        first<<<8, 32>>>(100);
        longBranch<<<8, 32, 0, one>>>(1000);
        shortBranch<<<8, 32, 0, other>>>(400);
        last<<<8, 32>>>(100);
    });
}

/// The host waits for the long branch alone, by its stream and by an event in turn.
void hostWaits(const Loop& loop)
{
    cudaStream_t side = newStream();
    cudaEvent_t done = nullptr;
    check(cudaEventCreate(&done));
    loop([&] {
        shortBranch<<<8, 32, 0, side>>>(400);
        longBranch<<<8, 32, 0, cudaStreamPerThread>>>(500);
        check(cudaStreamSynchronize(cudaStreamPerThread));
        longBranch<<<8, 32>>>(500);
        check(cudaEventRecord(done));
        check(cudaEventSynchronize(done));
        last<<<8, 32>>>(1);
    });
}

void hostFunctions(const Loop& loop)
{
    static const auto work = [](void* calls) {
        ++*static_cast<int*>(calls);
        for (const auto end = Clock::now() + std::chrono::microseconds(500); Clock::now() < end;)
            std::this_thread::yield();
    };
    cudaStream_t stream = newStream();
    int calls = 0;
    loop([&] {
        first<<<8, 32, 0, stream>>>(100);
        check(cudaLaunchHostFunc(stream, work, &calls));
        longBranch<<<8, 32, 0, stream>>>(1000);
        check(cudaStreamAddCallback(stream, [](cudaStream_t, cudaError_t, void* data) { work(data); }, &calls, 0));
    });
    std::printf("host functions: %d\n", calls);
}

/// The queue holds too little to hide the host's 20 ms behind the GPU's 30.
void fullQueue(const Loop& loop)
{
    loop([] {
        for (int i = 0; i < 3000; ++i)
            first<<<8, 32>>>(10);
        last<<<8, 32>>>(10);
        for (const auto end = Clock::now() + std::chrono::milliseconds(20); Clock::now() < end;)
            std::this_thread::yield();
    });
}

int turns(int launches)
{
    cudaStream_t main = newStream();
    cudaStream_t side = newStream();
    const Step step = [&] {
        forkAndJoin(main, side, 0);
        for (int i = 4; i < launches; ++i)
            first<<<8, 32, 0, main>>>(0);
        check(cudaStreamSynchronize(main));
    };
    for (std::string line; std::getline(std::cin, line);)
        std::cout << microsecondsPerStep(step, 50) << '\n' << std::flush;
    return 0;
}

} // namespace

int main(int argc, char** argv)
{
    const std::map<std::string, void (*)(const Loop&)> programs{
        {"events", events},        {"graph", graph},          {"blocking-streams", blockingStreams},
        {"host-waits", hostWaits}, {"full-queue", fullQueue}, {"host-functions", hostFunctions}};
    const std::string name = wordArgument(argc, argv, 1, "");
    const int number = numberArgument(argc, argv, 2, 30);
    if (name == "turns")
        return turns(number);
    if (programs.count(name) == 0) {
        std::fprintf(stderr, "There is no program %s\n", name.c_str());
        return 2;
    }
    programs.at(name)([&](const Step& step) { std::printf("step: %.3f\n", microsecondsPerStep(step, number)); });
    return 0;
}
