#pragma once

#include "core/base/result.h"
#include "core/store/run.h"

namespace wg {

struct DecodedChunk;

/// Builds a run from its chunks. One thread adds chunks and takes snapshots; any thread may read those.
class RunBuilder {
public:
    RunBuilder();

    /// Skips what lies wholly outside `range`. Distinct names past `mostNames`, apart from kernels', are left out,
    /// with their ranges.
    explicit RunBuilder(TimeRange range, std::size_t mostNames = SIZE_MAX);
    RunBuilder(RunBuilder&&) noexcept;
    RunBuilder& operator=(RunBuilder&&) noexcept;
    ~RunBuilder();

    /// The chunk may be untrusted. One of an unknown type is skipped. After an error, what came before it stays valid.
    Status add(const Chunk& chunk);
    Status add(const DecodedChunk& decoded);

    /// No more chunks will come. Without an end record the run is Cut, and gets a notice that includes `cause`.
    void finish(const std::string& cause = {});

    bool hasEnded() const;

    /// An estimate of the memory that the run takes, on the high side.
    std::uint64_t memoryBytes() const;

    /// Costs by what changed since the last one and by the number of blocks, not by the number of events.
    RunPtr snapshot();

private:
    class Tables;
    std::unique_ptr<Tables> m_tables;
};

} // namespace wg
