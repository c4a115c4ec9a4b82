#pragma once

#include "core/capture/trace/activity_translator.h"
#include "core/capture/trace/buffer_pool.h"
#include <set>

namespace wg {

/// The trace: kernels, copies, memsets, and the calls that launch, wait or allocate.
/// CUPTI's buffer callbacks take no user data, so there is at most one in a process.
class ActivityTrace {
public:
    explicit ActivityTrace(CollectContext& context);
    ActivityTrace(const ActivityTrace&) = delete;
    ActivityTrace& operator=(const ActivityTrace&) = delete;
    ~ActivityTrace();

    /// Call it last before the subscription starts. Without a subscription, calls come from CUPTI's own records.
    void watchCalls();

    Status start();

    /// After cuptiFinalize, on a thread of the program: sets up again all that stayed on while the trace was off.
    Status restart();

    /// The GPU's work and the calls.
    Status setEnabled(bool enabled);

    /// What stays on for the whole run, whatever setEnabled() does: contexts, and whole graphs if they are asked for.
    /// `attaching` says that the program has already started CUDA.
    Status beginRun(bool attaching);
    void endRun();

    /// Counts the launches as lost if CUPTI has given no kernel at all. Call it after the last flush.
    void checkDelivery();

    /// Kernels, copies and memsets alone, which are far quicker to switch.
    Status setGpuWorkEnabled(bool enabled);

    /// Whether kernels are timed in a way that lets them overlap, as they are unless the run is isolated. To time
    /// them so, CUPTI adds code to each block. Call the setter only while the trace is on and PC sampling is not.
    bool allowsOverlap() const { return m_kernelKind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL; }
    Status allowOverlap();

    /// Takes that code out, or puts it back, around one launch whose instructions are counted. The GPU must be idle,
    /// and not sampled.
    Status setSerial(bool serial);

    /// Says that flush() will be called often. CUPTI then need not wake its own thread for each full buffer, which
    /// holds the launch up for as much as 0.4 ms in a virtual machine.
    void setPolled(bool polled);

    /// Writes out what is complete. Safe at any time.
    void flush();

    /// Writes out everything. Work that is still queued loses its times, so call it only when the GPU is idle or the
    /// program is over.
    /// Returns how many records it lost that way.
    std::uint64_t flushForced();

    /// The same, but by force only if something is held back: a forced flush costs the next launch 0.25 ms.
    void flushFully();

    /// Returns whether all work is known to have ended within this time. Unlike a wait for the GPU, it has a limit.
    bool awaitWork(DurationNs patienceNs);

    /// The launches with counters that flushes have met since the last call. The caller writes them.
    std::vector<KernelRecord> takeCounted();

private:
    static void bufferRequested(std::uint8_t** buffer, std::size_t* size, std::size_t* maxRecords);
    static void bufferCompleted(CUcontext, std::uint32_t, std::uint8_t* buffer, std::size_t size, std::size_t used);
    Status setCallRecordsEnabled(CUpti_CallbackDomain domain, bool enabled);
    std::uint64_t flush(std::uint32_t flags);
    void noteClockStep(TimeRange sinceLastFlush);

    CollectContext& m_context;
    std::atomic<CUpti_ActivityKind> m_kernelKind;
    std::mutex m_switchMutex; ///< Guards these two.
    bool m_isOn = false;
    bool m_isSerial = false;
    BufferPool m_buffers;
    std::optional<CallTimer> m_calls;
    bool m_attached = false;
    std::atomic<bool> m_hasDropped = false;
    std::atomic<DurationNs> m_clockStepsNs = clockStepsNs();
    std::mutex m_mutex; ///< Guards what follows. CUPTI takes it under its own lock, so never flush while holding it.
    ActivityTranslator m_translator;
    TimeNs m_lastFlushNs = wallClockNs();
    std::set<std::uint32_t> m_namedThreads;
};

} // namespace wg
