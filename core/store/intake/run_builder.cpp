#include "core/store/intake/run_builder.h"

#include "core/base/text.h"
#include "core/base/units.h"
#include "core/format/codec.h"
#include "core/store/intake/decoded_chunk.h"
#include "core/store/intake/digest_intake.h"
#include "core/store/intake/event_intake.h"
#include "core/store/intake/kernel_data_intake.h"
#include "core/store/intake/memory_intake.h"
#include <deque>

namespace wg {
namespace {

constexpr std::size_t longestName = 64 << 10;
constexpr std::size_t longestFrameText = 16 << 10;

Status refusingMalformed(const auto& add)
{
    try {
        return add();
    } catch (const MalformedRecord& malformed) {
        return Error{std::string("a record ") + malformed.problem};
    }
}

NoticeRecord partNotice(TimeRange span, TimeRange kept)
{
    const auto text = [](TimeNs time) { return formatDuration(static_cast<double>(time)); };
    const TimeRange part = span.intersected(kept);
    if (part.empty())
        return {"part-opened", "The range that was asked for lies after the run's end, at " + text(span.end) + '.'};
    return {"part-opened",
            "Only the part from " + text(part.begin) + " to " + text(part.end) + " of this run of " + text(span.end) +
                " is open. All figures are of that part.",
            Severity::Info};
}

} // namespace

class RunBuilder::Tables {
public:
    Tables(TimeRange range, std::size_t mostNames) : kept(range), m_mostNames(mostNames) {}

    TimeRange kept;
    std::uint64_t tableBytes = 0; ///< Of all but the events and their types.
    Run run;
    Catalog catalog{run};
    EventIntake events{run, catalog, kept};
    MemoryIntake memory{run, catalog, kept, std::bind_front(&Tables::addPoint, this)};
    KernelDataIntake kernelData{run, catalog, events, kept};
    DigestIntake digests{run, catalog};

    Status add(const Chunk& chunk);
    Status add(const DecodedChunk& decoded);

    /// Starts a track with the value that it had when the kept range began.
    void addEarlierPoint(std::size_t track);

private:
    template <class Record>
    Status addAll(const Chunk& chunk);
    template <class Record>
    Status addEvents(const Chunk& chunk);
    template <class Record>
    void addEvents(SourceNumber from, const std::vector<Record>& records);

    void add(SourceIds& source, RunStartRecord& record);
    void add(SourceIds& source, RunEndRecord& record);
    void add(SourceIds& source, ProcessRecord& record);
    void add(SourceIds& source, ThreadRecord& record);
    void add(SourceIds& source, DeviceRecord& record) { catalog.describeDevice(source, record); }
    void add(SourceIds& source, StringRecord& record);
    void add(SourceIds& source, NoticeRecord& record);
    void add(SourceIds& source, LossRecord& record);
    void add(SourceIds& source, ShapeRecord& record);
    void add(SourceIds& source, BlockingStreamRecord& record);
    void add(SourceIds& source, ArgumentsRecord& record);
    void add(SourceIds& source, FunctionRecord& record) { kernelData.add(source, record); }
    void add(SourceIds& source, InstructionCountsRecord& record) { kernelData.add(source, record); }
    void add(SourceIds& source, SampleIntervalRecord& record) { kernelData.add(source, record); }
    void add(SourceIds& /*source*/, CubinRecord& record) { kernelData.add(std::move(record)); }
    void add(SourceIds& source, PhaseRecord& record);
    void add(SourceIds& /*source*/, SourceFileRecord& record) { kernelData.add(std::move(record)); }
    void add(SourceIds& source, TrackRecord& record);
    void add(SourceIds& source, TrackPointRecord& record);
    void add(SourceIds& source, MetricRecord& record) { source.metrics.push_back(catalog.metric(record)); }
    void add(SourceIds& source, MeasurementRecord& record) { kernelData.add(source, std::move(record)); }
    void add(SourceIds& source, UnmeasuredRecord& record) { kernelData.add(source, std::move(record)); }
    void add(SourceIds& source, FrameRecord& record);
    void add(SourceIds& source, StackRecord& record);
    void add(SourceIds& source, ExchangeRecord& record) { digests.add(source, record); }
    void add(SourceIds& source, RankTotalRecord& record) { digests.add(source, std::move(record)); }
    void add(SourceIds& source, DigestRecord& record) { digests.add(source, record); }
    void addPoint(std::size_t track, TimeNs timeNs, float value);

    struct LeftOut {
        const SourceIds* source;
        std::size_t id;
        std::string text;
    };

    std::size_t m_mostNames;
    std::deque<LeftOut> m_leftOut; ///< The latest names, in case one turns out to be a kernel's.
    bool m_started = false;
    std::map<SourceNumber, SourceIds> m_sources;
    std::map<std::size_t, float> m_earlierValues; ///< By track.
};

template <class Record>
Status RunBuilder::Tables::addAll(const Chunk& chunk)
{
    auto records = decode<Record>(chunk);
    WG_TRY(records);
    SourceIds& source = m_sources[chunk.source];
    for (Record& record : *records)
        add(source, record);
    // Points and samples can be skipped, and count themselves. A string is held by the run and by an index.
    if constexpr (std::is_same_v<Record, ExchangeRecord>)
        tableBytes += 2 * records->size() * sizeof(Exchange);
    else if constexpr (!std::is_same_v<Record, TrackPointRecord> && !std::is_same_v<Record, SampleIntervalRecord>)
        tableBytes += chunk.payload.size() + 3 * records->size() * sizeof(Record);
    return {};
}

template <class Record>
Status RunBuilder::Tables::addEvents(const Chunk& chunk)
{
    const auto records = decode<Record>(chunk);
    WG_TRY(records);
    addEvents(chunk.source, *records);
    return {};
}

template <class Record>
void RunBuilder::Tables::addEvents(SourceNumber from, const std::vector<Record>& records)
{
    SourceIds& source = m_sources[from];
    catalog.process(source);
    if constexpr (requires { records.front().durationNs; }) {
        events.addAll<Record>(source, records);
        events.workAhead();
    } else {
        for (const Record& record : records)
            memory.add(source, record);
    }
}

Status RunBuilder::Tables::add(const DecodedChunk& decoded)
{
    if (!m_started || std::holds_alternative<std::monostate>(decoded.records))
        return add(decoded.chunk);
    std::visit(
        [&]<class Records>(const Records& records) {
            if constexpr (!std::is_same_v<Records, std::monostate>)
                addEvents(decoded.chunk.source, records);
        },
        decoded.records);
    return {};
}

Status RunBuilder::Tables::add(const Chunk& chunk)
{
    if (!m_started && chunk.type != ChunkType::RunStart)
        return Error{"it does not begin with the start of a run"};
    // clang-format off
    switch (chunk.type) {
    case ChunkType::RunStart: return addAll<RunStartRecord>(chunk);
    case ChunkType::RunEnd: return addAll<RunEndRecord>(chunk);
    case ChunkType::Processes: return addAll<ProcessRecord>(chunk);
    case ChunkType::Threads: return addAll<ThreadRecord>(chunk);
    case ChunkType::Devices: return addAll<DeviceRecord>(chunk);
    case ChunkType::Strings: return addAll<StringRecord>(chunk);
    case ChunkType::Notices: return addAll<NoticeRecord>(chunk);
    case ChunkType::Losses: return addAll<LossRecord>(chunk);
    case ChunkType::BlockingStreams: return addAll<BlockingStreamRecord>(chunk);
    case ChunkType::Phases: return addAll<PhaseRecord>(chunk);
    case ChunkType::Shapes: return addAll<ShapeRecord>(chunk);
    case ChunkType::Arguments: return addAll<ArgumentsRecord>(chunk);
    case ChunkType::Kernels: return addEvents<KernelRecord>(chunk);
    case ChunkType::Transfers: return addEvents<TransferRecord>(chunk);
    case ChunkType::Calls: return addEvents<CallRecord>(chunk);
    case ChunkType::Ranges: return addEvents<RangeRecord>(chunk);
    case ChunkType::Allocations: return addEvents<AllocationRecord>(chunk);
    case ChunkType::TensorTotals: return addEvents<TensorTotalsRecord>(chunk);
    case ChunkType::AllocationFailures: return addEvents<AllocationFailureRecord>(chunk);
    case ChunkType::Functions: return addAll<FunctionRecord>(chunk);
    case ChunkType::InstructionCounts: return addAll<InstructionCountsRecord>(chunk);
    case ChunkType::SampleIntervals: return addAll<SampleIntervalRecord>(chunk);
    case ChunkType::Cubins: return addAll<CubinRecord>(chunk);
    case ChunkType::SourceFiles: return addAll<SourceFileRecord>(chunk);
    case ChunkType::Tracks: return addAll<TrackRecord>(chunk);
    case ChunkType::TrackPoints: return addAll<TrackPointRecord>(chunk);
    case ChunkType::Metrics: return addAll<MetricRecord>(chunk);
    case ChunkType::Measurements: return addAll<MeasurementRecord>(chunk);
    case ChunkType::Unmeasured: return addAll<UnmeasuredRecord>(chunk);
    case ChunkType::Frames: return addAll<FrameRecord>(chunk);
    case ChunkType::Stacks: return addAll<StackRecord>(chunk);
    case ChunkType::HostSamples: return addEvents<HostSampleRecord>(chunk);
    case ChunkType::Exchanges: return addAll<ExchangeRecord>(chunk);
    case ChunkType::RankTotals: return addAll<RankTotalRecord>(chunk);
    case ChunkType::Digests: return addAll<DigestRecord>(chunk);
    default: return {};
    }
    // clang-format on
}

void RunBuilder::Tables::add(SourceIds& /*source*/, RunStartRecord& record)
{
    if (std::exchange(m_started, true))
        throw MalformedRecord{"starts the run a second time"};
    run.start = std::move(record);
}

void RunBuilder::Tables::add(SourceIds& /*source*/, RunEndRecord& record)
{
    record.endNs = catalog.time(record.endNs);
    run.span.end = std::max(run.span.end, record.endNs);
    run.end = record;
    const bool isCut = std::ranges::find(run.notices, recordingCutCode, &NoticeRecord::code) != run.notices.end();
    run.state = isCut ? RunState::Cut : RunState::Complete;
}

void RunBuilder::Tables::add(SourceIds& source, ProcessRecord& record)
{
    const ProcessId id = catalog.process(source);
    static_cast<ProcessRecord&>(run.processes[id.index()]) = std::move(record);
}

void RunBuilder::Tables::add(SourceIds& source, ThreadRecord& record)
{
    // The first name wins: one given through NVTX comes before the system's, and says more.
    const ProcessId id = catalog.process(source);
    run.processes[id.index()].threadNames.try_emplace(record.thread, std::move(record.name));
}

void RunBuilder::Tables::add(SourceIds& source, StringRecord& record)
{
    const std::string_view text = std::string_view(record.text).substr(0, longestName);
    // The target defines a name again once its own table has been emptied, so known ones come late too.
    const bool isKept = run.strings.size() < m_mostNames || text.starts_with("_Z") ||
                        callKind(text) != CallKind::Other || catalog.has(text);
    if (!isKept && !events.leftOutName.valid())
        events.leftOutName = catalog.string("(name left out)");
    source.strings.push_back(isKept ? catalog.string(text) : events.leftOutName);
    if (!isKept)
        m_leftOut.push_back({&source, source.strings.size(), std::string(text)});
    if (m_leftOut.size() > m_mostNames)
        m_leftOut.pop_front();
}

void RunBuilder::Tables::add(SourceIds& source, ShapeRecord& record)
{
    source.shapes.push_back(record);
    if (m_leftOut.empty() || source.string(record.name) != events.leftOutName)
        return;
    const auto isIt = [&](const LeftOut& name) { return name.source == &source && name.id == record.name; };
    if (const auto name = std::find_if(m_leftOut.rbegin(), m_leftOut.rend(), isIt); name != m_leftOut.rend())
        source.strings[record.name - 1] = catalog.string(name->text);
}

void RunBuilder::Tables::add(SourceIds& /*source*/, NoticeRecord& record)
{
    constexpr std::size_t maxNotices = 1024;
    record.severity = std::min(record.severity, Severity::Error);
    if (run.notices.size() < maxNotices &&
        std::find(run.notices.begin(), run.notices.end(), record) == run.notices.end())
        run.notices.push_back(std::move(record));
}

void RunBuilder::Tables::add(SourceIds& source, LossRecord& record)
{
    if (const TimeRange range = catalog.between(record.beginNs, record.endNs); events.keeps(range))
        run.losses.append({range, catalog.process(source), record.count, record.cause});
}

void RunBuilder::Tables::add(SourceIds& source, BlockingStreamRecord& record)
{
    const ProcessId id = catalog.process(source);
    run.processes[id.index()].blockingStreams[record.stream] = record.defaultStream;
    tableBytes += 64;
}

void RunBuilder::Tables::add(SourceIds& source, ArgumentsRecord& record)
{
    source.argumentSets.push_back(catalog.arguments(source, record));
    tableBytes += 2 * record.names.size() * sizeof(Argument);
}

void RunBuilder::Tables::add(SourceIds& source, PhaseRecord& record)
{
    const TimeRange range = catalog.between(record.beginNs, record.endNs);
    if (!events.keeps(range))
        return;
    tableBytes += sizeof(CapturePhase);
    run.phases.append({range, catalog.process(source), source.string(record.collector), record.calls,
                       std::max<DurationNs>(record.costNs, 0), record.goesOn});
}

void RunBuilder::Tables::add(SourceIds& source, TrackRecord& record)
{
    constexpr std::uint64_t firstPageBytes = 4096;
    tableBytes += firstPageBytes;
    source.tracks.push_back(record.pid != 0 ? catalog.threadTrack(record)
                                            : catalog.track(record.name, catalog.device(source, record.device)));
}

void RunBuilder::Tables::add(SourceIds& source, TrackPointRecord& record)
{
    addPoint(SourceIds::lookUp(source.tracks, record.track), catalog.time(record.timeNs), record.value);
}

void RunBuilder::Tables::addPoint(std::size_t track, TimeNs timeNs, float value)
{
    if (!run.end)
        run.span.end = std::max(run.span.end, timeNs);
    if (timeNs < kept.begin)
        m_earlierValues[track] = value;
    if (!kept.contains(timeNs))
        return;
    addEarlierPoint(track);
    tableBytes += sizeof(TrackPoint) + 2;
    // Allocations from different threads can arrive slightly out of order.
    AppendOnly<TrackPoint>& points = run.tracks[track].points;
    points.append({points.empty() ? timeNs : std::max(timeNs, points.back().timeNs), value});
}

void RunBuilder::Tables::addEarlierPoint(std::size_t track)
{
    AppendOnly<TrackPoint>& points = run.tracks[track].points;
    if (points.empty() && m_earlierValues.contains(track))
        points.append({kept.begin, m_earlierValues[track]});
}

void RunBuilder::Tables::add(SourceIds& source, FrameRecord& record)
{
    for (std::string* text : {&record.function, &record.file, &record.module, &record.root, &record.sources})
        text->resize(std::min(text->size(), longestFrameText));
    if (record.kind > FrameKind::Module) // From a later release.
        record.kind = FrameKind::Native;
    if (record.module == "(operator)") { // As version 1 wrote the operators of an imported trace.
        record.kind = contains(record.function, "Backward") ? FrameKind::Backward : FrameKind::Operator;
        record.module.clear();
    }
    source.frames.emplace_back(run.frames.append(std::move(record)));
}

void RunBuilder::Tables::add(SourceIds& source, StackRecord& record)
{
    source.stacks.emplace_back(
        run.stacks.append({source.stack(record.parent), SourceIds::lookUp(source.frames, record.frame)}));
}

RunBuilder::RunBuilder() : RunBuilder(TimeRange::all()) {}
RunBuilder::RunBuilder(TimeRange range, std::size_t mostNames) : m_tables(std::make_unique<Tables>(range, mostNames)) {}
RunBuilder::RunBuilder(RunBuilder&&) noexcept = default;
RunBuilder& RunBuilder::operator=(RunBuilder&&) noexcept = default;
RunBuilder::~RunBuilder() = default;

Status RunBuilder::add(const Chunk& chunk)
{
    return refusingMalformed([&] { return m_tables->add(chunk); });
}

Status RunBuilder::add(const DecodedChunk& decoded)
{
    return refusingMalformed([&] { return m_tables->add(decoded); });
}

void RunBuilder::finish(const std::string& cause)
{
    Run& run = m_tables->run;
    m_tables->events.publish();
    m_tables->memory.finish();
    if (const std::uint64_t leftOut = m_tables->events.leftOut(); leftOut > 0)
        run.notices.push_back(
            {"events-left-out", formatCount(leftOut) +
                                    " events are left out: each overlaps too many others on its thread or stream. "
                                    "A lane has at most " +
                                    formatCount(LaneBuilder::maxRows) + " rows, and a run " +
                                    formatCount(EventIntake::maxExtraRows) + " more than it has lanes."});
    for (std::size_t track = 0; track < run.tracks.size(); ++track)
        m_tables->addEarlierPoint(track);
    if (m_tables->kept != TimeRange::all())
        run.notices.push_back(partNotice(run.span, m_tables->kept));
    if (run.state != RunState::Growing)
        return;
    run.state = RunState::Cut;
    run.notices.push_back({recordingCutCode, "The recording stops after " +
                                                 formatDuration(static_cast<double>(run.span.end)) +
                                                 ", before the run's end" + (cause.empty() ? "" : ": " + cause) +
                                                 ". All before that point is shown."});
}

bool RunBuilder::hasEnded() const
{
    return m_tables->run.state != RunState::Growing;
}

std::uint64_t RunBuilder::memoryBytes() const
{
    // With the blocks' totals, and the table that routes records to types.
    constexpr std::uint64_t bytesPerEvent = 28;
    constexpr std::uint64_t bytesPerType = 200;
    constexpr std::uint64_t bytesPerLane = 1500;
    const Run& run = m_tables->run;
    return run.eventCount * bytesPerEvent + run.lanes.size() * bytesPerLane + run.types.size() * bytesPerType +
           run.pauses.size() * 3 * sizeof(Pause) + m_tables->catalog.kernelNameBytes() + m_tables->tableBytes +
           m_tables->memory.memoryBytes() + m_tables->kernelData.memoryBytes();
}

RunPtr RunBuilder::snapshot()
{
    m_tables->events.publish();
    auto run = std::make_shared<Run>(m_tables->run);
    run->span = run->span.intersected(m_tables->kept);
    run->span.end = std::max(run->span.begin, run->span.end);
    return run;
}

} // namespace wg
