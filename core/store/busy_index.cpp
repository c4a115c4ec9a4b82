#include "core/store/busy_index.h"

#include "core/store/merged_cursor.h"

namespace wg {
namespace {

constexpr std::size_t eventsPerCheckpoint = 4096;

/// The length of a union of ranges that come in order of start.
struct Union {
    TimeNs until;
    DurationNs totalNs;

    void add(TimeRange range)
    {
        totalNs += TimeRange{std::max(range.begin, until), range.end}.length();
        until = std::max(until, range.end);
    }

    /// `time` is at or after every start so far.
    DurationNs upTo(TimeNs time) const { return totalNs - TimeRange{time, until}.length(); }
};

struct Sweep {
    explicit Sweep(const BusyIndex::Checkpoint& from)
        : any{from.timeNs, from.before.anyNs}, kernels{from.timeNs, from.before.kernelNs}
    {}

    void add(const Event& event, const AppendOnly<EventType>& types)
    {
        any.add(event.range());
        if (types[event.type.index()].kind == EventKind::Kernel)
            kernels.add(event.range());
    }

    BusyTime upTo(TimeNs time) const { return {any.upTo(time), kernels.upTo(time)}; }

    Union any;
    Union kernels;
};

} // namespace

void BusyIndex::update(const Work& work, TimeNs earliestChangeNs)
{
    std::erase_if(m_checkpoints, [&](const Checkpoint& checkpoint) { return checkpoint.timeNs >= earliestChangeNs; });
    MergedCursor cursor(work.rows, m_checkpoints.empty() ? TimeRange::all().begin : m_checkpoints.back().timeNs);
    if (cursor.atEnd())
        return;
    if (m_checkpoints.empty())
        m_checkpoints.push_back({.timeNs = cursor.startNs()});
    m_checkpoints.back().longestGap = {};

    Sweep sweep(m_checkpoints.back());
    for (std::size_t count = 0; !cursor.atEnd(); cursor.next(), ++count) {
        const Event event = cursor.event();
        Checkpoint& current = m_checkpoints.back();
        if (const TimeRange gap{sweep.any.until, event.startNs}; gap.length() > current.longestGap.length())
            current.longestGap = gap;
        if (count >= eventsPerCheckpoint && event.startNs > current.timeNs) {
            m_checkpoints.push_back({.timeNs = event.startNs, .before = sweep.upTo(event.startNs)});
            count = 0;
        }
        sweep.add(event, work.types);
    }
}

BusyTime BusyIndex::before(const Work& work, TimeNs time) const
{
    const auto after = std::partition_point(m_checkpoints.begin(), m_checkpoints.end(),
                                            [&](const Checkpoint& checkpoint) { return checkpoint.timeNs <= time; });
    if (after == m_checkpoints.begin())
        return {};
    const Checkpoint& from = *(after - 1);
    Sweep sweep(from);
    for (MergedCursor cursor(work.rows, from.timeNs); !cursor.atEnd() && cursor.startNs() < time; cursor.next())
        sweep.add(cursor.event(), work.types);
    return sweep.upTo(time);
}

BusyTime BusyIndex::during(const Work& work, TimeRange range) const
{
    if (range.empty())
        return {};
    const BusyTime first = before(work, range.begin);
    const BusyTime last = before(work, range.end);
    return {last.anyNs - first.anyNs, last.kernelNs - first.kernelNs};
}

} // namespace wg
