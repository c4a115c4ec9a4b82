#include "tests/standin/cupti/activity_buffers.h"
#include "tests/standin/cupti/cupti.h"

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <mutex>
#include <set>

using namespace standin;

namespace {

using CallSwitches = std::array<std::atomic<bool>, 2048>;

std::array<std::atomic<bool>, 256> kindEnabled{};
CallSwitches runtimeCallEnabled{};
CallSwitches driverCallEnabled{};
std::atomic<bool> systemThreadIds = false;
std::atomic<bool> deviceGraphs = false;

struct Contexts {
    std::mutex mutex;
    std::set<std::uint32_t> reported;
};

std::uint32_t contextIdOf(const Work& work)
{
    return work.greenSms != 0 ? 100 + work.stream : work.context->device + 1;
}

/// Fills in what kernels, copies and memsets have in common.
template <class Record>
void append(Record record, const Work& work, bool replayed)
{
    record.kind = work.kind;
    record.start = work.startNs;
    record.end = work.endNs() + (work.function && work.function->name == "outlasts_wait" ? 600'000'000'000 : 0);
    record.deviceId = work.context->device;
    record.contextId = contextIdOf(work);
    record.streamId = work.stream;
    record.correlationId = work.correlation;
    record.graphId = work.graph;
    record.graphNodeId = work.graphNode;
    appendRecord(&record, sizeof record, replayed ? UINT64_MAX : work.endNs(), offsetof(Record, start));
}

CUpti_ActivityKernel9 kernelRecord(const Work& work)
{
    CUpti_ActivityKernel9 kernel{};
    kernel.name = work.function->staleName ? work.function->staleName : work.function->name.c_str();
    kernel.gridX = static_cast<std::int32_t>(work.grid[0]);
    kernel.gridY = static_cast<std::int32_t>(work.grid[1]);
    kernel.gridZ = static_cast<std::int32_t>(work.grid[2]);
    kernel.blockX = static_cast<std::int32_t>(work.block[0]);
    kernel.blockY = static_cast<std::int32_t>(work.block[1]);
    kernel.blockZ = static_cast<std::int32_t>(work.block[2]);
    kernel.dynamicSharedMemory = static_cast<std::int32_t>(work.sharedBytes);
    kernel.registersPerThread = 32;
    kernel.launchType =
        work.cooperative ? CUPTI_ACTIVITY_LAUNCH_TYPE_COOPERATIVE_SINGLE_DEVICE : CUPTI_ACTIVITY_LAUNCH_TYPE_REGULAR;
    return kernel;
}

CUpti_ActivityMemcpy5 copyRecord(const Work& work)
{
    const auto memoryKind = [&](CUpti_ActivityMemcpyKind whenHost) -> std::uint8_t {
        if (work.direction != whenHost)
            return CUPTI_ACTIVITY_MEMORY_KIND_DEVICE;
        return work.pinned ? CUPTI_ACTIVITY_MEMORY_KIND_PINNED : CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE;
    };
    return {.copyKind = static_cast<std::uint8_t>(work.direction),
            .srcKind = memoryKind(CUPTI_ACTIVITY_MEMCPY_KIND_HTOD),
            .dstKind = memoryKind(CUPTI_ACTIVITY_MEMCPY_KIND_DTOH),
            .bytes = work.bytes};
}

template <class Record>
void appendGraph(Record record, const Work& work)
{
    record.kind = work.kind;
    record.start = work.startNs;
    record.end = work.endNs();
    record.deviceId = work.context->device;
    record.graphId = work.graph;
    record.streamId = work.stream;
    appendRecord(&record, sizeof record, work.kind == CUPTI_ACTIVITY_KIND_GRAPH_TRACE ? work.endNs() : 0,
                 offsetof(Record, start));
}

void appendMigration(const Work& work)
{
    const bool toGpu = work.direction == CUPTI_ACTIVITY_MEMCPY_KIND_HTOD;
    const CUpti_ActivityUnifiedMemoryCounter2 piece{
        .kind = work.kind,
        .counterKind = toGpu ? CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_HTOD
                             : CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOH,
        .value = work.bytes,
        .start = work.startNs,
        .end = work.endNs(),
        .srcId = toGpu ? CUPTI_UNIFIED_MEMORY_CPU_DEVICE_ID : work.context->device,
        .dstId = toGpu ? work.context->device : CUPTI_UNIFIED_MEMORY_CPU_DEVICE_ID};
    appendRecord(&piece, sizeof piece, work.endNs(), offsetof(CUpti_ActivityUnifiedMemoryCounter2, start));
}

void reportContext(const Work& work)
{
    auto& contexts = everlasting<Contexts>();
    const std::scoped_lock lock(contexts.mutex);
    const CUpti_ActivityContext3 record{.kind = CUPTI_ACTIVITY_KIND_CONTEXT,
                                        .contextId = contextIdOf(work),
                                        .isGreenContext = static_cast<std::uint8_t>(work.greenSms != 0),
                                        .numMultiprocessors = static_cast<std::uint16_t>(work.greenSms)};
    if (kindEnabled.at(record.kind) && contexts.reported.insert(contextIdOf(work)).second)
        appendRecord(&record, sizeof record);
}

/// Once a context exists, turning a single call on has no effect.
CUptiResult setCall(CallSwitches& switches, CUpti_CallbackId id, bool on)
{
    if (!on || !hasContext())
        switches.at(id) = on;
    return CUPTI_SUCCESS;
}

std::atomic<bool> hasTracedAllCalls = false;
std::atomic<bool> hasHookedLaunches = false;

void setAllCalls(CUpti_ActivityKind kind, bool on)
{
    if (kind != CUPTI_ACTIVITY_KIND_RUNTIME && kind != CUPTI_ACTIVITY_KIND_DRIVER)
        return;
    std::ranges::fill(kind == CUPTI_ACTIVITY_KIND_RUNTIME ? runtimeCallEnabled : driverCallEnabled, on);
    if (on)
        hasTracedAllCalls = true;
}

CUptiResult setSwitch(auto& switches, std::size_t index, bool on)
{
    if (index >= switches.size())
        return CUPTI_ERROR_INVALID_PARAMETER;
    switches[index] = on;
    return CUPTI_SUCCESS;
}

} // namespace

void standin::traceWork(const Work& work, bool replayed)
{
    if (hasFault("mute"))
        return;
    reportContext(work);
    if (work.graph != 0 && kindEnabled.at(CUPTI_ACTIVITY_KIND_GRAPH_TRACE)) {
        if (work.kind == CUPTI_ACTIVITY_KIND_GRAPH_TRACE)
            appendGraph(CUpti_ActivityGraphTrace2{.correlationId = work.correlation}, work);
        else if (work.kind == CUPTI_ACTIVITY_KIND_DEVICE_GRAPH_TRACE && deviceGraphs)
            appendGraph(CUpti_ActivityDeviceGraphTrace{}, work);
        return;
    }
    if (work.function && kindEnabled.at(CUPTI_ACTIVITY_KIND_KERNEL)) {
        Work alone = work;
        alone.kind = CUPTI_ACTIVITY_KIND_KERNEL;
        if (work.graph != 0)
            alone.startNs = alone.durationNs = 0;
        return append(kernelRecord(work), alone, replayed);
    }
    if (!kindEnabled.at(work.kind))
        return;
    if (work.kind == CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER)
        appendMigration(work);
    else if (work.kind == CUPTI_ACTIVITY_KIND_MEMCPY)
        append(copyRecord(work), work, false);
    else if (work.kind == CUPTI_ACTIVITY_KIND_MEMSET)
        append(CUpti_ActivityMemset4{.bytes = work.bytes, .memoryKind = CUPTI_ACTIVITY_MEMORY_KIND_DEVICE}, work,
               false);
    else
        append(kernelRecord(work), work, replayed);
}

bool standin::isTracing()
{
    return hasTracedAllCalls || kindEnabled.at(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) ||
           kindEnabled.at(CUPTI_ACTIVITY_KIND_KERNEL);
}

bool standin::isTracingSerially()
{
    return kindEnabled.at(CUPTI_ACTIVITY_KIND_KERNEL) && !kindEnabled.at(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
}

bool standin::hasTracedKernels()
{
    return hasHookedLaunches;
}

void standin::forgetTrace()
{
    std::ranges::fill(kindEnabled, false);
    hasTracedAllCalls = hasHookedLaunches = systemThreadIds = false;
}

void standin::traceCall(CUpti_CallbackDomain domain, CUpti_ActivityAPI call)
{
    const bool runtime = domain == CUPTI_CB_DOMAIN_RUNTIME_API;
    call.kind = runtime ? CUPTI_ACTIVITY_KIND_RUNTIME : CUPTI_ACTIVITY_KIND_DRIVER;
    if (!systemThreadIds)
        call.threadId ^= 0x7f00'0000; // By default CUPTI gives pthread_self, which no other tool knows.
    if ((runtime ? runtimeCallEnabled : driverCallEnabled).at(call.cbid))
        appendRecord(&call, sizeof call);
}

CUptiResult cuptiSetThreadIdType(CUpti_ActivityThreadIdType type)
{
    systemThreadIds = type == CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind)
{
    if (kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL && isPcSampling())
        return CUPTI_ERROR_NOT_COMPATIBLE;
    if (kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)
        hasHookedLaunches = true;
    setAllCalls(kind, true);
    return setSwitch(kindEnabled, kind, true);
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind)
{
    if (kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)
        spoilUnreadGraphNodes();
    setAllCalls(kind, false);
    return setSwitch(kindEnabled, kind, false);
}

CUptiResult cuptiActivityEnableDeviceGraph(std::uint8_t enable)
{
    deviceGraphs = enable != 0;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityConfigureUnifiedMemoryCounter(CUpti_ActivityUnifiedMemoryCounterConfig* /*counters*/,
                                                       std::uint32_t /*count*/)
{
    return hasFault("no-migrations") ? CUPTI_ERROR_NOT_SUPPORTED : CUPTI_SUCCESS;
}

/// Records that are delivered later would be on that clock, which the stand-in does not imitate.
CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc /*clock*/)
{
    if (kindEnabled.at(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL))
        misuse("the clock was changed under a running trace");
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnableRuntimeApi(CUpti_CallbackId id, std::uint8_t enable)
{
    return setCall(runtimeCallEnabled, id, enable != 0);
}

CUptiResult cuptiActivityEnableDriverApi(CUpti_CallbackId id, std::uint8_t enable)
{
    return setCall(driverCallEnabled, id, enable != 0);
}
