#pragma once

#include "core/store/row.h"

namespace wg {

/// Grows a Row. The newest events stay in an open tail, where late arrivals are cheap; one that belongs further back
/// replaces its block with a new one, so earlier snapshots never change.
class RowBuilder {
public:
    /// Takes those of `events`, which are sorted by start, that overlap nothing. Returns the others, still sorted.
    std::vector<Event> place(std::span<const Event> events);

    Row snapshot();

private:
    void placeInPart(std::size_t index, std::span<const Event> events, TimeNs limit, std::vector<Event>& rejected);
    void sealTail();

    std::vector<Row::Part> m_sealed;
    std::vector<Event> m_tail; ///< Never empty once a part is sealed.
    std::optional<Row::Part> m_frozenTail;
};

} // namespace wg
