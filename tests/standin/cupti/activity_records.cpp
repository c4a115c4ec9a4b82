#include "tests/standin/cupti/activity_buffers.h"
#include "tests/standin/cupti/cupti.h"

#include <atomic>
#include <cstddef>

using namespace standin;

namespace {

using CallSwitches = std::array<std::atomic<bool>, 2048>;

std::array<std::atomic<bool>, 256> kindEnabled{};
CallSwitches runtimeCallEnabled{};
CallSwitches driverCallEnabled{};
std::atomic<bool> systemThreadIds = false;

/// Fills in what kernels, copies and memsets have in common.
template <class Record>
void append(Record record, const Work& work, bool replayed)
{
    record.kind = work.kind;
    record.start = work.startNs;
    record.end = work.endNs();
    record.deviceId = work.context->device;
    record.contextId = work.context->device + 1;
    record.streamId = work.stream;
    record.correlationId = work.correlation;
    record.graphId = work.graph;
    record.graphNodeId = work.graphNode;
    appendRecord(&record, sizeof record, replayed ? UINT64_MAX : work.endNs(), offsetof(Record, start));
}

CUpti_ActivityKernel9 kernelRecord(const Work& work)
{
    CUpti_ActivityKernel9 kernel{};
    kernel.name = work.function->name.c_str();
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
    if (work.function && kindEnabled.at(CUPTI_ACTIVITY_KIND_KERNEL)) {
        Work alone = work;
        alone.kind = CUPTI_ACTIVITY_KIND_KERNEL;
        if (work.graph != 0)
            alone.startNs = alone.durationNs = 0;
        return append(kernelRecord(work), alone, replayed);
    }
    if (!kindEnabled.at(work.kind))
        return;
    if (work.kind == CUPTI_ACTIVITY_KIND_MEMCPY)
        append(copyRecord(work), work, false);
    else if (work.kind == CUPTI_ACTIVITY_KIND_MEMSET)
        append(CUpti_ActivityMemset4{.bytes = work.bytes, .memoryKind = CUPTI_ACTIVITY_MEMORY_KIND_DEVICE}, work,
               false);
    else
        append(kernelRecord(work), work, replayed);
}

void standin::traceCall(CUpti_CallbackDomain domain, CUpti_ActivityAPI call)
{
    const bool runtime = domain == CUPTI_CB_DOMAIN_RUNTIME_API;
    call.kind = runtime ? CUPTI_ACTIVITY_KIND_RUNTIME : CUPTI_ACTIVITY_KIND_DRIVER;
    if (!systemThreadIds)
        call.threadId ^= 0x7f00'0000; // By default CUPTI gives pthread_self, which no other tool knows.
    if (kindEnabled.at(call.kind) || (runtime ? runtimeCallEnabled : driverCallEnabled).at(call.cbid))
        appendRecord(&call, sizeof call);
}

void standin::traceAllocation(std::uint32_t device, std::int64_t bytes)
{
    const CUpti_ActivityMemory3 memory{.kind = CUPTI_ACTIVITY_KIND_MEMORY2,
                                       .memoryOperationType = bytes < 0
                                                                  ? CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_RELEASE
                                                                  : CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_ALLOCATION,
                                       .memoryKind = CUPTI_ACTIVITY_MEMORY_KIND_DEVICE,
                                       .bytes = static_cast<std::uint64_t>(std::abs(bytes)),
                                       .timestamp = nowNs(),
                                       .deviceId = device};
    if (kindEnabled.at(memory.kind))
        appendRecord(&memory, sizeof memory);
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
    return setSwitch(kindEnabled, kind, true);
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind)
{
    return setSwitch(kindEnabled, kind, false);
}

CUptiResult cuptiActivityEnableRuntimeApi(CUpti_CallbackId id, std::uint8_t enable)
{
    return setSwitch(runtimeCallEnabled, id, enable != 0);
}

CUptiResult cuptiActivityEnableDriverApi(CUpti_CallbackId id, std::uint8_t enable)
{
    return setSwitch(driverCallEnabled, id, enable != 0);
}
