#include "tests/standin/program/script.h"
#include "tests/standin/standin.h"

#include <map>
#include <random>
#include <thread>

namespace standin {
namespace {

thread_local CUstream capturing = nullptr;

void check(CUresult result, const Step& step)
{
    if (result != CUDA_SUCCESS)
        fail('"' + step.text + "\" failed with error " + std::to_string(result));
}

void ensureContext(const Step& step)
{
    CUcontext context = nullptr;
    cuCtxGetCurrent(&context);
    if (!context)
        check(standinSetDevice(0), step);
}

CUstream streamNumbered(std::uint64_t number, bool blocking = false)
{
    thread_local std::map<std::uint64_t, CUstream> streams;
    CUstream& stream = streams[number];
    if (number != 0 && !stream)
        cuStreamCreate(&stream, blocking ? CU_STREAM_DEFAULT : CU_STREAM_NON_BLOCKING);
    return stream;
}

/// In a graph, stream 0 is the one that began the capture.
CUstream streamOf(const Step& step)
{
    const std::uint64_t number = step.number("stream", 0);
    return capturing && number == 0 ? capturing : streamNumbered(number, step.has("blocking"));
}

CUevent eventNamed(const std::string& name)
{
    thread_local std::map<std::string, CUevent> events;
    CUevent& event = events[name];
    if (!event)
        cuEventCreate(&event, 0);
    return event;
}

void synchronize(const Step& step)
{
    if (const std::string event = step.option("event"); !event.empty())
        check(cuEventSynchronize(eventNamed(event)), step);
    else
        check(step.option("stream").empty() ? cuCtxSynchronize() : cuStreamSynchronize(streamOf(step)), step);
}

void hostFunction(const Step& step)
{
    std::chrono::microseconds duration(step.number("us", 1000));
    const auto sleep = [](void* data) { std::this_thread::sleep_for(*static_cast<std::chrono::microseconds*>(data)); };
    check(cuLaunchHostFunc(streamOf(step), sleep, &duration), step);
}

void launch(const Step& step)
{
    const std::string name = step.operand();
    CUmodule module = nullptr;
    CUfunction function = nullptr;
    if (const std::string code = step.option("code"); !code.empty())
        check(cuModuleLoadData(&module, code.c_str()), step);
    else if (const std::string path = step.option("cubin"); !path.empty())
        check(cuModuleLoad(&module, path.c_str()), step);
    if (module)
        check(cuModuleGetFunction(&function, module, name.c_str()), step);
    else
        function = standinKernel(name.c_str());

    const auto microseconds = static_cast<unsigned>(step.number("us", 10));
    const auto grid = static_cast<unsigned>(step.number("grid", 1056));
    const auto block = static_cast<unsigned>(step.number("block", 256));
    CUstream stream = streamOf(step);
    if (const auto sms = static_cast<unsigned>(step.number("sms", 0)); sms != 0)
        standinLimitSms(stream, sms);
    void* data = nullptr;
    if (step.has("pinned"))
        check(cuMemAllocHost(&data, 4), step);
    const bool cooperative = step.has("cooperative");
    CUlaunchAttribute attribute{.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE};
    attribute.value.cooperative = cooperative ? 1 : 0;
    const CUlaunchConfig config{grid, 1, 1, block, 1, 1, 0, stream, &attribute, 1};
    const std::string api = step.option("api");
    const std::uint64_t jitterNs = step.number("jitter_ns", 0);
    thread_local std::minstd_rand random; // NOLINT(bugprone-random-generator-seed): runs must repeat
    for (std::uint64_t left = step.number("count", 1); left > 0; --left) {
        KernelArgument value{microseconds * std::uint64_t{1000} + random() % (jitterNs + 1), data};
        void* argument = &value;
        if (api == "runtime")
            check(standinLaunch(name.c_str(), microseconds, grid, block), step);
        else if (api == "ex")
            check(cuLaunchKernelEx(&config, function, &argument, nullptr), step);
        else if (cooperative)
            check(cuLaunchCooperativeKernel(function, grid, 1, 1, block, 1, 1, 0, stream, &argument), step);
        else
            check(cuLaunchKernel(function, grid, 1, 1, block, 1, 1, 0, stream, &argument, nullptr), step);
    }
    if (module && step.has("unload")) {
        check(cuCtxSynchronize(), step);
        check(cuModuleUnload(module), step);
    }
}

void graph(const Step& step)
{
    CUstream stream = streamNumbered(1);
    check(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL), step);
    capturing = stream;
    run(step.body);
    capturing = nullptr;
    CUgraph captured = nullptr;
    CUgraphExec executable = nullptr;
    check(cuStreamEndCapture(stream, &captured), step);
    check(cuGraphInstantiateWithFlags(&executable, captured, 0), step);
    for (std::uint64_t left = step.number("count", 1); left > 0; --left)
        check(cuGraphLaunch(executable, stream), step);
}

void copy(const Step& step)
{
    const std::size_t bytes = step.number("bytes", 1 << 20);
    char pageable = 0;
    void* host = &pageable;
    if (step.has("pinned"))
        check(cuMemAllocHost(&host, bytes), step);
    for (std::uint64_t left = step.number("count", 1); left > 0; --left) {
        if (step.has("dtod"))
            check(cuMemcpyDtoD(0, 0, bytes), step);
        else
            check(step.has("dtoh") ? cuMemcpyDtoH(host, 0, bytes) : cuMemcpyHtoD(0, host, bytes), step);
    }
}

void allocate(const Step& step)
{
    CUdeviceptr address = 0;
    void* host = nullptr;
    const std::size_t bytes = step.number("bytes", 1 << 20);
    const bool isPooled = step.has("pool");
    const CUresult result = step.has("pinned")    ? cuMemAllocHost(&host, bytes)
                            : step.has("managed") ? cuMemAllocManaged(&address, bytes, CU_MEM_ATTACH_GLOBAL)
                            : isPooled            ? cuMemAllocAsync(&address, bytes, streamOf(step))
                                                  : cuMemAlloc(&address, bytes);
    if (result == CUDA_ERROR_OUT_OF_MEMORY && step.has("try"))
        return;
    check(result, step);
    if (const std::string kernel = step.option("for"); !kernel.empty())
        check(standinLaunch(kernel.c_str(), static_cast<unsigned>(step.number("us", 10)), 1056, 256), step);
    if (step.has("free"))
        check(host       ? cuMemFreeHost(host)
              : isPooled ? cuMemFreeAsync(address, streamOf(step))
                         : cuMemFree(address),
              step);
}

void profiler(const Step& step)
{
    check(step.has("start") ? cuProfilerStart() : cuProfilerStop(), step);
}

} // namespace

bool runOnGpu(const Step& step)
{
    static const auto& commands = *new std::map<std::string_view, void (*)(const Step&)>{
        {"launch", launch},
        {"graph", graph},
        {"copy", copy},
        {"alloc", allocate},
        {"profiler", profiler},
        {"memset", [](const Step& s) { check(cuMemsetD8(0, 0, s.number("bytes", 1 << 20)), s); }},
        {"migrate", [](const Step& s) { check(standinMigrate(s.number("bytes", 1 << 20), !s.has("dtoh")), s); }},
        {"sync", synchronize},
        {"record", [](const Step& s) { check(cuEventRecord(eventNamed(s.operand()), streamOf(s)), s); }},
        {"await", [](const Step& s) { check(cuStreamWaitEvent(streamOf(s), eventNamed(s.operand()), 0), s); }},
        {"host-function", hostFunction},
        {"reset", [](const Step& s) { check(cuDevicePrimaryCtxRelease(0), s); }},
    };
    if (step.verb() == "device") {
        check(standinSetDevice(std::stoi(step.operand())), step);
        return true;
    }
    const auto command = commands.find(step.verb());
    if (command == commands.end())
        return false;
    ensureContext(step);
    command->second(step);
    return true;
}

} // namespace standin
