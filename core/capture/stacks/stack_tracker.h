#pragma once

#include "core/capture/stacks/host_sampler.h"

#include <list>

namespace wg {

/// The host stacks of one process: those of CUDA calls as they happen, and timer samples of the threads that made
/// them. It never takes the GIL, and a calling thread never waits while a sample is read. One in a process at a time.
class StackTracker {
public:
    static constexpr DurationNs sampleIntervalNs = HostSampler::intervalNs;

    /// Writes a notice about what it will not be able to read.
    explicit StackTracker(SourceWriter& out);

    /// The stack of the calling thread, which is sampled from now on. In a forked child it is 0.
    std::uint32_t capture(StackRequest request = {});

    /// Reads the calling thread's Python frames, innermost first.
    void readPythonFrames(std::vector<PythonFrame>& frames, PythonUnwinder::Extent extent);

    StackTable& table() { return m_table; }

    /// Null if the process is not Python, or its frames cannot be read.
    const PythonRuntime* python() const { return m_python.get(); }

    /// Samples each thread, and now and then writes the samples out. Call it at the interval above, from one thread.
    void sample();

    /// Writes out the samples so far. For the same thread as sample().
    void flush();

    /// The same, and frees what sampling holds, such as timers that interrupt the threads. sample() begins again.
    void stopSampling();

private:
    struct ThreadState;

    ThreadState& thisThread();
    std::unique_ptr<StackWalker> takeWalker();
    void withWalker(const auto& use);
    std::uint32_t backwardCaller(StackWalker& walker, ThreadState& state);
    void adoptThreads();

    SourceWriter& m_out;
    const std::uint64_t m_number;
    StackTable m_table;
    std::unique_ptr<PythonRuntime> m_python;

    /// Changes whenever a thread that may call backward() is seen to have moved.
    std::atomic<std::uint64_t> m_moves = 1;

    std::mutex m_mutex; ///< Guards the next four.
    std::vector<std::unique_ptr<StackWalker>> m_idleWalkers;
    std::vector<std::unique_ptr<StackWalker>> m_ownedWalkers; ///< Each is one busy thread's alone.
    std::vector<std::shared_ptr<SampledThread>> m_threads;
    std::size_t m_adopted = 0; ///< How many of them have a sampler.

    std::unique_ptr<StackWalker> m_sampleWalker;
    std::list<HostSampler> m_samplers;
    std::vector<HostSampleRecord> m_samples;
    TimeNs m_lastSampleNs = 0;
    TimeNs m_lastFlushNs = 0;
    TimeNs m_restUntilNs = 0;
};

} // namespace wg
