#include "core/record/capture_router.h"

#include "core/base/text.h"
#include "core/format/compression.h"
#include "core/format/pause_protocol.h"

#include <algorithm>
#include <unistd.h>

namespace wg {

CaptureRouter::CaptureRouter(ChunkSink& file, const std::string& captureFolder, const CaptureSettings& settings)
    : m_folder(captureFolder), m_file(file), m_out(file),
      m_code(captureFolder, file,
             settings.plansHotspots ? CodeEmbedder::Keep::Sampled : CodeEmbedder::Keep::SampledAndLaunched),
      m_telemetry(std::in_place, m_out)
{}

void CaptureRouter::received(Chunk chunk)
{
    learn(chunk);
    m_code.inspect(chunk);
    if (chunk.type < ChunkType::Settings)
        m_file.write(std::move(chunk));
}

void CaptureRouter::learn(const Chunk& chunk)
{
    Peer& peer = m_peers[chunk.source];
    if (chunk.type == ChunkType::Goodbye) {
        peer.saidGoodbye = true;
    } else if (chunk.type == PauseFollowedRecord::type) {
        if (const auto answers = decode<PauseFollowedRecord>(chunk); answers && !answers->empty())
            peer.paused = answers->back().paused;
    } else if (chunk.type == ChunkType::Progress) {
        forEachRecord<ProgressRecord>(chunk, [this](const ProgressRecord& progress) { m_progress = progress.text; });
    } else if (chunk.type == ChunkType::Processes) {
        if (const auto processes = decode<ProcessRecord>(chunk); processes && !processes->empty())
            peer.process = processes->back();
    } else if (chunk.type == ChunkType::Notices) {
        const auto notices = decode<NoticeRecord>(chunk);
        const auto isSame = [&](const NoticeRecord& known) { return known.code == notices->back().code; };
        if (notices && !notices->empty() && std::none_of(m_notices.begin(), m_notices.end(), isSame))
            m_notices.push_back(notices->back());
    } else if (chunk.type == ChunkType::Losses) {
        forEachRecord<LossRecord>(chunk, [this](const LossRecord& loss) { m_lostRecords += loss.count; });
    } else if (chunk.type == ChunkType::Ranges) {
        peer.sentRanges = true;
    } else if (chunk.type == ChunkType::Devices) {
        const auto devices = decode<DeviceRecord>(chunk);
        if (!devices || devices->empty())
            return;
        peer.usedGpu = true;
        m_ordinals.insert(devices->back().ordinal);
        if (m_telemetry)
            m_telemetry->watch(devices->back(), chunk.source);
    }
}

void CaptureRouter::takeUnsent(SourceNumber source)
{
    const std::string path = m_folder + '/' + unsentFileName(m_peers[source].process.pid);
    const auto bytes = readFile(path);
    if (!bytes)
        return;
    unlink(path.c_str());
    FrameSplitter frames;
    frames.append(*bytes);
    for (auto frame = frames.next(); frame && *frame; frame = frames.next()) {
        if (auto chunk = unpackFrame(**frame)) {
            chunk->source = source;
            received(std::move(*chunk));
        }
    }
}

void CaptureRouter::disconnected(SourceNumber source)
{
    takeUnsent(source);
    Peer& peer = m_peers[source];
    peer.connected = false;
    // A process that is killed while we are stalled takes its queue with it, and nothing can count that.
    if (peer.usedGpu && !peer.saidGoodbye && wallClockNs() < m_lastStall.end + 2 * second)
        received(encodeOne(LossRecord{m_lastStall.begin, m_lastStall.end, 0, LossCause::SlowReader}, source));
    if (m_telemetry)
        m_telemetry->forget(source);
}

bool CaptureRouter::allFollowed(bool paused) const
{
    return std::ranges::all_of(m_peers, [paused](const auto& entry) {
        const Peer& peer = entry.second;
        return peer.paused == paused || peer.saidGoodbye || !peer.connected;
    });
}

std::string CaptureRouter::namesOf(bool connected) const
{
    constexpr std::size_t mostNames = 4;
    std::vector<std::string> names;
    for (const auto& [source, peer] : m_peers) {
        if ((peer.usedGpu || peer.sentRanges) && !peer.saidGoodbye && peer.connected == connected)
            names.push_back(peer.process.name + " (pid " + std::to_string(peer.process.pid) + ')');
    }
    if (names.size() > mostNames) {
        names[mostNames - 1] = std::to_string(names.size() - mostNames + 1) + " more";
        names.resize(mostNames);
    }
    return join(names, ", ");
}

void CaptureRouter::watchDescendants(int programPid, bool withCpu)
{
    m_unrecorded.emplace(programPid, [this](std::size_t count) { m_telemetry->setUnrecordedProcesses(count); });
    if (withCpu)
        m_cpu.emplace(programPid, m_out);
}

void CaptureRouter::notice(const std::string& code, const std::string& message)
{
    if (std::ranges::find(m_notices, code, &NoticeRecord::code) == m_notices.end())
        m_notices.push_back({code, message});
    m_out.notice(code, message);
}

void CaptureRouter::reportUnrecorded()
{
    for (const UnrecordedProcesses::Process& process : m_unrecorded->finish()) {
        // One that was recorded to its end has only written over its variables, as setproctitle does.
        if (std::ranges::any_of(m_peers, [&](const auto& peer) {
                return peer.second.process.pid == process.pid && peer.second.saidGoodbye;
            }))
            continue;
        notice("process-not-recorded",
               "The GPU work of " + process.name + " (pid " + std::to_string(process.pid) + ") is missing, because " +
                   (process.otherUser
                        ? explainOtherUser(*process.otherUser)
                        : std::string("it was started without our environment variables. Pass on ") +
                              injectionVariable + ", NVTX_INJECTION64_PATH and " + captureFolderVariable) +
                   '.');
        for (const auto& [source, peer] : m_peers) {
            if (peer.usedGpu)
                m_file.write(encodeOne(LossRecord{process.seen.begin, process.seen.end, 0, LossCause::Unseen}, source));
        }
    }
}

void CaptureRouter::finish()
{
    if (m_unrecorded)
        reportUnrecorded();
    m_telemetry.reset();
    m_cpu.reset();
    m_file.finish();
    m_code.finish();
    m_out.noticeCaughtException();
    if (const std::string names = namesOf(false); !names.empty())
        notice("ended-abruptly", "Up to the last 60 ms of events may be missing for " + names +
                                     ", which ended without running exit handlers (a signal, exec, or _exit from a "
                                     "library), or closed all its files.");
    if (const std::string names = namesOf(true); !names.empty())
        notice("still-running", "The program ended while " + names +
                                    " still ran. Later work is not recorded: make the program wait for it.");
}

} // namespace wg
