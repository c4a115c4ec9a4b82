#include "core/store/job/clock_shift.h"

#include "core/format/job_hosts.h"

namespace wg {
namespace {

void shift(TimeNs& timeNs, DurationNs offsetNs)
{
    timeNs -= offsetNs;
}

void shift(TimeRange& range, DurationNs offsetNs)
{
    range = {range.begin - offsetNs, range.end - offsetNs};
}

void shift(IntervalSet& set, DurationNs offsetNs)
{
    IntervalSet shifted;
    for (const TimeRange range : set.ranges())
        shifted.append({range.begin - offsetNs, range.end - offsetNs});
    set = std::move(shifted);
}

/// `offsetOf` is an offset, or gives that of an item.
template <class Item>
void shift(AppendOnly<Item>& list, auto time, const auto& offsetOf)
{
    AppendOnly<Item> shifted;
    for (Item item : list) {
        if constexpr (std::is_invocable_v<decltype(offsetOf), Item>)
            shift(item.*time, offsetOf(item));
        else
            shift(item.*time, offsetOf);
        shifted.append(std::move(item));
    }
    list = std::move(shifted);
}

void shift(Row& row, DurationNs offsetNs)
{
    std::vector<Row::Part> parts;
    for (const Row::Part& part : row.parts()) {
        std::vector<Event> events(part.size);
        for (std::size_t i = 0; i < part.size; ++i)
            (events[i] = part.block->event(i)).startNs -= offsetNs;
        parts.push_back(Row::Part::of(events));
    }
    row = Row(std::move(parts));
}

RankDigest shifted(RankDigest rank, DurationNs offsetNs)
{
    shift(rank.time.span, offsetNs);
    for (Exchange& exchange : rank.exchanges) {
        shift(exchange.range, offsetNs);
        shift(exchange.postedNs, offsetNs);
    }
    for (IntervalSet* set : {&rank.hidden, &rank.pauses, &rank.slowed, &rank.queued})
        shift(*set, offsetNs);
    for (TimeRange& step : rank.steps)
        shift(step, offsetNs);
    return rank;
}

} // namespace

std::shared_ptr<Run> withClocksShifted(const Run& run, const std::map<std::string, DurationNs>& offsetsByHost)
{
    const auto offsetOfName = [&](const std::string& processName) {
        const auto found = offsetsByHost.find(hostOf(run.start, {.name = processName}));
        return found != offsetsByHost.end() ? found->second : 0;
    };
    std::vector<DurationNs> byProcess;
    for (const Process& process : run.processes)
        byProcess.push_back(offsetOfName(process.name));
    const auto ofProcess = [&](const auto& item) { return byProcess[item.process.index()]; };
    std::vector<DurationNs> byDevice(run.devices.size());
    const auto ofDevice = [&](const auto& item) { return byDevice[item.device.index()]; };

    auto copy = std::make_shared<Run>(run);
    TimeRange known{TimeRange::all().end, TimeRange::all().begin};
    for (Lane& lane : copy->lanes) {
        if (lane.isGpu())
            byDevice[lane.device.index()] = ofProcess(lane);
        for (Row& row : lane.rows) {
            if (ofProcess(lane) != 0)
                shift(row, ofProcess(lane));
            known = row.empty() ? known : known.united(row.range());
        }
    }
    for (std::size_t i = 0; i < copy->devices.size(); ++i) {
        const std::vector<const Row*> rows = copy->gpuRows(DeviceId(i));
        (copy->devices[i].busy = {}).update({rows, copy->types}, TimeRange::all().begin);
    }
    for (Track& track : copy->tracks)
        shift(track.points, &TrackPoint::timeNs,
              track.thread ? offsetOfName(track.thread->processName) : ofDevice(track));
    for (MemoryLog& log : copy->memory) {
        shift(log.allocations, &Allocation::beginNs, ofProcess(log));
        shift(log.releases, &Release::timeNs, ofProcess(log));
        shift(log.totals, &TensorTotals::timeNs, ofProcess(log));
        shift(log.failures, &AllocationFailure::timeNs, ofProcess(log));
    }
    shift(copy->sampleIntervals, &SampleInterval::range, ofProcess);
    shift(copy->measurements, &Measurement::timeNs, ofDevice);
    shift(copy->losses, &Loss::range, ofProcess);
    shift(copy->phases, &CapturePhase::range, ofProcess);
    for (Pause& pause : copy->pauses)
        shift(pause.range, ofProcess(pause));
    std::ranges::stable_sort(copy->pauses, {}, [](const Pause& pause) { return pause.range.begin; });
    for (std::shared_ptr<const RankDigest>& rank : copy->digests) {
        if (ofProcess(rank->time) != 0)
            rank = std::make_shared<const RankDigest>(shifted(*rank, ofProcess(rank->time)));
        known = known.united(rank->time.span);
    }
    // The run ended on the clock that is furthest ahead, which may be by minutes.
    copy->span = {std::min(run.span.begin, known.begin),
                  std::max(run.span.end - std::ranges::max(byProcess), known.end)};
    if (copy->end)
        copy->end->endNs = copy->span.end;
    return copy;
}

} // namespace wg
