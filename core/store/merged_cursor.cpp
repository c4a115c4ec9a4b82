#include "core/store/merged_cursor.h"

namespace wg {

MergedCursor::MergedCursor(std::span<const Row* const> rows, TimeNs time)
{
    for (const Row* row : rows) {
        if (const Row::Cursor cursor = row->from(time); !cursor.atEnd()) {
            m_heap.push_back({cursor.startNs(), m_cursors.size()});
            m_cursors.push_back(cursor);
        }
    }
    std::sort(m_heap.begin(), m_heap.end(), [](const Entry& a, const Entry& b) { return a.startNs < b.startNs; });
}

void MergedCursor::next()
{
    Entry moving = m_heap.front();
    Row::Cursor& cursor = m_cursors[moving.cursor];
    cursor.next();
    if (cursor.atEnd()) {
        moving = m_heap.back();
        m_heap.pop_back();
        if (m_heap.empty())
            return;
    } else {
        moving.startNs = cursor.startNs();
    }
    // One sift down; std::pop_heap and std::push_heap would take two passes.
    std::size_t at = 0;
    for (std::size_t child = 1; child < m_heap.size(); child = 2 * at + 1) {
        child += child + 1 < m_heap.size() && m_heap[child + 1].startNs < m_heap[child].startNs ? 1 : 0;
        if (moving.startNs <= m_heap[child].startNs)
            break;
        m_heap[at] = m_heap[child];
        at = child;
    }
    m_heap[at] = moving;
}

} // namespace wg
