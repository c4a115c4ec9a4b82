#include "core/export/digest_export.h"

#include "core/analysis/ranks/rank_totals.h"
#include "core/format/recording_writer.h"
#include "core/format/source_writer.h"

namespace wg {
namespace {

std::vector<DurationNs> gapsAndLengths(TimeNs fromNs, std::span<const TimeRange> ranges)
{
    std::vector<DurationNs> list;
    for (const TimeRange range : ranges) {
        list.insert(list.end(), {range.begin - fromNs, range.length()});
        fromNs = range.begin + range.length();
    }
    return list;
}

void writeRank(const Run& run, const JobModel& job, std::size_t index, const std::string& recording, SourceWriter& out)
{
    const RankDigest& rank = *job.ranks[index];
    const RankTime& time = rank.time;
    const TimeNs zeroNs = run.start.startNs;
    if (time.device.valid())
        out.writeOne<DeviceRecord>(run[time.device]);

    std::vector<ExchangeRecord> byType;
    for (const ExchangeType& type : rank.types)
        byType.push_back({.operation = out.string(run[type.operation]),
                          .name = out.string(run[type.name]),
                          .communicator = type.communicator,
                          .ranks = type.ranks,
                          .rank = type.rank,
                          .peer = type.peer,
                          .role = type.role,
                          .isMpi = type.isMpi,
                          .isFinished = type.isFinished});
    std::vector<ExchangeRecord> exchanges;
    for (const Exchange& each : rank.exchanges) {
        ExchangeRecord& record = exchanges.emplace_back(byType[each.type]);
        record.startNs = zeroNs + each.range.begin;
        record.durationNs = each.range.length();
        record.postedBeforeNs = std::max<DurationNs>(each.range.begin - each.postedNs, 0);
        record.bytes = each.bytes;
        record.sequence = each.sequence;
    }
    out.write(exchanges);
    out.write(callTotalsOf(run, job, index, TotalKind::MpiCall));
    out.write(callTotalsOf(run, job, index, TotalKind::OpenMpRegion));
    out.write(activitiesOf(run, job, index));

    const auto list = std::bind_front(gapsAndLengths, time.span.begin);
    out.writeOne(DigestRecord{time.device.valid(),
                              time.device.valid() ? run[time.device].ordinal : 0,
                              zeroNs + time.span.begin,
                              zeroNs + time.span.end,
                              time.computeNs,
                              time.communicationNs,
                              time.overlapNs,
                              time.copyNs,
                              time.idleNs,
                              time.pausedNs,
                              time.mpiNs,
                              rank.kernels,
                              list(rank.hidden.ranges()),
                              list(rank.pauses.ranges()),
                              list(rank.slowed.ranges()),
                              list(rank.queued.ranges()),
                              list(job.steps),
                              static_cast<std::uint32_t>(job.warmUpSteps),
                              rank.isStored ? rank.recording : recording,
                              time.peerlessNs});
}

} // namespace

Status exportDigest(const Run& run, const std::string& recording, const std::string& path)
{
    const JobModel job = JobModel::ranksOf(run);
    if (job.ranks.empty())
        return Error{"the run has no GPU work, MPI calls or OpenMP regions to make a digest of"};
    const auto file = RecordingWriter::create(path, true);
    WG_TRY(file);
    SourceWriter out(**file);
    out.writeOne(run.start);
    out.write(run.notices);
    std::map<ProcessId, SourceWriter> sources;
    for (std::size_t i = 0; i < job.ranks.size(); ++i) {
        const ProcessId process = job.ranks[i]->time.process;
        const auto [source, isNew] =
            sources.try_emplace(process, **file, static_cast<SourceNumber>(sources.size() + 1));
        if (isNew)
            source->second.writeOne<ProcessRecord>(run[process]);
        writeRank(run, job, i, recording, source->second);
    }
    // A run that was cut has a notice that says so, which makes its digest cut too.
    out.writeOne(
        RunEndRecord{run.start.startNs + run.span.end, run.end ? run.end->exitCode : 0, run.end ? run.end->signal : 0});
    return (*file)->status();
}

} // namespace wg
