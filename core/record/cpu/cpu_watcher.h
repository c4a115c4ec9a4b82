#pragma once

#include "core/base/system/background_thread.h"
#include "core/format/names/track_names.h"
#include "core/format/source_writer.h"
#include "core/record/cpu/descendants.h"
#include "core/record/cpu/perf_counter.h"

namespace wg {

/// The `cpu` collector. It runs in the recorder, so it needs nothing in the program, and sees every process that the
/// program starts. Time, context switches and page faults come from /proc, which needs no permission: perf_event_open
/// counts a context switch only for those who may watch the kernel.
///
/// It looks every 20 ms, or less often so as to take at most a twentieth of a core.
class CpuWatcher {
public:
    CpuWatcher(int programPid, SourceWriter& out);
    CpuWatcher(const CpuWatcher&) = delete;
    CpuWatcher& operator=(const CpuWatcher&) = delete;
    ~CpuWatcher();

private:
    using Counts = std::array<std::uint64_t, track::ofThread.size()>;

    struct Thread {
        Counts counts{};
        std::array<std::uint32_t, track::ofThread.size()> tracks{};
        std::array<float, track::ofThread.size()> values{};
        std::vector<PerfCounter> hardware;
        std::string processName;
        std::string name;
        bool hasRun = false;
    };

    void scan();
    std::optional<Counts> read(int pid, int id, Thread& thread);
    void openHardware(int id, Thread& thread);
    void addPoints(std::pair<int, int> id, Thread& thread, const Counts& counts, TimeRange time);

    SourceWriter& m_out;
    Descendants m_descendants;
    std::map<std::pair<int, int>, Thread> m_threads; ///< By process and thread.
    std::vector<TrackPointRecord> m_points;
    std::size_t m_threadsWithTracks = 0;
    TimeNs m_lastScanNs = wallClockNs();
    TimeNs m_nextScanNs = 0;
    bool m_hasHardware = true;
    std::optional<BackgroundThread> m_thread;
};

} // namespace wg
