#pragma once

#include "core/store/intake/row_builder.h"

namespace wg {

/// Gathers a lane's events in any order, and deals them out to rows in batches.
class LaneBuilder {
public:
    /// More events than this at one moment in one lane are not a real trace. Those beyond it are left out and counted.
    static constexpr std::size_t maxRows = 1024;

    /// Each row after the first takes one of `spareRows`, which lanes can share.
    explicit LaneBuilder(std::size_t* spareRows = nullptr) : m_spareRows(spareRows) {}

    /// The event goes in the first row from `row` on where it overlaps nothing.
    [[gnu::always_inline]] void add(const Event& event, std::size_t row = 0)
    {
        if (row >= m_pending.size())
            row = growTo(row);
        // Field by field: a copy of the whole would wait for the caller's narrower stores.
        m_pending[row].emplace_back() = {event.startNs, event.durationNs, event.type, event.correlation, event.bytes};
        if (++m_pendingCount >= m_batchSize)
            placePending();
    }

    std::vector<Row> snapshot();
    std::uint64_t leftOut() const { return m_leftOut; }

private:
    /// Small batches stay in the cache. But each late arrival rebuilds a block, so disorder calls for large ones.
    static constexpr std::size_t smallBatch = Block::nominalSize / 4;
    static constexpr std::size_t largeBatch = Block::nominalSize * 8;

    /// Returns `row`, or the last one if there can be no more.
    std::size_t growTo(std::size_t row);
    void placePending();

    std::size_t* m_spareRows;
    std::vector<std::vector<Event>> m_pending; ///< By row.
    std::size_t m_pendingCount = 0;
    std::size_t m_batchSize = smallBatch;
    std::vector<RowBuilder> m_rows;
    std::uint64_t m_leftOut = 0;
};

} // namespace wg
