#include "core/capture/trace/activity_trace.h"

#include "core/base/caught_exceptions.h"
#include "core/capture/context/process_description.h"
#include "core/format/call_kinds.h"

#include <algorithm>

namespace wg {
namespace {

std::atomic<ActivityTrace*> theTrace = nullptr;

/// Copies and memsets are always on: before 13.3, tracing only the kernels of a graph leaks GPU memory.
constexpr std::array transferKinds{CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_KIND_MEMCPY2, CUPTI_ACTIVITY_KIND_MEMSET};

template <class Record>
void writeSorted(SourceWriter& out, std::vector<Record>& records)
{
    const auto earlier = [](const Record& a, const Record& b) { return a.startNs < b.startNs; };
    if (!std::is_sorted(records.begin(), records.end(), earlier))
        std::sort(records.begin(), records.end(), earlier);
    out.write(records);
}

} // namespace

ActivityTrace::ActivityTrace(CollectContext& context)
    : m_context(context), m_kernelKind(context.settings.isolated && context.cupti.canSampleWhileTracing()
                                           ? CUPTI_ACTIVITY_KIND_KERNEL
                                           : CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL),
      m_translator(context)
{}

ActivityTrace::~ActivityTrace()
{
    ActivityTrace* self = this;
    theTrace.compare_exchange_strong(self, nullptr);
}

void ActivityTrace::watchCalls()
{
    m_calls.emplace(m_context.subscription, [this](CallKind kind) { return isTraced(kind, m_context.settings); });
}

Status ActivityTrace::start()
{
    const Cupti& cupti = m_context.cupti;
    theTrace = this;
    cupti.cuptiSetThreadIdType(CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM);
    return cupti.check(cupti.cuptiActivityRegisterCallbacks(bufferRequested, bufferCompleted), "starting the trace");
}

Status ActivityTrace::restart()
{
    WG_TRY(start());
    setPolled(true);
    return beginRun(false);
}

Status ActivityTrace::beginRun(bool attaching)
{
    constexpr std::uint32_t firstWithGreenKind = 130200;
    const Cupti& cupti = m_context.cupti;
    if (attaching)
        m_attached = true;
    cupti.cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONTEXT);
    if (cupti.version >= firstWithGreenKind)
        cupti.cuptiActivityEnable(static_cast<CUpti_ActivityKind>(greenContextKind));
    if (!m_context.settings.wholeGraphs)
        return {};
    if (!cupti.cuptiActivityEnableDeviceGraph || cupti.cuptiActivityEnableDeviceGraph(1) != CUPTI_SUCCESS)
        m_context.out.notice("device-graphs-unavailable", "Graphs that the GPU launches are missing, because CUPTI " +
                                                              cupti.release() + " cannot trace them. " +
                                                              cuptiRemedyInPlaceOf(cupti.version) + '.');
    return cupti.check(cupti.cuptiActivityEnable(CUPTI_ACTIVITY_KIND_GRAPH_TRACE), "tracing whole graphs");
}

void ActivityTrace::endRun()
{
    for (const auto kind : {CUPTI_ACTIVITY_KIND_CONTEXT, static_cast<CUpti_ActivityKind>(greenContextKind),
                            CUPTI_ACTIVITY_KIND_GRAPH_TRACE, CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER})
        m_context.cupti.cuptiActivityDisable(kind);
}

Status ActivityTrace::setGpuWorkEnabled(bool enabled)
{
    const Cupti& cupti = m_context.cupti;
    const auto set = enabled ? cupti.cuptiActivityEnable : cupti.cuptiActivityDisable;
    const std::scoped_lock lock(m_switchMutex);
    WG_TRY(cupti.check(set(m_isSerial ? CUPTI_ACTIVITY_KIND_KERNEL : m_kernelKind.load()), "tracing kernels"));
    m_isOn = enabled;
    for (const CUpti_ActivityKind kind : transferKinds)
        set(kind); // The trace is of use without any of these.
    return {};
}

Status ActivityTrace::allowOverlap()
{
    m_context.cupti.cuptiActivityDisable(m_kernelKind.exchange(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
    return setGpuWorkEnabled(true);
}

Status ActivityTrace::setSerial(bool serial)
{
    flush(); // CUPTI gives wrong ends to the nodes of a graph whose times it has not read by now.
    const std::scoped_lock lock(m_switchMutex);
    if (std::exchange(m_isSerial, serial) == serial || !m_isOn || !allowsOverlap())
        return {};
    const Cupti& cupti = m_context.cupti;
    const CUpti_ActivityKind usual = m_kernelKind;
    cupti.cuptiActivityDisable(serial ? usual : CUPTI_ACTIVITY_KIND_KERNEL);
    Status enabled =
        cupti.check(cupti.cuptiActivityEnable(serial ? CUPTI_ACTIVITY_KIND_KERNEL : usual), "tracing kernels");
    if (!enabled && !serial)
        m_context.out.notice("trace-failed", "Later kernels are missing, because " + enabled.error().message + '.',
                             Severity::Error);
    return enabled;
}

Status ActivityTrace::setEnabled(bool enabled)
{
    const Cupti& cupti = m_context.cupti;
    WG_TRY(setGpuWorkEnabled(enabled));
    (enabled ? cupti.cuptiActivityEnable : cupti.cuptiActivityDisable)(CUPTI_ACTIVITY_KIND_OVERHEAD);
    if (m_calls && m_context.subscription.isStarted()) {
        m_calls->setOn(enabled);
        return {};
    }
    WG_TRY(setCallRecordsEnabled(CUPTI_CB_DOMAIN_RUNTIME_API, enabled));
    return setCallRecordsEnabled(CUPTI_CB_DOMAIN_DRIVER_API, enabled);
}

Status ActivityTrace::setCallRecordsEnabled(CUpti_CallbackDomain domain, bool enabled)
{
    const Cupti& cupti = m_context.cupti;
    const bool runtime = domain == CUPTI_CB_DOMAIN_RUNTIME_API;
    const auto kind = runtime ? CUPTI_ACTIVITY_KIND_RUNTIME : CUPTI_ACTIVITY_KIND_DRIVER;
    WG_TRY(cupti.check(enabled ? cupti.cuptiActivityEnable(kind) : cupti.cuptiActivityDisable(kind), "tracing calls"));
    // Once CUDA has started, turning a single call on has no effect. Before 12.5 none can be turned off either, and
    // the translator drops those that are not wanted.
    const auto enableOne = runtime ? cupti.cuptiActivityEnableRuntimeApi : cupti.cuptiActivityEnableDriverApi;
    for (const ApiFunction& function : m_context.subscription.functions(domain)) {
        if (enabled && enableOne && !isTraced(callKind(function.name), m_context.settings))
            enableOne(function.id, 0);
    }
    return {};
}

void ActivityTrace::setPolled(bool polled)
{
    constexpr std::uint32_t rarelyMs = 1000;
    if (m_context.cupti.cuptiActivityFlushPeriod)
        m_context.cupti.cuptiActivityFlushPeriod(polled ? rarelyMs : 0);
}

void ActivityTrace::flush()
{
    flush(0);
}

std::uint64_t ActivityTrace::flushForced()
{
    return flush(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
}

void ActivityTrace::flushFully()
{
    flush();
    if (!m_buffers.isWhole())
        flushForced();
}

bool ActivityTrace::awaitWork(DurationNs patienceNs)
{
    const TimeNs deadline = steadyClockNs() + patienceNs;
    for (flush(); !m_buffers.isWhole(); flush()) {
        if (steadyClockNs() >= deadline)
            return false;
        std::this_thread::sleep_for(std::chrono::milliseconds(5));
    }
    return !m_hasDropped;
}

std::vector<KernelRecord> ActivityTrace::takeCounted()
{
    const std::scoped_lock lock(m_mutex);
    return m_translator.takeCounted();
}

std::uint64_t ActivityTrace::flush(std::uint32_t flags)
{
    m_context.cupti.cuptiActivityFlushAll(flags);
    std::size_t dropped = 0;
    m_context.cupti.cuptiActivityGetNumDroppedRecords(nullptr, 0, &dropped);
    if (dropped > 0)
        m_hasDropped = true;

    std::unique_lock lock(m_mutex);
    for (const TimedCall& call : m_calls ? m_calls->take() : std::vector<TimedCall>())
        m_translator.addCall(call);
    ActivityBatch batch = m_translator.takeBatch(!m_attached);
    const TimeNs now = wallClockNs();
    const TimeNs since = std::exchange(m_lastFlushNs, now);
    std::vector<ThreadRecord> threads;
    for (const CallRecord& call : batch.calls) {
        if (m_namedThreads.insert(call.thread).second)
            threads.push_back({call.thread, threadName(call.thread)});
    }
    lock.unlock();

    m_buffers.adapt(now - since);
    SourceWriter& out = m_context.out;
    out.write(threads);
    writeSorted(out, batch.calls);
    writeSorted(out, batch.kernels);
    writeSorted(out, batch.transfers);
    writeSorted(out, batch.ranges);
    if (batch.fault)
        out.notice("gpu-fault",
                   std::string("The GPU's work ended in a fault: a kernel ") + batch.fault +
                       ". compute-sanitizer finds which.",
                   Severity::Error);
    if (m_calls && m_calls->hasMetRepeatedId())
        out.notice("calls-not-linked",
                   "CUPTI gave many calls of a thread one correlation id, so its GPU work has the wrong calls and "
                   "stacks, and advice about the host may be wrong. The work's own times are right.");
    if (dropped > 0)
        out.writeOne(LossRecord{since, now, dropped, LossCause::CuptiDropped});
    if (batch.untimed > 0)
        out.writeOne(LossRecord{since, now, batch.untimed, LossCause::NoTimestamps});
    out.write(batch.impossible);
    noteClockStep({since, now});
    return batch.untimed;
}

void ActivityTrace::noteClockStep(TimeRange sinceLastFlush)
{
    SourceWriter& out = m_context.out;
    if (const DurationNs stepsNs = clockStepsNs(); m_clockStepsNs.exchange(stepsNs) != stepsNs) {
        out.writeOne(LossRecord{sinceLastFlush.begin, sinceLastFlush.end, 0, LossCause::Unseen});
        out.notice("clock-stepped",
                   "The system's clock was set during the run. The step is taken out of all times, but those of GPU "
                   "work that ran at that moment may be wrong.",
                   Severity::Info);
    }
}

void ActivityTrace::checkDelivery()
{
    std::unique_lock lock(m_mutex);
    const std::optional<LossRecord> launches = m_translator.undelivered();
    lock.unlock();
    if (launches && !m_hasDropped)
        m_context.out.writeOne(*launches);
}

void ActivityTrace::bufferRequested(std::uint8_t** buffer, std::size_t* size, std::size_t* maxRecords)
{
    ActivityTrace* trace = theTrace;
    const std::span<std::uint8_t> taken = trace ? trace->m_buffers.take() : BufferPool().take();
    *buffer = taken.data();
    *size = taken.size();
    *maxRecords = 0;
}

void ActivityTrace::bufferCompleted(CUcontext /*context*/, std::uint32_t /*stream*/, std::uint8_t* buffer,
                                    std::size_t size, std::size_t used)
{
    ActivityTrace* trace = theTrace;
    try {
        if (!trace)
            return BufferPool().giveBack({buffer, size}, used);
        const std::scoped_lock lock(trace->m_mutex);
        wallClockNs(); // It learns of a step of the clock, which these records may follow.
        CUpti_Activity* record = nullptr;
        while (used > 0 && trace->m_context.cupti.cuptiActivityGetNextRecord(buffer, used, &record) == CUPTI_SUCCESS)
            trace->m_translator.translate(*record);
        trace->m_buffers.giveBack({buffer, size}, used);
    } catch (...) {
        noteCaughtException("reading the trace");
    }
}

} // namespace wg
