#pragma once

#include "core/format/chunk.h"

#include <set>
#include <string_view>

namespace wg {

/// Copies into the recording the source files that cubins' line tables name, each once. Only regular text files of
/// bounded size are taken, and only those that look like source, since a cubin may name any file.
class SourceEmbedder {
public:
    explicit SourceEmbedder(ChunkSink& out) : m_out(out) {}

    void embedSourcesOf(std::string_view cubin);

private:
    ChunkSink& m_out;
    std::set<std::string> m_seen;
    std::size_t m_embeddedBytes = 0;
};

} // namespace wg
