#include "core/store/intake/digest_intake.h"

namespace wg {

void DigestIntake::add(SourceIds& source, const ExchangeRecord& record)
{
    ExchangeList& list = m_begun[&source].exchanges;
    const TimeRange range = m_catalog.range(record.startNs, record.durationNs);
    list.add({range, range.begin - m_catalog.range(record.startNs, record.postedBeforeNs).length(), record.bytes,
              record.sequence,
              list.typeIndex({source.string(record.operation), source.string(record.name), record.communicator,
                              record.ranks, record.rank, record.peer, std::min(record.role, ExchangeRole::Receive),
                              record.isMpi, record.isFinished})});
}

void DigestIntake::add(SourceIds& source, RankTotalRecord record)
{
    for (DurationNs* timeNs : {&record.totalNs, &record.threadNs, &record.waitNs, &record.imbalanceNs})
        *timeNs = std::max<DurationNs>(*timeNs, 0);
    m_begun[&source].totals.push_back(std::move(record));
}

std::vector<TimeRange> DigestIntake::rangesOf(TimeNs fromNs, std::span<const DurationNs> steps) const
{
    std::vector<TimeRange> ranges;
    for (std::size_t i = 0; i + 1 < steps.size(); i += 2) {
        // Unsigned, since the file's numbers can be anything until the catalog has checked the sum.
        const auto beginNs =
            static_cast<TimeNs>(static_cast<std::uint64_t>(fromNs) + static_cast<std::uint64_t>(steps[i]));
        ranges.push_back(m_catalog.range(beginNs, steps[i + 1]));
        fromNs = beginNs + steps[i + 1];
    }
    return ranges;
}

void DigestIntake::add(SourceIds& source, const DigestRecord& record)
{
    const TimeRange span = m_catalog.between(record.beginNs, record.endNs);
    const auto part = [&](DurationNs ns) { return m_catalog.range(record.beginNs, ns).length(); };
    Begun begun = std::move(m_begun[&source]);
    m_begun.erase(&source);
    RankDigest rank{
        .time = {m_catalog.process(source), record.hasGpu ? m_catalog.device(source, record.device) : DeviceId(), span,
                 part(record.computeNs), part(record.communicationNs), part(record.overlapNs), part(record.copyNs),
                 part(record.idleNs), part(record.pausedNs), part(record.mpiNs), part(record.peerlessNs)},
        .kernels = record.kernels,
        .hidden = IntervalSet(rangesOf(record.beginNs, record.hidden)),
        .pauses = IntervalSet(rangesOf(record.beginNs, record.pauses)),
        .slowed = IntervalSet(rangesOf(record.beginNs, record.slowed)),
        .queued = IntervalSet(rangesOf(record.beginNs, record.queued)),
        .totals = std::move(begun.totals),
        .steps = rangesOf(record.beginNs, record.steps),
        .warmUpSteps = record.warmUpSteps,
        .recording = record.recording,
        .isStored = true};
    std::ranges::sort(rank.steps, {}, &TimeRange::end);
    begun.exchanges.moveTo(rank);
    m_run.span = m_run.span.united(span);
    m_run.digests.push_back(std::make_shared<const RankDigest>(std::move(rank)));
}

} // namespace wg
