#include "core/store/start_order.h"

#include <bit>

namespace wg {

StartOrder::StartOrder(std::span<const Row* const> rows, const AppendOnly<EventType>& types, TimeNs time)
    : m_types(types)
{
    for (const Row* row : rows) {
        if (const Row::Cursor cursor = row->from(time); !cursor.atEnd())
            m_rows.push_back({cursor});
    }
    const std::size_t leaves = std::bit_ceil(m_rows.size());
    std::vector<Entry> winners(2 * leaves);
    for (std::size_t row = 0; row < m_rows.size(); ++row) {
        refill(m_rows[row]);
        winners[leaves + row] = {m_rows[row].at->range.begin, row};
    }
    m_losers.resize(leaves);
    for (std::size_t node = leaves - 1; node > 0; --node) {
        const std::size_t better = winners[2 * node + 1].startNs < winners[2 * node].startNs ? 2 * node + 1 : 2 * node;
        winners[node] = winners[better];
        m_losers[node] = winners[better ^ 1];
    }
    m_first = winners[1];
}

void StartOrder::refill(Source& source) const
{
    Row::Cursor cursor = source.cursor;
    std::size_t count = 0;
    for (; count < source.ahead.size() && !cursor.atEnd(); cursor.next()) {
        const Event event = cursor.event();
        source.ahead[count++] = {event.range(), m_types[event.type.index()].kind == EventKind::Kernel};
    }
    if (count == 0)
        source.ahead[count++] = {{INT64_MAX, INT64_MAX}};
    source.cursor = cursor;
    source.at = source.ahead.data();
    source.end = source.at + count;
}

} // namespace wg
