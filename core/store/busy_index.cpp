#include "core/store/busy_index.h"

#include "core/store/start_order.h"

namespace wg {
namespace {

constexpr std::size_t eventsPerCheckpoint = 4096;

/// The length of a union of ranges that come in order of start.
struct Union {
    TimeNs until;
    DurationNs totalNs;

    void add(TimeRange range)
    {
        const TimeNs end = std::max(until, range.end);
        totalNs += end - std::max(until, range.begin);
        until = end;
    }

    /// `time` is at or after every start so far.
    DurationNs upTo(TimeNs time) const { return totalNs - TimeRange{time, until}.length(); }
};

struct Sweep {
    explicit Sweep(const BusyIndex::Checkpoint& from)
        : any{from.timeNs, from.before.anyNs}, kernels{from.timeNs, from.before.kernelNs}
    {}

    void add(const StartOrder::Work& work)
    {
        any.add(work.range);
        if (work.isKernel)
            kernels.add(work.range);
    }

    BusyTime upTo(TimeNs time) const { return {any.upTo(time), kernels.upTo(time)}; }

    Union any;
    Union kernels;
};

} // namespace

void BusyIndex::update(const Work& work, TimeNs earliestChangeNs)
{
    std::erase_if(m_checkpoints, [&](const Checkpoint& checkpoint) { return checkpoint.timeNs >= earliestChangeNs; });
    StartOrder cursor(work.rows, work.types,
                      m_checkpoints.empty() ? TimeRange::all().begin : m_checkpoints.back().timeNs);
    if (cursor.atEnd())
        return;
    if (m_checkpoints.empty())
        m_checkpoints.push_back({.timeNs = cursor.work().range.begin});
    m_checkpoints.back().longestGap = {};

    Sweep sweep(m_checkpoints.back());
    for (std::size_t count = 0; !cursor.atEnd(); cursor.next(), ++count) {
        const TimeNs startNs = cursor.work().range.begin;
        Checkpoint& current = m_checkpoints.back();
        if (startNs - sweep.any.until > current.longestGap.end - current.longestGap.begin)
            current.longestGap = {sweep.any.until, startNs};
        if (count >= eventsPerCheckpoint && startNs > current.timeNs) {
            m_checkpoints.push_back({.timeNs = startNs, .before = sweep.upTo(startNs)});
            count = 0;
        }
        sweep.add(cursor.work());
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
    for (StartOrder cursor(work.rows, work.types, from.timeNs); !cursor.atEnd() && cursor.work().range.begin < time;
         cursor.next())
        sweep.add(cursor.work());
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
