#pragma once

#include "core/capture/stacks/running_probe.h"
#include "core/capture/stacks/stack_walker.h"
#include "core/capture/stacks/thread_probe.h"

#include <ctime>

namespace wg {

/// -1 if the clock cannot be read.
DurationNs cpuTimeNs(clockid_t clock);

/// A thread that has called CUDA.
struct SampledThread {
    std::uint32_t id = 0;
    std::uintptr_t handle = 0; ///< Its pthread_t.
    clockid_t cpuClock = 0;
    bool runsAutograd = false; ///< One of the threads on which PyTorch runs the backward pass.
    std::atomic<std::uintptr_t> pythonState = 0;
    std::atomic<bool> ended = false;

    PythonThread python() const { return {pythonState.load(std::memory_order_relaxed), handle}; }
};

/// Finds where one thread is, again and again, and joins equal findings into stretches. It sends the thread no signal
/// and never stops it, so it has the native frames of a running thread only where perf events are allowed.
class HostSampler {
public:
    static constexpr DurationNs intervalNs = millisecond;

    explicit HostSampler(std::shared_ptr<SampledThread> thread);

    SampledThread& thread() const { return *m_thread; }

    /// Takes a sample that stands for `interval`. Returns whether the thread is somewhere else than last time.
    bool sample(StackWalker& walker, TimeRange interval, std::vector<HostSampleRecord>& records);

    /// Ends the stretch in progress.
    void flush(std::vector<HostSampleRecord>& records);

private:
    std::optional<std::uint32_t> findStack(StackWalker& walker, const ThreadStatus& status);
    std::optional<std::uint32_t> findRunningStack(StackWalker& walker, const std::optional<ThreadSnapshot>& snapshot);

    std::shared_ptr<SampledThread> m_thread;
    ThreadProbe m_probe;
    std::unique_ptr<RunningProbe> m_running;
    int m_samplesWithoutSnapshot = 0;
    HostSampleRecord m_stretch;
    DurationNs m_blockedAtCpuNs = -1; ///< The thread's CPU time, if it was blocked in the last sample.
};

} // namespace wg
