#include "core/record/code_embedder.h"

#include "core/base/file.h"
#include "core/format/capture_settings.h"
#include "core/format/code_records.h"
#include "core/format/codec.h"
#include "core/format/event_records.h"

namespace wg {
namespace {

constexpr std::size_t maxCubinBytes = maxPayloadBytes - 64;

} // namespace

CodeEmbedder::CodeEmbedder(std::string cubinFolder, ChunkSink& out)
    : m_cubinFolder(std::move(cubinFolder)), m_out(out), m_sourceFiles(out)
{
    m_thread.emplace("warpglass-code", second, [this] { embedWaiting(); });
}

void CodeEmbedder::inspect(const Chunk& chunk)
{
    forEachRecord<ShapeRecord>(chunk, [this](const ShapeRecord& shape) { want(shape.cubin); });
    forEachRecord<FunctionRecord>(chunk, [this](const FunctionRecord& function) { want(function.cubin); });
}

void CodeEmbedder::want(std::uint64_t cubin)
{
    if (cubin == 0 || !m_thread || !m_wanted.insert(cubin).second)
        return;
    const std::scoped_lock lock(m_mutex);
    m_waiting.push_back(cubin);
    m_thread->wake();
}

void CodeEmbedder::embedWaiting()
{
    std::unique_lock lock(m_mutex);
    const std::deque<std::uint64_t> waiting = std::exchange(m_waiting, {});
    lock.unlock();
    for (const std::uint64_t cubin : waiting)
        embed(cubin);
}

void CodeEmbedder::embed(std::uint64_t cubin)
{
    // A cubin is absent when the run takes no samples, or when the target could not save it and has said so.
    if (auto image = readFile(m_cubinFolder + '/' + cubinFileName(cubin), maxCubinBytes)) {
        m_sourceFiles.embedSourcesOf(*image); // First, so that a live reader never has a cubin without its sources.
        m_out.write(encodeOne(CubinRecord{cubin, std::move(*image)}));
    }
}

void CodeEmbedder::finish()
{
    m_thread.reset();
    embedWaiting();
}

} // namespace wg
