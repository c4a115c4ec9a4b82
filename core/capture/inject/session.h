#pragma once

#include "core/capture/inject/nvtx_ranges.h"
#include "core/capture/inject/socket_sender.h"
#include "core/capture/parallel/mpi_tracer.h"
#include "core/capture/parallel/openmp_tracer.h"
#include "core/capture/plan/collector.h"

#include <unistd.h>

namespace wg {

/// This process's part in a recording. It is never destroyed, because CUDA and NVTX calls can come at any point of
/// the program's exit. A forked child does not inherit it, and gets its own if it starts CUDA.
class Session {
public:
    /// Connects on first use. Null if there is no recorder to be reached.
    static Session* obtain();

    /// Null before obtain(), in a forked child, and once the session is over.
    static Session* existing();

    /// For a call to MPI or OpenMP, which may be the first that we hear of a process. It is quick, and throws nothing.
    static Session* forParallelCall() noexcept;

    /// Starts CUPTI, once.
    void startCollecting();

    NvtxRanges& ranges() { return m_ranges; }
    MpiTracer& mpi() { return m_mpi; }
    OpenMpTracer& openMp() { return m_openMp; }
    void notice(std::string code, std::string message) { m_out.notice(std::move(code), std::move(message)); }

private:
    Session(std::string folder, CaptureSettings settings, std::unique_ptr<SocketSender> sender);
    static void finishAtExit();
    static void forgetInChild();
    static void beforeBareExit();
    static void stepDown();
    bool wasCapturing(TimeRange range) const;
    void writeRanges(std::vector<RangeRecord>& ranges, std::uint64_t lost);
    void flush();
    void followFinder();
    void poll();
    void finish();
    void awaitPollThreadsFinish(DurationNs patienceNs);
    void sendRest();

    const std::string m_folder;
    const CaptureSettings m_settings;
    const std::unique_ptr<SocketSender> m_sender;
    SourceWriter m_out;
    const std::unique_ptr<RangeFinder> m_finder; ///< Null unless the settings need one.
    NvtxRanges m_ranges;
    MpiTracer m_mpi{{m_out, std::bind_front(&Session::writeRanges, this)}};
    OpenMpTracer m_openMp{{m_out, std::bind_front(&Session::writeRanges, this)}};
    std::atomic<bool> m_collectorWanted = false;
    std::atomic<Collector*> m_collector = nullptr;
    std::atomic<bool> m_paused; ///< By the user, as the recorder was last told.
    std::mutex m_pollMutex;
    std::atomic<bool> m_exiting = false; ///< The program waits for the poll thread to finish.
    std::atomic<bool> m_finished = false;
    const pid_t m_pid = getpid();
    std::optional<BackgroundThread> m_pollThread;
};

} // namespace wg
