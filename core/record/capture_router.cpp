#include "core/record/capture_router.h"

#include "core/base/text.h"
#include "core/format/pause_protocol.h"

#include <algorithm>

namespace wg {

CaptureRouter::CaptureRouter(ChunkSink& file, const std::string& captureFolder)
    : m_file(file), m_out(file), m_code(captureFolder, file), m_telemetry(std::in_place, m_out)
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
    } else if (chunk.type == ChunkType::Processes) {
        if (const auto processes = decode<ProcessRecord>(chunk); processes && !processes->empty())
            peer.process = processes->back();
    } else if (chunk.type == ChunkType::Notices) {
        const auto notices = decode<NoticeRecord>(chunk);
        const auto isSame = [&](const NoticeRecord& known) { return known.code == notices->back().code; };
        if (notices && !notices->empty() && std::none_of(m_notices.begin(), m_notices.end(), isSame))
            m_notices.push_back(notices->back());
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

void CaptureRouter::disconnected(SourceNumber source)
{
    m_peers[source].connected = false;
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
        if (peer.usedGpu && !peer.saidGoodbye && peer.connected == connected)
            names.push_back(peer.process.name + " (pid " + std::to_string(peer.process.pid) + ')');
    }
    if (names.size() > mostNames) {
        names[mostNames - 1] = std::to_string(names.size() - mostNames + 1) + " more";
        names.resize(mostNames);
    }
    return join(names, ", ");
}

void CaptureRouter::finish()
{
    m_telemetry.reset();
    m_file.finish();
    m_code.finish();
    if (const std::string names = namesOf(false); !names.empty())
        m_out.notice("ended-abruptly", "The last moment of GPU work may be missing for " + names +
                                           ", which ended without running exit handlers (a signal, exec, or _exit from "
                                           "a library), or closed all its files.");
    if (const std::string names = namesOf(true); !names.empty())
        m_out.notice("still-running", "The program ended while " + names +
                                          " still ran. Later work is not recorded: make the program wait for it.");
}

} // namespace wg
