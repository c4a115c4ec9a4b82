#pragma once

#include "core/store/row.h"

namespace wg {

/// Walks several rows together, in order of start. The rows must outlive it.
class MergedCursor {
public:
    /// Begins with the events that are in progress at `time`.
    MergedCursor(std::span<const Row* const> rows, TimeNs time);

    bool atEnd() const { return m_heap.empty(); }
    TimeNs startNs() const { return m_heap.front().startNs; }
    Event event() const { return m_cursors[m_heap.front().cursor].event(); }
    void next();

private:
    struct Entry {
        TimeNs startNs;
        std::size_t cursor;
    };

    std::vector<Row::Cursor> m_cursors;
    std::vector<Entry> m_heap;
};

} // namespace wg
