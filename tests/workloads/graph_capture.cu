// A graph whose two kernels are captured in different functions, and launched from a third.
//
// Usage: graph_capture [LAUNCHES]

#include "workload.h"

namespace {

constexpr unsigned cells = 1U << 20;

__global__ void scale(float* values)
{
    values[blockIdx.x * blockDim.x + threadIdx.x] *= 0.5F;
}

__global__ void shift(float* values)
{
    values[blockIdx.x * blockDim.x + threadIdx.x] += 1;
}

[[gnu::noinline]] void captureScale(float* values, cudaStream_t stream)
{
    scale<<<cells / 256, 256, 0, stream>>>(values);
    check(cudaGetLastError());
}

[[gnu::noinline]] void captureShift(float* values, cudaStream_t stream)
{
    shift<<<cells / 256, 256, 0, stream>>>(values);
    check(cudaGetLastError());
}

} // namespace

int main(int argc, char** argv)
{
    const int launches = numberArgument(argc, argv, 1, 20);
    const DeviceArray<float> values(cells);
    cudaStream_t stream = nullptr;
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t instance = nullptr;
    check(cudaStreamCreate(&stream));
    check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    captureScale(values.get(), stream);
    captureShift(values.get(), stream);
    check(cudaStreamEndCapture(stream, &graph));
    check(cudaGraphInstantiate(&instance, graph, 0));
    check(cudaGraphDestroy(graph));
    for (int i = 0; i < launches; ++i)
        check(cudaGraphLaunch(instance, stream));
    return finish(2L * launches);
}
