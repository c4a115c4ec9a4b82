#pragma once

#include "core/base/system/background_thread.h"
#include "core/code/host_module.h"
#include "core/format/stack_records.h"

#include <deque>
#include <map>
#include <optional>
#include <set>

namespace wg {

/// Names the native frames in the targets' chunks on their way to the file, so that a recording can be read anywhere.
///
/// Reading a large library's symbols takes a moment, and the targets must not wait for that. So from a source's first
/// frames on, its chunks pass through a thread of their own, in order. An address in inlined code becomes several
/// frames, which changes the ids of later frames and stacks.
class FrameSymboliser final : public ChunkSink {
public:
    explicit FrameSymboliser(ChunkSink& out) : m_out(out) {}

    /// From one thread.
    void write(Chunk chunk) override;

    /// Writes what is still waiting.
    void finish();

private:
    /// What a source's ids have become, by id.
    struct Source {
        std::vector<std::uint32_t> lastFrames{0}; ///< A frame became those after the previous one's, up to this.
        std::vector<std::uint32_t> stacks{0};
        std::uint32_t stackCount = 0;
    };

    void writeWaiting();
    void translate(Chunk chunk);
    void nameFrames(const Chunk& chunk, Source& source);
    void renumberStacks(const Chunk& chunk, Source& source);
    template <class Record>
    void renumberEvents(const Chunk& chunk, const Source& source);

    ChunkSink& m_out;
    std::set<SourceNumber> m_sourcesWithFrames;

    std::mutex m_mutex; ///< Guards the next two.
    std::deque<Chunk> m_waiting;
    std::size_t m_waitingBytes = 0;

    std::mutex m_workMutex; ///< Guards the next two, and keeps chunks in order.
    std::map<SourceNumber, Source> m_sources;
    std::map<std::string, HostModule> m_modules;

    std::optional<BackgroundThread> m_thread;
};

} // namespace wg
