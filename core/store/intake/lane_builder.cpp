#include "core/store/intake/lane_builder.h"

namespace wg {

std::size_t LaneBuilder::growTo(std::size_t row)
{
    const std::size_t before = std::max<std::size_t>(m_pending.size(), 1);
    const std::size_t rows = std::min({row + 1, maxRows, m_spareRows ? before + *m_spareRows : maxRows});
    if (m_spareRows)
        *m_spareRows -= rows - before;
    m_pending.resize(rows);
    return rows - 1;
}

void LaneBuilder::placePending()
{
    // Of two that start together the longer comes first, so that a parent lies above its child.
    const auto before = [](const Event& a, const Event& b) {
        return a.startNs != b.startNs ? a.startNs < b.startNs : a.durationNs > b.durationNs;
    };
    std::size_t late = 0;
    for (const std::vector<Event>& events : m_pending) {
        for (std::size_t i = 1; i < events.size(); ++i)
            late += events[i].startNs < events[i - 1].startNs ? 1 : 0;
    }
    m_batchSize = late > m_pendingCount / 16 ? largeBatch : smallBatch;

    std::vector<Event> carried;
    for (std::size_t row = 0; row < m_pending.size() || (!carried.empty() && growTo(row) == row); ++row) {
        if (row == m_rows.size())
            m_rows.emplace_back();
        std::vector<Event>& events = m_pending[row];
        const bool tookCarried = !carried.empty();
        events.insert(events.end(), carried.begin(), carried.end());
        if (!std::is_sorted(events.begin(), events.end(), before))
            std::stable_sort(events.begin(), events.end(), before);
        carried = m_rows[row].place(events);
        events.clear();
        // What overlaps passes through every row above its own, and none of them may keep room for it.
        if (tookCarried || !carried.empty())
            events.shrink_to_fit();
    }
    m_leftOut += carried.size();
    m_pendingCount = 0;
}

std::vector<Row> LaneBuilder::snapshot()
{
    if (m_pendingCount > 0)
        placePending();
    std::vector<Row> rows;
    rows.reserve(m_rows.size());
    for (RowBuilder& row : m_rows)
        rows.push_back(row.snapshot());
    return rows;
}

} // namespace wg
