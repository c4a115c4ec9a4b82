#include "core/capture/trace/activity_translator.h"

#include "core/capture/trace/activity_names.h"
#include "core/capture/trace/migrations.h"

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

/// The first fields of CUPTI 13.2's record.
struct GreenContext {
    std::uint32_t kind, contextId, parentContextId, deviceId, numTpcs;
    std::uint16_t numMultiprocessors;
};

DurationCheck::Wait waitOf(std::string_view call)
{
    if (call == "cudaDeviceSynchronize" || call == "cuCtxSynchronize")
        return DurationCheck::Wait::ForContext;
    return call.ends_with("StreamSynchronize") ? DurationCheck::Wait::ForStream : DurationCheck::Wait::None;
}

} // namespace

bool isTraced(CallKind kind, const CaptureSettings& settings)
{
    return kind != CallKind::Other && (settings.dependencies || !ordersWork(kind));
}

ActivityTranslator::ActivityTranslator(CollectContext& context)
    : m_context(context), m_durations([&context](std::uint32_t stream) { return context.streamArguments(stream); })
{
    for (const auto domain : {CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_CB_DOMAIN_DRIVER_API}) {
        std::vector<CallName>& names = domain == CUPTI_CB_DOMAIN_RUNTIME_API ? m_runtimeCalls : m_driverCalls;
        for (const ApiFunction& function : context.subscription.functions(domain)) {
            names.resize(function.id + 1);
            const CallKind kind = callKind(function.name);
            if (isTraced(kind, context.settings))
                names.back().text = function.name;
            names.back().kind = kind;
            names.back().wait = waitOf(function.name);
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
bool ActivityTranslator::isCaptured(const Activity& activity) const
{
    return isTimed(activity) && m_context.captured.overlaps({timeOf(activity.start), timeOf(activity.end)});
}

template <class Activity>
bool ActivityTranslator::admitWork(const Activity& activity)
{
    if (m_context.ignored.contains(correlationOf(activity)))
        return false;
    if (isTimed(activity))
        return isKept(activity);
    const TimeNs now = wallClockNs();
    m_batch.untimed += m_context.kept.overlaps({now, now}) ? 1 : 0;
    return false;
}

void ActivityTranslator::translate(const CUpti_Activity& activity)
{
    switch (static_cast<std::uint32_t>(activity.kind)) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
    case CUPTI_ACTIVITY_KIND_KERNEL:
        return addKernel(as<CUpti_ActivityKernel9>(activity));
    case CUPTI_ACTIVITY_KIND_RUNTIME:
        return addCall(as<CUpti_ActivityAPI>(activity), CUPTI_CB_DOMAIN_RUNTIME_API);
    case CUPTI_ACTIVITY_KIND_DRIVER:
        return addCall(as<CUpti_ActivityAPI>(activity), CUPTI_CB_DOMAIN_DRIVER_API);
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
    case CUPTI_ACTIVITY_KIND_OVERHEAD:
        return addSetup(as<CUpti_ActivityOverhead>(activity));
    case CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER:
        return addMigration(as<CUpti_ActivityUnifiedMemoryCounter2>(activity));
    case CUPTI_ACTIVITY_KIND_GRAPH_TRACE:
        if (const auto& graph = as<CUpti_ActivityGraphTrace2>(activity); admitWork(graph))
            addGraph(graph, "CUDA graph", correlationOf(graph));
        return;
    case CUPTI_ACTIVITY_KIND_DEVICE_GRAPH_TRACE:
        if (const auto& graph = as<CUpti_ActivityDeviceGraphTrace>(activity); isCaptured(graph))
            addGraph(graph, "Device-launched CUDA graph", 0);
        return;
    case CUPTI_ACTIVITY_KIND_CONTEXT: {
        constexpr std::uint32_t firstWithGreenContexts = 22;
        const auto& context = as<CUpti_ActivityContext3>(activity);
        const bool isGreen = m_context.cupti.version >= firstWithGreenContexts && context.isGreenContext != 0;
        m_smLimits.try_emplace(std::uint32_t{context.contextId}, isGreen ? context.numMultiprocessors : 0);
        return;
    }
    case greenContextKind:
        m_smLimits[as<GreenContext>(activity).contextId] = as<GreenContext>(activity).numMultiprocessors;
        return;
    default:
        return;
    }
}

ActivityBatch ActivityTranslator::takeBatch(bool knowsAllContexts)
{
    std::erase_if(m_batch.kernels, [&](const KernelRecord& kernel) {
        if (m_durations.isPossible(kernel, knowsAllContexts && m_smLimits.size() == 1))
            return false;
        const TimeNs endNs = std::min(kernel.startNs + kernel.durationNs, wallClockNs());
        m_batch.impossible.push_back({std::min(kernel.startNs, endNs), endNs, 1, LossCause::ImpossibleTimes});
        return true;
    });
    std::ranges::copy(joinMigrations(std::exchange(m_migrations, {})), std::back_inserter(m_batch.transfers));
    return std::exchange(m_batch, {});
}

std::optional<LossRecord> ActivityTranslator::undelivered() const
{
    // A launch into a stream that is being captured runs nothing.
    const bool ran = m_context.launchGate.hasCapturedStream() ? m_hasLaunchedGraph : m_launches.count > 0;
    return ran && !m_hasMetKernel ? std::optional(m_launches) : std::nullopt;
}

void ActivityTranslator::addGraph(const auto& graph, const std::string& name, std::uint32_t correlation)
{
    m_hasMetKernel = true;
    const std::uint32_t stack = m_context.notes.find(correlation).stack;
    const std::uint32_t nameId = m_context.out.string(name + ' ' + std::to_string(graph.graphId));
    m_context.usage.add(nameId, {1, stack != 0 ? 1U : 0U, durationOf(graph)});
    m_batch.kernels.push_back({.startNs = timeOf(graph.start),
                               .durationNs = durationOf(graph),
                               .correlation = correlation,
                               .shape = idOf({.name = nameId}),
                               .device = graph.deviceId,
                               .stream = static_cast<std::uint32_t>(graph.streamId),
                               .stack = stack,
                               .inGraph = true});
}

void ActivityTranslator::addMigration(const CUpti_ActivityUnifiedMemoryCounter2& counter)
{
    if (std::optional<TransferRecord> piece = readMigration(counter); piece && isCaptured(counter)) {
        piece->startNs = timeOf(counter.start);
        piece->durationNs = durationOf(counter);
        m_migrations.push_back(*piece);
    }
}

void ActivityTranslator::addKernel(const CUpti_ActivityKernel9& kernel)
{
    m_hasMetKernel = true;
    const LaunchNote note = m_context.notes.find(correlationOf(kernel));
    const bool replayed = note.counted == Counted::Replayed;
    if (isProfilersOwn(kernel) || (!replayed && !admitWork(kernel)))
        return;
    const ShapeRecord shape = shapeOf(kernel, note);
    KernelRecord record{.startNs = timeOf(kernel.start),
                        .durationNs = durationOf(kernel),
                        .correlation = correlationOf(kernel),
                        .shape = idOf(shape),
                        .device = kernel.deviceId,
                        .stream = kernel.streamId,
                        .stack = m_context.graphStacks.find(kernel.graphNodeId, note.stack),
                        .inGraph = kernel.graphId != 0,
                        .replayed = replayed,
                        .arguments = m_context.graphArguments.find(kernel.graphNodeId)};
    const bool isOwnTime = !replayed && note.counted != Counted::Patched;
    if (isOwnTime && m_context.settings.counters)
        m_lastDurationsNs[record.shape] = record.durationNs;
    else if (note.counted == Counted::Patched && m_lastDurationsNs.contains(record.shape))
        record.durationNs = std::min(record.durationNs, m_lastDurationsNs[record.shape]);
    const KernelUse use{1, record.stack != 0 ? 1U : 0U, isOwnTime ? record.durationNs : 0};
    m_context.usage.add(shape.name, use);
    m_context.gpuUse.add(record.device, record.durationNs);
    if (note.counted != Counted::Patched)
        m_context.usageForCounters.add(shape.name, use);
    (note.counted != Counted::No ? m_counted : m_batch.kernels).push_back(record);
}

/// In a counter pass CUPTI puts a kernel of its own before the program's.
bool ActivityTranslator::isProfilersOwn(const CUpti_ActivityKernel9& kernel) const
{
    return m_context.settings.counters && kernel.kind == CUPTI_ACTIVITY_KIND_KERNEL && kernel.name &&
           kernel.name == std::string_view("WaitNs");
}

ShapeRecord ActivityTranslator::shapeOf(const CUpti_ActivityKernel9& kernel, const LaunchNote& note)
{
    if (m_kernelNames.size() > maxTableEntries || m_shapes.size() > maxTableEntries) {
        m_kernelNames.clear();
        m_shapes.clear();
        m_lastDurationsNs.clear();
    }
    // Records of one function share the name's address, but an unloaded module's address may be used again.
    const char* const address = kernel.name;
    const std::string_view text = address ? address : "(unnamed kernel)";
    KernelName& name = m_kernelNames[address];
    if (note.name == 0 && (name.id == 0 || name.text != text))
        name = {std::string(text), m_context.out.string(text), m_context.code.find(text)};
    const auto context = m_smLimits.find(std::uint32_t{kernel.contextId});

    const auto field = [](std::int32_t value) { return static_cast<std::uint32_t>(value); };
    return {.name = note.name != 0 ? note.name : name.id,
            .cubin = note.name != 0 ? note.cubin : name.code.cubin,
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
            .cooperative = kernel.launchType == CUPTI_ACTIVITY_LAUNCH_TYPE_COOPERATIVE_SINGLE_DEVICE ? 1U : 0U,
            .smLimit = context != m_smLimits.end() ? context->second : 0,
            .launchesWork = (note.name != 0 ? note.launchesWork : name.code.launchesWork) ? 1U : 0U};
}

std::uint32_t ActivityTranslator::idOf(const ShapeRecord& shape)
{
    std::uint32_t& id = m_shapes[shape];
    if (id == 0)
        id = m_context.out.define(shape);
    return id;
}

template <class Activity>
void ActivityTranslator::addTransfer(const Activity& activity, TransferKind kind, MemoryKind from, MemoryKind to)
{
    m_hasMetKernel = m_hasMetKernel || activity.graphId != 0; // A graph need not have a kernel.
    if (!admitWork(activity))
        return;
    const std::uint32_t callStack = m_context.notes.find(correlationOf(activity)).stack;
    m_batch.transfers.push_back({.startNs = timeOf(activity.start),
                                 .durationNs = durationOf(activity),
                                 .correlation = correlationOf(activity),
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

void ActivityTranslator::addCall(const CUpti_ActivityAPI& call, CUpti_CallbackDomain domain)
{
    // A call has no end yet when a forced flush comes from inside it or beside it.
    if (isTimed(call))
        addCall({{timeOf(call.start), timeOf(call.end)},
                 domain,
                 call.cbid,
                 call.correlationId,
                 call.threadId,
                 call.returnValue});
}

void ActivityTranslator::addCall(const TimedCall& call)
{
    std::vector<CallName>& names = call.domain == CUPTI_CB_DOMAIN_RUNTIME_API ? m_runtimeCalls : m_driverCalls;
    if (call.function >= names.size() || names[call.function].text.empty())
        return;
    if (const char* fault = faultOf(call.result))
        m_batch.fault = fault;
    if (!m_context.kept.overlaps(call.time) || m_context.ignored.contains(call.correlation))
        return;
    CallName& name = names[call.function];
    if (name.id == 0)
        name.id = m_context.out.string(name.text);
    const LaunchNote dependency = name.hasDependency ? m_context.dependencyNotes.find(call.correlation) : LaunchNote();
    m_batch.calls.push_back({.startNs = call.time.begin,
                             .durationNs = std::max<DurationNs>(call.time.end - call.time.begin, 0),
                             .correlation = call.correlation,
                             .name = name.id,
                             .thread = call.thread,
                             .stack = m_context.notes.find(call.correlation).stack,
                             .arguments = dependency.arguments,
                             .awaits = dependency.awaits});
    if (call.result != CUDA_SUCCESS)
        return;
    const CallRecord& added = m_batch.calls.back();
    m_durations.add(added, name.wait);
    if (name.kind == CallKind::Launch || name.kind == CallKind::GraphLaunch) {
        m_launches.beginNs = m_launches.count++ == 0 ? added.startNs : m_launches.beginNs;
        m_hasLaunchedGraph = m_hasLaunchedGraph || name.kind == CallKind::GraphLaunch;
    }
    m_launches.endNs = std::max(m_launches.endNs, added.startNs + added.durationNs);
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
