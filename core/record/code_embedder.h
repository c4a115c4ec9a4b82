#pragma once

#include "core/base/system/background_thread.h"
#include "core/format/chunk.h"
#include "core/record/source_embedder.h"

#include <map>
#include <optional>
#include <set>

namespace wg {

/// Copies GPU code and its sources into the recording, each once. A library's cubin holds hundreds of kernels, of which
/// a program runs a few, so only those are cut out of it. A cubin with a line table is the user's own as a rule, and
/// stays whole. Copying has its own thread, so the trace never waits.
class CodeEmbedder {
public:
    enum class Keep : std::uint8_t { Sampled, SampledAndLaunched };

    /// `cubinFolder` is where the targets save what they load.
    CodeEmbedder(std::string cubinFolder, ChunkSink& out, Keep keep);

    void inspect(const Chunk& chunk);

    /// Embeds what is still waiting.
    void finish();

private:
    /// By cubin, the hashes of its wanted symbols.
    using Wanted = std::map<std::uint64_t, std::set<std::uint32_t>>;

    void want(SourceNumber source, std::uint64_t cubin, std::uint32_t name);
    void embedWaiting();
    void embed(std::uint64_t cubin, const std::set<std::uint32_t>& symbols);

    const std::string m_cubinFolder;
    ChunkSink& m_out;
    const Keep m_keep;
    std::map<SourceNumber, std::vector<std::uint32_t>> m_stringHashes; ///< Not the texts: there can be millions.
    Wanted m_wanted;

    std::mutex m_mutex;
    Wanted m_waiting;

    SourceEmbedder m_sourceFiles;
    std::set<std::uint64_t> m_whole;
    std::optional<BackgroundThread> m_thread;
};

} // namespace wg
