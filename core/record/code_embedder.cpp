#include "core/record/code_embedder.h"

#include "core/base/file.h"
#include "core/code/cubin_symbols.h"
#include "core/format/capture_settings.h"
#include "core/format/code_records.h"
#include "core/format/codec.h"
#include "core/format/event_records.h"
#include "core/format/run_records.h"

namespace wg {
namespace {

constexpr std::size_t maxCubinBytes = maxPayloadBytes - 64;

} // namespace

CodeEmbedder::CodeEmbedder(std::string cubinFolder, ChunkSink& out)
    : m_cubinFolder(std::move(cubinFolder)), m_out(out), m_sourceFiles(out)
{
    m_thread.emplace("warpglass-code", second, [this] { embedWaiting(); });
}

void CodeEmbedder::inspect(Chunk& chunk)
{
    if (chunk.type == ChunkType::ModuleLoads) {
        indexModules(chunk);
    } else if (chunk.type == ChunkType::Shapes) {
        completeShapes(chunk);
    } else if (chunk.type == ChunkType::Strings) {
        if (auto strings = decode<StringRecord>(chunk)) {
            for (StringRecord& string : *strings)
                m_sources[chunk.source].strings.push_back(std::move(string.text));
        }
    } else if (chunk.type == ChunkType::Functions) {
        if (const auto functions = decode<FunctionRecord>(chunk)) {
            for (const FunctionRecord& function : *functions)
                want(function.cubin);
        }
    }
}

void CodeEmbedder::indexModules(const Chunk& chunk)
{
    const auto modules = decode<ModuleLoadRecord>(chunk);
    if (!modules)
        return;
    for (const ModuleLoadRecord& module : *modules) {
        const auto image = readFile(m_cubinFolder + '/' + cubinFileName(module.cubin), maxCubinBytes);
        auto symbols = functionSymbols(image ? std::string_view(*image) : "");
        if (!symbols)
            continue;
        for (std::string& symbol : *symbols)
            m_sources[chunk.source].cubinOfSymbol.try_emplace(std::move(symbol), module.cubin);
    }
}

void CodeEmbedder::completeShapes(Chunk& chunk)
{
    auto shapes = decode<ShapeRecord>(chunk);
    if (!shapes)
        return;
    const Source& source = m_sources[chunk.source];
    for (ShapeRecord& shape : *shapes) {
        if (shape.cubin == 0 && shape.name < source.strings.size()) {
            const auto found = source.cubinOfSymbol.find(source.strings[shape.name]);
            shape.cubin = found != source.cubinOfSymbol.end() ? found->second : 0;
        }
        want(shape.cubin);
    }
    chunk = encode<ShapeRecord>(*shapes, chunk.source);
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
