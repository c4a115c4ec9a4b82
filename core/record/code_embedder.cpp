#include "core/record/code_embedder.h"

#include "core/base/system/file.h"
#include "core/code/line_table.h"
#include "core/format/capture_settings.h"
#include "core/format/code_records.h"
#include "core/format/codec.h"
#include "core/format/event_records.h"
#include "core/format/run_records.h"

namespace wg {
namespace {

constexpr std::size_t maxCubinBytes = maxPayloadBytes - 64;

/// A collision only embeds one more function.
std::uint32_t hashOf(std::string_view text)
{
    return static_cast<std::uint32_t>(std::hash<std::string_view>()(text));
}

} // namespace

CodeEmbedder::CodeEmbedder(std::string cubinFolder, ChunkSink& out, Keep keep)
    : m_cubinFolder(std::move(cubinFolder)), m_out(out), m_keep(keep), m_sourceFiles(out)
{
    m_thread.emplace("warpglass-code", second, [this] { embedWaiting(); });
}

void CodeEmbedder::inspect(const Chunk& chunk)
{
    forEachRecord<StringRecord>(
        chunk, [&](const StringRecord& string) { m_stringHashes[chunk.source].push_back(hashOf(string.text)); });
    if (m_keep == Keep::SampledAndLaunched)
        forEachRecord<ShapeRecord>(chunk,
                                   [&](const ShapeRecord& shape) { want(chunk.source, shape.cubin, shape.name); });
    forEachRecord<FunctionRecord>(
        chunk, [&](const FunctionRecord& function) { want(chunk.source, function.cubin, function.name); });
    if (const std::scoped_lock lock(m_mutex); m_thread && !m_waiting.empty())
        m_thread->wake();
}

void CodeEmbedder::want(SourceNumber source, std::uint64_t cubin, std::uint32_t name)
{
    const std::vector<std::uint32_t>& hashes = m_stringHashes[source];
    if (cubin == 0 || name == 0 || name > hashes.size() || !m_wanted[cubin].insert(hashes[name - 1]).second)
        return;
    const std::scoped_lock lock(m_mutex);
    m_waiting[cubin].insert(hashes[name - 1]);
}

void CodeEmbedder::embedWaiting()
{
    std::unique_lock lock(m_mutex);
    const Wanted waiting = std::exchange(m_waiting, {});
    lock.unlock();
    for (const auto& [cubin, symbols] : waiting) {
        if (!m_whole.contains(cubin))
            embed(cubin, symbols);
    }
}

void CodeEmbedder::embed(std::uint64_t cubin, const std::set<std::uint32_t>& symbols)
{
    // A cubin is absent when the run takes no samples, or when the target could not save it and has said so.
    auto image = readFile(m_cubinFolder + '/' + cubinFileName(cubin), maxCubinBytes);
    if (!image)
        return;
    const auto opened = Cubin::open(*image);
    if (!opened || !LineTable(*opened).empty()) {
        m_whole.insert(cubin);
        m_sourceFiles.embedSourcesOf(*image); // First, so that a live reader never has a cubin without its sources.
        return m_out.write(encodeOne(CubinRecord{cubin, std::move(*image)}));
    }
    std::vector<CubinRecord> parts;
    for (const Cubin::Function& function : opened->functions()) {
        if (symbols.contains(hashOf(function.symbol)))
            parts.push_back({cubinPartId(cubin, function.symbol), opened->extract(function)});
    }
    if (!parts.empty())
        writeRecords(m_out, parts, recorderSource);
}

void CodeEmbedder::finish()
{
    m_thread.reset();
    embedWaiting();
}

} // namespace wg
