#pragma once

#include "core/base/background_thread.h"
#include "core/format/chunk.h"
#include "core/record/source_embedder.h"

#include <deque>
#include <optional>
#include <set>

namespace wg {

/// Copies into the recording the cubins that hold a launched kernel or a sampled function, each once, and their
/// sources. Of the many that a framework loads, the rest stay out. Copying has its own thread, so the trace never
/// waits.
class CodeEmbedder {
public:
    /// `cubinFolder` is where the targets save what they load.
    CodeEmbedder(std::string cubinFolder, ChunkSink& out);

    void inspect(const Chunk& chunk);

    /// Embeds what is still waiting.
    void finish();

private:
    void want(std::uint64_t cubin);
    void embedWaiting();
    void embed(std::uint64_t cubin);

    const std::string m_cubinFolder;
    ChunkSink& m_out;
    SourceEmbedder m_sourceFiles;
    std::set<std::uint64_t> m_wanted;
    std::mutex m_mutex;
    std::deque<std::uint64_t> m_waiting;
    std::optional<BackgroundThread> m_thread;
};

} // namespace wg
