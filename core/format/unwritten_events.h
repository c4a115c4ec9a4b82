#pragma once

#include "core/base/time.h"
#include "core/format/chunk.h"

#include <map>
#include <optional>
#include <vector>

namespace wg {

/// Counts the events that a file had no room for, by process. Times are taken from the events, because the run's
/// clock may be another machine's.
class UnwrittenEvents {
public:
    /// The most that the frames of summary() take.
    static constexpr std::size_t maxSummaryBytes = 7168;

    void add(const Chunk& chunk);
    std::uint64_t count() const;

    /// A loss for each process, and its name if the file lacks that.
    std::vector<Chunk> summary(TimeNs runEndNs) const;

private:
    struct Tally {
        std::uint64_t count = 0;
        std::optional<TimeRange> range;
        std::optional<Chunk> process;
    };

    std::map<SourceNumber, Tally> m_tallies;
};

} // namespace wg
