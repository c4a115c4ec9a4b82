#include "core/model/steps/launch_order.h"

#include <set>

namespace wg {

LaunchOrder::LaunchOrder(const Run& run, const Worker& worker, TimeNs time)
{
    std::set<LaneId> callLanes;
    for (const EventType& type : run.types) {
        const bool counts =
            type.kind == EventKind::Call && run[type.lane].process == worker.process &&
            (type.call == CallKind::Sync || type.call == CallKind::GraphLaunch || type.call == CallKind::Free);
        m_counts.push_back(counts ? 1 : 0);
        if (counts)
            callLanes.insert(type.lane);
    }
    const auto add = [&](const Row& row, bool isCalls) {
        const auto parts = row.partsNear({time, TimeRange::all().end});
        m_sources.push_back({parts, parts.empty() ? 0 : parts.front().block->firstStartingFrom(time), isCalls});
        if (Head head{.source = m_sources.size() - 1}; seek(head))
            m_heap.push_back(head);
    };
    for (const Row* row : worker.rows)
        add(*row, false);
    for (const LaneId lane : callLanes) {
        for (const Row& row : run[lane].rows)
            add(row, true);
    }
    std::ranges::make_heap(m_heap, std::greater());
}

[[gnu::always_inline]] inline bool LaunchOrder::seek(Head& head)
{
    for (Source& source = m_sources[head.source]; !source.parts.empty();) {
        const Block& block = *source.parts.front().block;
        const std::span<const TypeId> types = block.types();
        while (source.isCalls && source.index < types.size() && m_counts[types[source.index].index()] == 0)
            ++source.index;
        if (source.index < types.size()) {
            head.correlation = block.correlations()[source.index];
            head.startNs = block.startNs(source.index);
            return true;
        }
        source = {source.parts.subspan(1), 0, source.isCalls};
    }
    return false;
}

std::span<const LaunchOrder::Launch> LaunchOrder::read()
{
    constexpr std::size_t batchSize = 4096;
    m_batch.clear();
    while (!m_heap.empty() && m_batch.size() < batchSize) {
        Head head = m_heap.front();
        Source& source = m_sources[head.source];
        const Block& block = *source.parts.front().block;
        m_batch.push_back({block.type(source.index), {head.startNs, block.endNs(source.index)}});
        ++source.index;
        if (!seek(head)) {
            head = m_heap.back();
            m_heap.pop_back();
        }
        // Sinks from the top, where it mostly stays: a program launches on one stream for a while.
        std::size_t at = 0;
        for (std::size_t child = 1; child < m_heap.size(); child = 2 * at + 1) {
            child += child + 1 < m_heap.size() && m_heap[child] > m_heap[child + 1] ? 1 : 0;
            if (!(head > m_heap[child]))
                break;
            m_heap[at] = m_heap[child];
            at = child;
        }
        if (!m_heap.empty())
            m_heap[at] = head;
    }
    return m_batch;
}

} // namespace wg
