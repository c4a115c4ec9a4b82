#pragma once

#include "core/store/append_only.h"
#include "core/store/row.h"

namespace wg {

/// A GPU's work in order of start, reduced to what busy time needs. Unlike MergedCursor it reads ahead and chooses the
/// next row without a branch, so it is slower to begin and quicker over millions of events.
class StartOrder {
public:
    struct Work {
        TimeRange range;
        bool isKernel = false;
    };

    /// Begins with the events that are in progress at `time`. The rows and the types must outlive it.
    StartOrder(std::span<const Row* const> rows, const AppendOnly<EventType>& types, TimeNs time);

    bool atEnd() const { return m_first.startNs == INT64_MAX; }
    const Work& work() const { return *m_rows[m_first.row].at; }

    void next()
    {
        Entry winner = m_first;
        Source& source = m_rows[winner.row];
        if (++source.at == source.end) [[unlikely]]
            refill(source);
        winner.startNs = source.at->range.begin;
        for (std::size_t node = (m_losers.size() + winner.row) / 2; node > 0; node /= 2) {
            Entry& loser = m_losers[node];
            const std::int64_t swap = -static_cast<std::int64_t>(loser.startNs < winner.startNs);
            const std::int64_t startBits = (loser.startNs ^ winner.startNs) & swap;
            const std::size_t rowBits = (loser.row ^ winner.row) & static_cast<std::size_t>(swap);
            loser = {loser.startNs ^ startBits, loser.row ^ rowBits};
            winner = {winner.startNs ^ startBits, winner.row ^ rowBits};
        }
        m_first = winner;
    }

private:
    struct Entry {
        TimeNs startNs = INT64_MAX;
        std::size_t row = 0;
    };

    struct Source {
        Row::Cursor cursor;
        std::array<Work, 64> ahead{};
        const Work* at = nullptr;
        const Work* end = nullptr;
    };

    /// A row that has ended gets one entry that starts at INT64_MAX.
    void refill(Source& source) const;

    const AppendOnly<EventType>& m_types;
    std::vector<Source> m_rows;
    std::vector<Entry> m_losers; ///< A tournament tree, whose leaves are the rows. Node 0 is not used.
    Entry m_first;
};

} // namespace wg
