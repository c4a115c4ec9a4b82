// Programs whose kernels launch work themselves. Each of 20 parents starts a child that fills the GPU for 2 ms.

#include "hazards.h"

__global__ void child(int* count)
{
    holdAndCount(2000, count);
}

__global__ void parent([[maybe_unused]] int* count)
{
#ifndef __clang__ // The linter cannot parse a launch in device code.
    child<<<528, 256, 0, cudaStreamFireAndForget>>>(count);
#endif
}

__global__ void graphParent([[maybe_unused]] cudaGraphExec_t graph)
{
#ifndef __clang__
    cudaGraphLaunch(graph, cudaStreamGraphFireAndForget);
#endif
}

__global__ void between(int* count)
{
    ++*count;
}

namespace {

void childKernels(int* count)
{
    for (int i = 0; i < 20; ++i) {
        parent<<<1, 1>>>(count);
        between<<<1, 1>>>(count);
    }
}

template <class Launch>
cudaGraphExec_t graphOf(cudaStream_t stream, unsigned long long flags, const Launch& launch)
{
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t executable = nullptr;
    check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    launch();
    check(cudaStreamEndCapture(stream, &graph));
    check(cudaGraphInstantiate(&executable, graph, flags));
    return executable;
}

void childGraphs(int* count)
{
    cudaStream_t stream = newStream();
    cudaGraphExec_t inner =
        graphOf(stream, cudaGraphInstantiateFlagDeviceLaunch, [&] { child<<<528, 256, 0, stream>>>(count); });
    check(cudaGraphUpload(inner, stream));
    cudaGraphExec_t outer = graphOf(stream, 0, [&] { graphParent<<<1, 1, 0, stream>>>(inner); });
    for (int i = 0; i < 20; ++i) {
        check(cudaGraphLaunch(outer, stream));
        check(cudaStreamSynchronize(stream));
    }
}

} // namespace

int main(int argc, char** argv)
{
    return runMode(argc, argv, {{"kernels", childKernels}, {"graphs", childGraphs}});
}
