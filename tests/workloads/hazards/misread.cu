// Programs of which CUPTI gives a wrong or partial picture, with no error, and one whose figures are known.

#include "hazards.h"

#include <cuda.h>

#include <array>
#include <sys/wait.h>
#include <unistd.h>
#include <utility>

constexpr int knownBlocks = 132, knownThreads = 128;

/// One millisecond, and one coalesced load of four bytes for each thread.
__global__ void known(const int* input, int* count)
{
    holdAndCount(1000 + input[blockIdx.x * blockDim.x + threadIdx.x], count);
}

template <int>
struct Tile {};

template <class... Tiles>
struct Layout {};

template <int... Numbers>
Layout<Tile<Numbers>...> layoutOf(std::integer_sequence<int, Numbers...>);

template <class Shape, int Last>
__global__ void longNamed(int* count)
{
    holdAndCount(200, count);
}

__global__ void loopBody(int* count)
{
    holdAndCount(200, count);
}

__global__ void decide(int* count, cudaGraphConditionalHandle again)
{
    cudaGraphSetConditional(again, *count % 100 != 0 ? 1 : 0);
}

template <int Context>
__global__ void inContext(int* count)
{
    holdAndCount(200, count);
}

__global__ void increment(int* values)
{
    ++values[blockIdx.x * blockDim.x + threadIdx.x];
}

namespace {

void launchKnown(int* count)
{
    const DeviceArray<int> zeros(knownBlocks * knownThreads);
    for (int i = 0; i < 50; ++i)
        known<<<knownBlocks, knownThreads>>>(zeros.get(), count);
}

/// Forty modules of equal size, each with a kernel of its own name that runs five times for a millisecond.
template <bool Unloads>
void modules(int* count)
{
    for (int number = 0; number < 40; ++number) {
        const std::string name = "job" + std::to_string(number);
        const std::string ptx = ".version 7.0\n.target sm_75\n.address_size 64\n.visible .entry " + name +
                                R"((.param .u64 p) {
            .reg .u64 a, end, now; .reg .u32 b; .reg .pred q;
            mov.u64 end, %globaltimer; add.u64 end, end, )" +
                                std::to_string(1'000'000 + number) + R"(;
            L: mov.u64 now, %globaltimer; setp.lt.u64 q, now, end; @q bra L;
            mov.u32 b, %ctaid.x; setp.ne.u32 q, b, 0; @q ret; mov.u32 b, %tid.x; setp.ne.u32 q, b, 0; @q ret;
            ld.param.u64 a, [p]; red.add.u32 [a], 1; ret; })";
        CUmodule module = nullptr;
        CUfunction function = nullptr;
        void* argument = static_cast<void*>(&count);
        checkDriver(DRIVER(cuModuleLoadData)(&module, ptx.c_str()));
        checkDriver(DRIVER(cuModuleGetFunction)(&function, module, name.c_str()));
        for (int i = 0; i < 5; ++i)
            checkDriver(DRIVER(cuLaunchKernel)(function, 132, 1, 1, 128, 1, 1, 0, nullptr, &argument, nullptr));
        check(cudaDeviceSynchronize());
        if (Unloads)
            checkDriver(DRIVER(cuModuleUnload)(module));
    }
}

/// Two symbols of over 1,024 characters that differ only at the end, as CUTLASS's do.
void longNames(int* count)
{
    using Shape = decltype(layoutOf(std::make_integer_sequence<int, 150>()));
    for (int i = 0; i < 80; ++i)
        (i < 30 ? longNamed<Shape, 1> : longNamed<Shape, 2>)<<<132, 128>>>(count);
}

/// A WHILE node whose body runs 100 times, launched five times.
void graphLoop(int* count)
{
    cudaStream_t stream = newStream();
    cudaGraph_t graph = nullptr;
    check(cudaGraphCreate(&graph, 0));
    cudaGraphNodeParams loop{cudaGraphNodeTypeConditional};
    check(cudaGraphConditionalHandleCreate(&loop.conditional.handle, graph, 1, cudaGraphCondAssignDefault));
    loop.conditional.type = cudaGraphCondTypeWhile;
    loop.conditional.size = 1;
    cudaGraphNode_t node = nullptr;
#if CUDART_VERSION >= 13000
    check(cudaGraphAddNode(&node, graph, nullptr, nullptr, 0, &loop));
#else
    check(cudaGraphAddNode(&node, graph, nullptr, 0, &loop));
#endif
    check(cudaStreamBeginCaptureToGraph(stream, loop.conditional.phGraph_out[0], nullptr, nullptr, 0,
                                        cudaStreamCaptureModeGlobal));
    loopBody<<<264, 256, 0, stream>>>(count);
    decide<<<1, 1, 0, stream>>>(count, loop.conditional.handle);
    check(cudaStreamEndCapture(stream, nullptr));
    cudaGraphExec_t executable = nullptr;
    check(cudaGraphInstantiate(&executable, graph));
    for (int i = 0; i < 5; ++i) {
        check(cudaGraphLaunch(executable, stream));
        check(cudaStreamSynchronize(stream));
    }
}

/// Sixteen blocks in a green context of 16 SMs, and then in the whole GPU.
void greenContext(int* count)
{
    CUdevResource all{};
    CUdevResource part{};
    CUdevResourceDesc description = nullptr;
    CUgreenCtx green = nullptr;
    CUstream stream = nullptr;
    unsigned parts = 1;
    checkDriver(DRIVER(cuDeviceGetDevResource)(0, &all, CU_DEV_RESOURCE_TYPE_SM));
    checkDriver(DRIVER(cuDevSmResourceSplitByCount)(&part, &parts, &all, nullptr, 0, 16));
    checkDriver(DRIVER(cuDevResourceGenerateDesc)(&description, &part, 1));
    checkDriver(DRIVER(cuGreenCtxCreate)(&green, description, 0, CU_GREEN_CTX_DEFAULT_STREAM));
#if CUDA_VERSION >= 12050
    checkDriver(DRIVER(cuGreenCtxStreamCreate)(&stream, green, CU_STREAM_NON_BLOCKING, 0));
#else
    checkDriver(CUDA_ERROR_NOT_SUPPORTED);
#endif
    for (int i = 0; i < 50; ++i)
        inContext<1><<<16, 1024, 0, stream>>>(count);
    check(cudaStreamSynchronize(stream));
    for (int i = 0; i < 50; ++i)
        inContext<0><<<16, 1024>>>(count);
}

/// The host and a kernel take turns on 4 MiB of managed memory, 30 times.
void managed(int* /*count*/)
{
    constexpr int size = 1 << 20;
    int* values = nullptr;
    check(cudaMallocManaged(&values, size * sizeof(int)));
    for (int i = 0; i < size; ++i)
        values[i] = 0;
    for (int round = 0; round < 30; ++round) {
        increment<<<size / 256, 256>>>(values);
        check(cudaDeviceSynchronize());
        for (int i = 0; i < size; i += 1024)
            ++values[i];
    }
    std::printf("value: %d\n", values[0]);
}

/// Works for a second and a half, which is long enough for NVML to list it.
void slow(int* count)
{
    for (int i = 0; i < 30; ++i)
        launchKnown(count);
}

void scrubbedChild(int* count)
{
    launchKnown(count);
    check(cudaDeviceSynchronize());
    const char* libraries = std::getenv("LD_LIBRARY_PATH");
    const std::string kept = std::string("LD_LIBRARY_PATH=") + (libraries ? libraries : "");
    const std::array<const char*, 2> environment{kept.c_str(), nullptr};
    if (fork() == 0) {
        execle("/proc/self/exe", "misread", "slow", nullptr, environment.data());
        _exit(1);
    }
    wait(nullptr);
}

} // namespace

int main(int argc, char** argv)
{
    return runMode(argc, argv,
                   {{"known", launchKnown},
                    {"unload", modules<true>},
                    {"equal-size", modules<false>},
                    {"long-names", longNames},
                    {"graph-loop", graphLoop},
                    {"green", greenContext},
                    {"managed", managed},
                    {"slow", slow},
                    {"scrubbed-child", scrubbedChild}});
}
