#include "core/capture/trace/activity_translator.h"

namespace wg {
namespace {

/// A table is emptied at this size, so that a program with ever new shapes does not grow our memory.
constexpr std::size_t maxTableEntries = 65536;

template <class Record>
const Record& as(const CUpti_Activity& activity)
{
    return *reinterpret_cast<const Record*>(&activity);
}

bool isTimed(const auto& activity)
{
    return activity.start != 0 && activity.end >= activity.start;
}

MemoryKind memoryKind(unsigned kind)
{
    switch (kind) {
    case CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE:
        return MemoryKind::Pageable;
    case CUPTI_ACTIVITY_MEMORY_KIND_PINNED:
        return MemoryKind::Pinned;
    case CUPTI_ACTIVITY_MEMORY_KIND_DEVICE:
    case CUPTI_ACTIVITY_MEMORY_KIND_DEVICE_STATIC:
    case CUPTI_ACTIVITY_MEMORY_KIND_ARRAY:
        return MemoryKind::Device;
    case CUPTI_ACTIVITY_MEMORY_KIND_MANAGED:
    case CUPTI_ACTIVITY_MEMORY_KIND_MANAGED_STATIC:
        return MemoryKind::Managed;
    default:
        return MemoryKind::Unknown;
    }
}

TransferKind transferKind(unsigned kind)
{
    switch (kind) {
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOD:
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOA:
        return TransferKind::HostToDevice;
    case CUPTI_ACTIVITY_MEMCPY_KIND_DTOH:
    case CUPTI_ACTIVITY_MEMCPY_KIND_ATOH:
        return TransferKind::DeviceToHost;
    case CUPTI_ACTIVITY_MEMCPY_KIND_DTOD:
    case CUPTI_ACTIVITY_MEMCPY_KIND_ATOA:
    case CUPTI_ACTIVITY_MEMCPY_KIND_ATOD:
    case CUPTI_ACTIVITY_MEMCPY_KIND_DTOA:
        return TransferKind::DeviceToDevice;
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOH:
        return TransferKind::HostToHost;
    case CUPTI_ACTIVITY_MEMCPY_KIND_PTOP:
        return TransferKind::Peer;
    default:
        return TransferKind::Unknown;
    }
}

const char* setupName(CUpti_ActivityOverheadKind kind)
{
    switch (kind) {
    case CUPTI_ACTIVITY_OVERHEAD_DRIVER_COMPILER:
        return "Compiling PTX";
    case CUPTI_ACTIVITY_OVERHEAD_RUNTIME_TRIGGERED_MODULE_LOADING:
        return "Loading a module";
    case CUPTI_ACTIVITY_OVERHEAD_LAZY_FUNCTION_LOADING:
        return "Loading a function";
    case CUPTI_ACTIVITY_OVERHEAD_COMMAND_BUFFER_FULL:
        return "Waiting for room in the queue";
    default:
        return nullptr;
    }
}

/// The errors after which a context runs nothing more. The runtime numbers them as the driver does.
const char* faultOf(std::uint32_t result)
{
    switch (result) {
    case CUDA_ERROR_ILLEGAL_ADDRESS:
    case CUDA_ERROR_INVALID_ADDRESS_SPACE:
        return "used an illegal address";
    case CUDA_ERROR_MISALIGNED_ADDRESS:
        return "used a misaligned address";
    case CUDA_ERROR_ASSERT:
        return "failed an assertion";
    case CUDA_ERROR_LAUNCH_TIMEOUT:
        return "ran past the display's time limit";
    case CUDA_ERROR_HARDWARE_STACK_ERROR:
    case CUDA_ERROR_ILLEGAL_INSTRUCTION:
    case CUDA_ERROR_INVALID_PC:
    case CUDA_ERROR_LAUNCH_FAILED:
        return "crashed";
    default:
        return nullptr;
    }
}

} // namespace

bool isTraced(CallKind kind, const CaptureSettings& settings)
{
    return kind != CallKind::Other && (settings.dependencies || !ordersWork(kind));
}

ActivityTranslator::ActivityTranslator(CollectContext& context, const ModuleWatcher& modules)
    : m_context(context), m_modules(modules)
{
    for (const auto domain : {CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_CB_DOMAIN_DRIVER_API}) {
        std::vector<CallName>& names = domain == CUPTI_CB_DOMAIN_RUNTIME_API ? m_runtimeCalls : m_driverCalls;
        for (const ApiFunction& function : context.subscription.functions(domain)) {
            names.resize(function.id + 1);
            const CallKind kind = callKind(function.name);
            if (isTraced(kind, context.settings))
                names.back().text = function.name;
            names.back().hasDependency = ordersWork(kind) || kind == CallKind::Sync || kind == CallKind::GraphLaunch ||
                                         kind == CallKind::HostLaunch;
        }
    }
}

template <class Activity>
bool ActivityTranslator::isKept(const Activity& activity) const
{
    return m_context.kept.overlaps({timeOf(activity.start), timeOf(activity.end)});
}

template <class Activity>
bool ActivityTranslator::admitWork(const Activity& activity)
{
    if (isTimed(activity))
        return isKept(activity);
    const TimeNs now = wallClockNs();
    m_batch.untimed += m_context.kept.overlaps({now, now}) ? 1 : 0;
    return false;
}

void ActivityTranslator::translate(const CUpti_Activity& activity)
{
    switch (activity.kind) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
    case CUPTI_ACTIVITY_KIND_KERNEL:
        return addKernel(as<CUpti_ActivityKernel9>(activity));
    case CUPTI_ACTIVITY_KIND_RUNTIME:
        return addCall(as<CUpti_ActivityAPI>(activity), m_runtimeCalls);
    case CUPTI_ACTIVITY_KIND_DRIVER:
        return addCall(as<CUpti_ActivityAPI>(activity), m_driverCalls);
    case CUPTI_ACTIVITY_KIND_MEMCPY: {
        const auto& copy = as<CUpti_ActivityMemcpy5>(activity);
        return addTransfer(copy, transferKind(copy.copyKind), memoryKind(copy.srcKind), memoryKind(copy.dstKind));
    }
    case CUPTI_ACTIVITY_KIND_MEMCPY2:
        return addTransfer(as<CUpti_ActivityMemcpyPtoP4>(activity), TransferKind::Peer, MemoryKind::Device,
                           MemoryKind::Device);
    case CUPTI_ACTIVITY_KIND_MEMSET: {
        const auto& memset = as<CUpti_ActivityMemset4>(activity);
        return addTransfer(memset, TransferKind::Memset, MemoryKind::Unknown, memoryKind(memset.memoryKind));
    }
    case CUPTI_ACTIVITY_KIND_MEMORY2:
        return addAllocation(as<CUpti_ActivityMemory3>(activity));
    case CUPTI_ACTIVITY_KIND_OVERHEAD:
        return addSetup(as<CUpti_ActivityOverhead>(activity));
    default:
        return;
    }
}

void ActivityTranslator::addKernel(const CUpti_ActivityKernel9& kernel)
{
    const LaunchNote note = m_context.notes.find(kernel.correlationId);
    if (!note.replayed && !admitWork(kernel))
        return;
    (note.replayed ? m_replayed : m_batch.kernels)
        .push_back({.startNs = timeOf(kernel.start),
                    .durationNs = durationOf(kernel),
                    .correlation = kernel.correlationId,
                    .shape = shapeOf(kernel, note.cubin),
                    .device = kernel.deviceId,
                    .stream = kernel.streamId,
                    .stack = m_context.graphStacks.find(kernel.graphNodeId, note.stack),
                    .inGraph = kernel.graphId != 0,
                    .replayed = note.replayed,
                    .arguments = m_context.graphArguments.find(kernel.graphNodeId)});
}

std::uint32_t ActivityTranslator::shapeOf(const CUpti_ActivityKernel9& kernel, std::uint64_t notedCubin)
{
    if (m_kernelNames.size() > maxTableEntries || m_shapes.size() > maxTableEntries) {
        m_kernelNames.clear();
        m_shapes.clear();
    }
    // Records of one function share the name's address, but an unloaded module's address may be used again.
    const char* const address = kernel.name;
    const std::string_view text = address ? address : "(unnamed kernel)";
    KernelName& name = m_kernelNames[address];
    if (name.id == 0 || name.text != text)
        name = {std::string(text), m_context.out.string(text), m_modules.cubinOf(text)};

    const auto field = [](std::int32_t value) { return static_cast<std::uint32_t>(value); };
    const ShapeRecord shape{.name = name.id,
                            .cubin = notedCubin != 0 ? notedCubin : name.cubin,
                            .gridX = field(kernel.gridX),
                            .gridY = field(kernel.gridY),
                            .gridZ = field(kernel.gridZ),
                            .blockX = field(kernel.blockX),
                            .blockY = field(kernel.blockY),
                            .blockZ = field(kernel.blockZ),
                            .registers = kernel.registersPerThread,
                            .staticSharedBytes = field(kernel.staticSharedMemory),
                            .dynamicSharedBytes = field(kernel.dynamicSharedMemory),
                            .localBytesPerThread = kernel.localMemoryPerThread,
                            .clusterBlocks = kernel.clusterX * kernel.clusterY * kernel.clusterZ,
                            .cooperative =
                                kernel.launchType == CUPTI_ACTIVITY_LAUNCH_TYPE_COOPERATIVE_SINGLE_DEVICE ? 1U : 0U};
    std::uint32_t& id = m_shapes[shape];
    if (id == 0)
        id = m_context.out.define(shape);
    return id;
}

template <class Activity>
void ActivityTranslator::addTransfer(const Activity& activity, TransferKind kind, MemoryKind from, MemoryKind to)
{
    if (!admitWork(activity))
        return;
    const std::uint32_t callStack = m_context.notes.find(activity.correlationId).stack;
    m_batch.transfers.push_back({.startNs = timeOf(activity.start),
                                 .durationNs = durationOf(activity),
                                 .correlation = activity.correlationId,
                                 .bytes = activity.bytes,
                                 .kind = kind,
                                 .from = from,
                                 .to = to,
                                 .device = activity.deviceId,
                                 .stream = activity.streamId,
                                 .stack = m_context.graphStacks.find(activity.graphNodeId, callStack),
                                 .inGraph = activity.graphId != 0,
                                 .arguments = m_context.graphArguments.find(activity.graphNodeId)});
}

void ActivityTranslator::addCall(const CUpti_ActivityAPI& call, std::vector<CallName>& names)
{
    // A call has no end yet when a forced flush comes from inside it or beside it.
    if (call.cbid >= names.size() || names[call.cbid].text.empty() || !isTimed(call))
        return;
    if (const char* fault = faultOf(call.returnValue))
        m_batch.fault = fault;
    if (!isKept(call))
        return;
    CallName& name = names[call.cbid];
    if (name.id == 0)
        name.id = m_context.out.string(name.text);
    const LaunchNote dependency =
        name.hasDependency ? m_context.dependencyNotes.find(call.correlationId) : LaunchNote();
    m_batch.calls.push_back({.startNs = timeOf(call.start),
                             .durationNs = durationOf(call),
                             .correlation = call.correlationId,
                             .name = name.id,
                             .thread = call.threadId,
                             .stack = m_context.notes.find(call.correlationId).stack,
                             .arguments = dependency.arguments,
                             .awaits = dependency.awaits});
}

void ActivityTranslator::addAllocation(const CUpti_ActivityMemory3& memory)
{
    if (memory.memoryKind != CUPTI_ACTIVITY_MEMORY_KIND_DEVICE && memory.memoryKind != CUPTI_ACTIVITY_MEMORY_KIND_ARRAY)
        return;
    const auto bytes = static_cast<std::int64_t>(memory.bytes);
    const bool released = memory.memoryOperationType == CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_RELEASE;
    if (memory.timestamp != 0)
        m_batch.allocations.push_back({timeOf(memory.timestamp), released ? -bytes : bytes, memory.deviceId});
}

void ActivityTranslator::addSetup(const CUpti_ActivityOverhead& overhead)
{
    const char* name = setupName(overhead.overheadKind);
    if (name && isTimed(overhead) && isKept(overhead) && overhead.objectKind == CUPTI_ACTIVITY_OBJECT_THREAD)
        m_batch.ranges.push_back({.startNs = timeOf(overhead.start),
                                  .durationNs = durationOf(overhead),
                                  .name = m_context.out.string(name),
                                  .thread = overhead.objectId.pt.threadId,
                                  .kind = overhead.overheadKind == CUPTI_ACTIVITY_OVERHEAD_COMMAND_BUFFER_FULL
                                              ? RangeKind::FullQueue
                                              : RangeKind::Setup});
}

} // namespace wg
