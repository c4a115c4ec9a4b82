#pragma once

#include "core/format/capture_settings.h"
#include "core/record/code_embedder.h"
#include "core/record/cpu/cpu_watcher.h"
#include "core/record/frame_symboliser.h"
#include "core/record/receiver.h"
#include "core/record/telemetry.h"
#include "core/record/unrecorded_processes.h"

namespace wg {

/// Takes each chunk from the targets to the file, past the parts of the recorder that learn from it or complete it.
class CaptureRouter final : public Receiver::Listener {
public:
    CaptureRouter(ChunkSink& file, const std::string& captureFolder, const CaptureSettings& settings);

    void received(Chunk chunk) override;
    void disconnected(SourceNumber source) override;

    /// Watches for processes of this program that use CUDA and cannot be recorded, and if asked their use of the CPU.
    void watchDescendants(int programPid, bool withCpu);

    /// The recorder itself did not run in this time, as when it is stopped or its disk hangs.
    void noteStall(TimeRange stall) { m_lastStall = stall; }

    /// No process has had anything to send for a while, so none has a queue left from a stall.
    void noteCaughtUp() { m_lastStall = {}; }

    /// Writes what is still waiting, and the notices about processes.
    void finish();

    /// For the recorder's own records.
    SourceWriter& out() { return m_out; }

    bool sawGpu() const { return !m_ordinals.empty(); }
    bool sawGpu(int ordinal) const { return m_ordinals.contains(static_cast<std::uint32_t>(ordinal)); }

    /// Whether every process that is still there has said that it is in this state.
    bool allFollowed(bool paused) const;

    /// Those about the targets, each code once.
    const std::vector<NoticeRecord>& notices() const { return m_notices; }
    std::uint64_t lostRecords() const { return m_lostRecords; }

    /// The last thing that a target has said of its progress since the last call.
    std::string takeProgress() { return std::exchange(m_progress, {}); }

private:
    struct Peer {
        ProcessRecord process;
        bool usedGpu = false;
        bool sentRanges = false; ///< Which is all that a process with MPI or OpenMP and no GPU sends.
        bool saidGoodbye = false;
        bool connected = true;
        bool paused = false;
    };

    void learn(const Chunk& chunk);
    void takeUnsent(SourceNumber source);
    void reportUnrecorded();
    void notice(const std::string& code, const std::string& message);
    std::string namesOf(bool connected) const;

    const std::string m_folder;
    FrameSymboliser m_file;
    SourceWriter m_out;
    CodeEmbedder m_code;
    std::optional<Telemetry> m_telemetry;
    std::map<SourceNumber, Peer> m_peers;
    std::set<std::uint32_t> m_ordinals;
    std::vector<NoticeRecord> m_notices;
    std::string m_progress;
    std::uint64_t m_lostRecords = 0;
    TimeRange m_lastStall;
    std::optional<UnrecordedProcesses> m_unrecorded;
    std::optional<CpuWatcher> m_cpu;
};

} // namespace wg
