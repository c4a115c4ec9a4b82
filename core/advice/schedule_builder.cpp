#include "core/advice/schedule.h"
#include "core/analysis/time/summary.h"
#include "core/base/text.h"
#include "core/store/launch_links.h"
#include "core/store/merged_cursor.h"

#include <set>
#include <unordered_map>

namespace wg {
namespace {

constexpr std::size_t mostWorkInWhole = 48'000;
constexpr std::size_t stretchCount = 16;
constexpr std::size_t workInStretch = 3000;
constexpr std::size_t mostCallsPerWork = 16;

/// With this much work queued, a launch blocks until there is room.
constexpr std::int32_t fullQueue = 500;

/// The GPU's clock is mapped onto the host's to about this.
constexpr DurationNs clockErrorNs = 2 * microsecond;

/// The run's time with some ranges cut out.
class CutClock {
public:
    explicit CutClock(std::vector<TimeRange> cuts)
    {
        std::ranges::sort(cuts, {}, &TimeRange::begin);
        DurationNs total = 0;
        for (TimeRange cut : cuts) {
            cut.begin = std::max(cut.begin, m_cuts.empty() ? cut.begin : m_cuts.back().first.end);
            if (!cut.empty()) {
                m_cuts.emplace_back(cut, total);
                total += cut.length();
            }
        }
    }

    TimeNs at(TimeNs time) const
    {
        const auto next = std::ranges::upper_bound(m_cuts, time, {}, [](const auto& cut) { return cut.first.begin; });
        if (next == m_cuts.begin())
            return time;
        const auto& [cut, before] = *(next - 1);
        return time - before - (std::min(time, cut.end) - cut.begin);
    }

    /// Negative if `to` is the earlier.
    float between(TimeNs from, TimeNs to) const { return static_cast<float>(at(to) - at(from)); }

private:
    std::vector<std::pair<TimeRange, DurationNs>> m_cuts; ///< Each with the length of those before it.
};

/// At most `most` events from the last one that starts by `from`. One that starts at `end` closes the last step.
std::vector<Event> readWork(std::span<const Row* const> rows, TimeNs from, TimeNs end, std::size_t most)
{
    std::optional<TimeNs> begin;
    for (const Row* row : rows) {
        if (const auto last = row->lastBefore(from + 1))
            begin = std::max(begin.value_or(last->startNs), last->startNs);
    }
    std::vector<Event> events;
    for (MergedCursor at(rows, begin.value_or(from)); !at.atEnd() && at.startNs() <= end && events.size() < most;
         at.next()) {
        events.push_back(at.event());
        if (at.startNs() == end)
            events.back().durationNs = 0;
    }
    return events;
}

std::vector<TimeRange> cutsIn(const Run& run, const SteadyWork& steady, std::span<const Event> work)
{
    std::vector<TimeRange> cuts = pausesIn(run, {run.span.begin, work.back().endNs()});
    TimeNs busyUntil = work.front().startNs;
    for (const Event& event : work) {
        if (event.startNs > busyUntil && steady.isOneOffGap(event.startNs))
            cuts.push_back({busyUntil, event.startNs});
        busyUntil = std::max(busyUntil, event.endNs());
    }
    return cuts;
}

class StretchBuilder {
public:
    StretchBuilder(const Run& run, const SteadyWork& steady, std::vector<Event> work)
        : m_run(run), m_work(std::move(work)), m_clock(cutsIn(run, steady, m_work)),
          m_launchesWait(run.asked("isolated"))
    {}

    Schedule::Stretch build()
    {
        m_stretch.work.resize(m_work.size());
        readCalls();
        assignChains();
        addWork();
        findTimeAlone();
        addCalls();
        return std::move(m_stretch);
    }

private:
    std::uint64_t linkOf(const Event& event) const
    {
        return std::uint64_t{m_run[m_run[event.type].lane].process.index()} << 32 | event.correlation;
    }

    /// The calls from the first launch of this work to the last, on the threads that launch any of it.
    void readCalls()
    {
        std::unordered_map<std::uint64_t, std::int32_t> firstWork;
        std::set<std::uint64_t> processes;
        for (std::size_t i = 0; i < m_work.size(); ++i) {
            if (m_work[i].correlation != 0)
                firstWork.try_emplace(linkOf(m_work[i]), static_cast<std::int32_t>(i));
            processes.insert(linkOf(m_work[i]) >> 32);
        }
        std::vector<const Row*> rows;
        for (const Lane& lane : m_run.lanes) {
            if (lane.kind == LaneKind::Calls && !lane.rows.empty() && processes.contains(lane.process.index()))
                rows.push_back(lane.rows.data());
        }
        const TimeNs begin = launchOf(m_run, m_work.front()).value_or(m_work.front()).startNs;
        std::set<LaneId> launching;
        std::size_t needed = 0;
        for (MergedCursor at(rows, begin); !at.atEnd() && at.startNs() <= m_work.back().endNs() + millisecond &&
                                           m_calls.size() < mostCallsPerWork * m_work.size();
             at.next()) {
            m_calls.push_back(at.event());
            if (firstWork.contains(linkOf(m_calls.back()))) {
                launching.insert(m_run[m_calls.back().type].lane);
                needed = m_calls.size();
            }
        }
        m_calls.resize(needed);
        std::erase_if(m_calls, [&](const Event& call) { return !launching.contains(m_run[call.type].lane); });

        for (const Event& call : m_calls) {
            const auto work = firstWork.find(linkOf(call));
            m_stretch.calls.push_back({.type = call.type, .kind = m_run[call.type].call, .startNs = call.startNs});
            if (work != firstWork.end()) {
                m_stretch.calls.back().work = work->second;
                m_stretch.work[static_cast<std::size_t>(work->second)].call =
                    static_cast<std::int32_t>(m_stretch.calls.size() - 1);
            }
        }
    }

    /// Threads that take turns, as PyTorch's main and backward threads do, are one chain.
    void assignChains()
    {
        std::map<ProcessId, TimeNs> busyUntil;
        std::size_t overlapping = 0;
        for (const Event& call : m_calls) {
            TimeNs& until = busyUntil.try_emplace(m_run[m_run[call.type].lane].process, call.startNs).first->second;
            overlapping += call.startNs < until ? 1 : 0;
            until = std::max(until, call.endNs());
        }
        const bool byThread = 20 * overlapping > m_calls.size();
        std::map<std::size_t, std::uint32_t> chains;
        for (Schedule::Call& call : m_stretch.calls) {
            const LaneId lane = m_run[call.type].lane;
            call.chain =
                chains.try_emplace(byThread ? lane.index() : m_run[lane].process.index(), chains.size()).first->second;
        }
        m_stretch.chains = static_cast<std::uint32_t>(chains.size());
    }

    void addWork()
    {
        TimeNs busyUntil = m_work.front().startNs;
        for (std::size_t i = 0; i < m_work.size(); ++i) {
            const Event& event = m_work[i];
            Schedule::Work& work = m_stretch.work[i];
            const TimeNs ownBegin = std::max(busyUntil, event.startNs);

            work = {.type = event.type,
                    .kernel = m_run[event.type].kernel,
                    .call = work.call,
                    .gapNs = m_clock.between(busyUntil, ownBegin),
                    .addedNs = static_cast<float>(TimeRange{ownBegin, event.endNs()}.length()),

                    .durationNs = static_cast<float>(event.durationNs),
                    .bytes = static_cast<float>(event.bytes),
                    .startNs = event.startNs};
            if (work.call != Schedule::none) {
                // Either its call or the work before it held it up. That one keeps the delay that was seen.
                const TimeNs called = m_calls[static_cast<std::size_t>(work.call)].startNs;
                const bool wasQueued = i == 0 || m_clock.between(called, busyUntil) > 2 * launchLatencyNs;
                work.latencyNs = m_clock.between(called, event.startNs);
                if (wasQueued)
                    work.latencyNs = std::min(work.latencyNs, launchLatencyNs);
                else
                    work.gapNs = std::min(work.gapNs, queuedGapNs);
            }
            busyUntil = std::max(busyUntil, event.endNs());
            m_busyUntil.push_back(busyUntil);
        }
    }

    void findTimeAlone()
    {
        std::size_t owner = 0; // Of the work so far, the one that ends last.
        TimeNs sharedUntil = m_work.front().startNs;
        for (std::size_t i = 0; i < m_work.size(); ++i) {
            m_stretch.work[i].aloneNs = m_stretch.work[i].addedNs;
            if (i == 0)
                continue;
            const TimeRange shared{std::max(m_work[i].startNs, sharedUntil),
                                   std::min(m_work[i].endNs(), m_busyUntil[i - 1])};
            m_stretch.work[owner].aloneNs -= static_cast<float>(shared.length());
            sharedUntil = std::max(sharedUntil, shared.end);
            owner = m_work[i].endNs() > m_busyUntil[i - 1] ? i : owner;
        }
    }

    std::int32_t lastDoneBy(TimeNs time) const
    {
        return static_cast<std::int32_t>(std::ranges::upper_bound(m_busyUntil, time) - m_busyUntil.begin()) - 1;
    }

    TimeNs endOf(std::int32_t work) const { return m_busyUntil[static_cast<std::size_t>(work)]; }

    std::int32_t awaitedBy(const Event& event, const Schedule::Call& call, std::int32_t lastSubmitted) const
    {
        const bool isAsync = contains(m_run[m_run[event.type].name], "Async");
        if (call.kind == CallKind::Sync || (call.kind == CallKind::Free && !isAsync) ||
            (m_launchesWait && (call.kind == CallKind::Launch || call.kind == CallKind::GraphLaunch)))
            return std::min(lastDoneBy(event.endNs() + clockErrorNs), lastSubmitted);
        if (call.kind != CallKind::Copy || call.work == Schedule::none)
            return Schedule::none;
        const Event& copy = m_work[static_cast<std::size_t>(call.work)];
        const EventType& type = m_run[copy.type];
        const bool isPageable = type.from == MemoryKind::Pageable || type.to == MemoryKind::Pageable;
        const bool mayBlock = isPageable || (!isAsync && type.transfer != TransferKind::DeviceToDevice);
        const bool didBlock = type.transfer == TransferKind::DeviceToHost || copy.startNs < event.endNs();
        return mayBlock && didBlock ? call.work : Schedule::none;
    }

    /// A host that resumes just as the GPU runs dry, after a long silence, was polling or waiting for a callback.
    void findPoll(Schedule::Call& call, TimeNs lastEnd, std::int32_t lastSubmitted) const
    {
        if (lastSubmitted == Schedule::none || call.kind == CallKind::Sync)
            return;
        const float afterNs = m_clock.between(endOf(lastSubmitted), call.startNs);
        if (afterNs >= 0 && afterNs < longestDispatchNs && endOf(lastSubmitted) > lastEnd &&
            call.beforeNs > std::max(longestDispatchNs, 4 * afterNs)) {
            call.pollsFor = lastSubmitted;
            call.beforeNs = afterNs;
        }
    }

    void addCalls()
    {
        std::vector<TimeNs> lastEnds(m_stretch.chains, m_calls.empty() ? 0 : m_calls.front().startNs);
        std::int32_t lastSubmitted = Schedule::none;
        for (std::size_t i = 0; i < m_calls.size(); ++i) {
            const Event& event = m_calls[i];
            Schedule::Call& call = m_stretch.calls[i];
            TimeNs& lastEnd = lastEnds[call.chain];
            call.beforeNs = std::max(m_clock.between(lastEnd, event.startNs), 0.0F);
            findPoll(call, lastEnd, lastSubmitted);
            call.waitsFor = awaitedBy(event, call, lastSubmitted);
            const TimeNs begin = std::max(event.startNs, std::min(lastEnd, event.endNs()));
            call.insideNs = m_clock.between(
                call.waitsFor == Schedule::none ? begin : std::max(begin, endOf(call.waitsFor)), event.endNs());
            if (call.waitsFor == Schedule::none && call.work - lastDoneBy(event.startNs) > fullQueue)
                call.insideNs = std::min(call.insideNs, launchLatencyNs);
            lastEnd = std::max(lastEnd, event.endNs());
            lastSubmitted = std::max(lastSubmitted, lastWorkOf(call));
        }
    }

    /// A graph launch submits many.
    std::int32_t lastWorkOf(const Schedule::Call& call) const
    {
        if (call.work == Schedule::none)
            return Schedule::none;
        auto last = static_cast<std::size_t>(call.work);
        while (last + 1 < m_work.size() && m_stretch.work[last + 1].call == Schedule::none)
            ++last;
        return static_cast<std::int32_t>(last);
    }

    const Run& m_run;
    const std::vector<Event> m_work;
    const CutClock m_clock;
    const bool m_launchesWait;
    std::vector<Event> m_calls;
    std::vector<TimeNs> m_busyUntil; ///< For each work, when it and all before it had ended.
    Schedule::Stretch m_stretch;
};

} // namespace

Schedule buildSchedule(const Run& run, DeviceId device, const SteadyWork& steady)
{
    const std::vector<const Row*> rows = run.gpuRows(device);
    Schedule schedule;
    std::vector<Event> work = readWork(rows, steady.range.begin, steady.range.end, mostWorkInWhole);
    schedule.isWhole = work.size() < mostWorkInWhole;
    if (schedule.isWhole) {
        if (!work.empty())
            schedule.stretches.push_back(StretchBuilder(run, steady, std::move(work)).build());
        return schedule;
    }
    const DurationNs sliceNs = steady.range.length() / static_cast<DurationNs>(stretchCount);
    for (std::size_t i = 0; i < stretchCount; ++i) {
        const TimeNs begin = steady.range.begin + static_cast<DurationNs>(i) * sliceNs;
        work = readWork(rows, begin + sliceNs / 2, steady.range.end, workInStretch);
        const DurationNs lengthNs = work.empty() ? 0 : work.back().endNs() - work.front().startNs;
        if (lengthNs <= 0)
            continue;
        schedule.stretches.push_back(StretchBuilder(run, steady, std::move(work)).build());
        schedule.stretches.back().weight = static_cast<double>(sliceNs) / static_cast<double>(lengthNs);
    }
    return schedule;
}

} // namespace wg
