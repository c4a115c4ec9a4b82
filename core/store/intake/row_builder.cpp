#include "core/store/intake/row_builder.h"

namespace wg {
namespace {

constexpr std::size_t openEvents = Block::nominalSize / 4;

/// Merges sorted `incoming` into `events`, except those that overlap another or end after `limit`.
void mergeInto(std::vector<Event>& events, std::span<const Event> incoming, TimeNs limit, std::vector<Event>& rejected)
{
    const auto later = std::partition_point(
        events.begin(), events.end(), [&](const Event& event) { return event.startNs <= incoming.front().startNs; });
    const std::vector<Event> displaced(later, events.end());
    events.erase(later, events.end());
    auto next = displaced.begin();
    // Nearly always a batch follows what is there and has no overlaps, so it goes in as one.
    const auto overlap = [](const Event& a, const Event& b) { return a.endNs() > b.startNs; };
    if (displaced.empty() && (events.empty() || !overlap(events.back(), incoming.front())) &&
        incoming.back().endNs() <= limit &&
        std::adjacent_find(incoming.begin(), incoming.end(), overlap) == incoming.end()) {
        events.insert(events.end(), incoming.begin(), incoming.end());
        return;
    }
    for (const Event& event : incoming) {
        while (next != displaced.end() && next->startNs <= event.startNs)
            events.push_back(*next++);
        const bool fits = (events.empty() || events.back().endNs() <= event.startNs) &&
                          event.endNs() <= (next != displaced.end() ? next->startNs : limit);
        (fits ? events : rejected).push_back(event);
    }
    events.insert(events.end(), next, displaced.end());
}

bool fitsIn(const Block& block, const Event& event, TimeNs limit)
{
    const std::size_t next = block.firstStartingFrom(event.startNs + 1);
    return (next == 0 || block.endNs(next - 1) <= event.startNs) &&
           event.endNs() <= (next < block.size() ? block.startNs(next) : limit);
}

} // namespace

std::vector<Event> RowBuilder::place(std::span<const Event> events)
{
    std::vector<Event> rejected;
    // An event belongs to the last part that begins at or before it, or to the first part.
    while (!events.empty() && !m_sealed.empty() && events.front().startNs < m_tail.front().startNs) {
        const auto after = std::partition_point(m_sealed.begin() + 1, m_sealed.end(), [&](const Row::Part& part) {
            return part.whole.range.begin <= events.front().startNs;
        });
        const TimeNs limit = after != m_sealed.end() ? after->whole.range.begin : m_tail.front().startNs;
        const auto end =
            std::partition_point(events.begin(), events.end(), [&](const Event& e) { return e.startNs < limit; });
        placeInPart(static_cast<std::size_t>(after - m_sealed.begin()) - 1, {events.begin(), end}, limit, rejected);
        events = {end, events.end()};
    }
    if (!events.empty()) {
        const std::size_t before = m_tail.size();
        // Doubling would leave a lane's tail with far more room than it ever uses.
        if (const std::size_t needed = before + events.size(); needed > m_tail.capacity())
            m_tail.reserve(needed + std::min(needed, openEvents));
        mergeInto(m_tail, events, INT64_MAX, rejected);
        if (rejected.size() > m_tail.size())
            m_tail.shrink_to_fit();
        if (m_tail.size() != before)
            m_frozenTail.reset();
        sealTail();
    }
    return rejected;
}

void RowBuilder::placeInPart(std::size_t index, std::span<const Event> events, TimeNs limit,
                             std::vector<Event>& rejected)
{
    const Block& block = *m_sealed[index].block;
    if (std::none_of(events.begin(), events.end(), [&](const Event& event) { return fitsIn(block, event, limit); })) {
        rejected.insert(rejected.end(), events.begin(), events.end());
        return;
    }
    std::vector<Event> merged(block.size());
    for (std::size_t i = 0; i < merged.size(); ++i)
        merged[i] = block.event(i);
    mergeInto(merged, events, limit, rejected);

    std::vector<Row::Part> parts;
    std::span<const Event> rest = merged;
    for (; rest.size() >= 2 * Block::nominalSize; rest = rest.subspan(Block::nominalSize))
        parts.push_back(Row::Part::of(rest.first(Block::nominalSize)));
    m_sealed[index] = Row::Part::of(rest);
    m_sealed.insert(m_sealed.begin() + static_cast<std::ptrdiff_t>(index), parts.begin(), parts.end());
}

void RowBuilder::sealTail()
{
    std::size_t sealed = 0;
    for (; m_tail.size() - sealed >= Block::nominalSize + openEvents; sealed += Block::nominalSize)
        m_sealed.push_back(Row::Part::of(std::span(m_tail).subspan(sealed, Block::nominalSize)));
    m_tail.erase(m_tail.begin(), m_tail.begin() + static_cast<std::ptrdiff_t>(sealed));
}

Row RowBuilder::snapshot()
{
    if (!m_frozenTail && !m_tail.empty())
        m_frozenTail = Row::Part::of(m_tail);
    std::vector<Row::Part> parts;
    parts.reserve(m_sealed.size() + 1);
    parts.assign(m_sealed.begin(), m_sealed.end());
    if (m_frozenTail)
        parts.push_back(*m_frozenTail);
    return Row(std::move(parts));
}

} // namespace wg
