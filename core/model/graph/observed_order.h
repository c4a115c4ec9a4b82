#pragma once

#include "core/model/graph/graph_draft.h"

namespace wg {

/// Some work in the order of its ends, for waits of which only the time is known.
class ObservedOrder {
public:
    ObservedOrder(GraphDraft& draft, std::vector<std::int32_t> work) : m_draft(draft), m_work(std::move(work))
    {
        std::ranges::stable_sort(m_work, {}, [&](std::int32_t each) { return draft.endOf(each); });
    }

    /// A vertex that ends with all of the work that had ended by `time`; none if there is none.
    std::int32_t doneBy(TimeNs time) { return firstOf(countBy(time)); }

    /// The same for the start of one of the work, which itself is left out if it took no time.
    std::int32_t doneBefore(std::int32_t work)
    {
        const TimeRange range = m_draft.graph.workAt(work).recorded;
        return doneBy(range.empty() ? range.begin - 1 : range.begin);
    }

    std::size_t countBy(TimeNs time) const
    {
        return static_cast<std::size_t>(
            std::ranges::upper_bound(m_work, time, {}, [&](std::int32_t each) { return m_draft.endOf(each); }) -
            m_work.begin());
    }

    /// The one that ended last by `time`, or none.
    std::int32_t lastBy(TimeNs time) const
    {
        const std::size_t count = countBy(time);
        return count == 0 ? Graph::none : m_work[count - 1];
    }

private:
    std::int32_t firstOf(std::size_t count)
    {
        while (m_joins.size() < count) {
            const std::int32_t next = m_work[m_joins.size()];
            const auto& edges = m_draft.edgesOf(next);
            // On a single stream each work already waits for all before it.
            const bool follows =
                m_joins.empty() || std::ranges::find(edges, m_joins.back(), &Graph::Edge::from) != edges.end();
            m_joins.push_back(follows ? next
                                      : m_draft.join(std::array{next, m_joins.back()}, Graph::EdgeKind::Observed));
        }
        return count == 0 ? Graph::none : m_joins[count - 1];
    }

    GraphDraft& m_draft;
    std::vector<std::int32_t> m_work;
    std::vector<std::int32_t> m_joins; ///< The nth ends with the first n + 1.
};

} // namespace wg
