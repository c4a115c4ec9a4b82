#include "core/format/unwritten_events.h"

#include "core/format/codec.h"
#include "core/format/event_records.h"
#include "core/format/run_records.h"

namespace wg {
namespace {

constexpr std::size_t maxSources = 32;
constexpr std::size_t maxProcessBytes = 128;
static_assert(maxSources * (maxProcessBytes + 96) <= UnwrittenEvents::maxSummaryBytes); // Two headers and a loss.

void widen(std::optional<TimeRange>& range, TimeRange part)
{
    range = range.value_or(part).united(part);
}

TimeNs endOf(const auto& event)
{
    return static_cast<TimeNs>(static_cast<std::uint64_t>(event.startNs) +
                               static_cast<std::uint64_t>(event.durationNs));
}

} // namespace

void UnwrittenEvents::add(const Chunk& chunk)
{
    if (chunk.source == recorderSource)
        return;
    const bool fits = m_tallies.size() < maxSources || m_tallies.contains(chunk.source);
    Tally& tally = fits ? m_tallies[chunk.source] : m_tallies.rbegin()->second;
    if (fits && chunk.type == ChunkType::Processes && chunk.payload.size() <= maxProcessBytes)
        tally.process = chunk;
    if (holdsEvents(chunk.type))
        tally.count += recordCount(chunk);

    const auto addWork = [&](const auto& work) { widen(tally.range, {work.startNs, endOf(work)}); };
    forEachRecord<KernelRecord>(chunk, addWork);
    forEachRecord<TransferRecord>(chunk, addWork);
    // A long wait may have begun while the file was still whole.
    forEachRecord<CallRecord>(chunk, [&](const CallRecord& call) { widen(tally.range, {endOf(call), endOf(call)}); });
    forEachRecord<LossRecord>(chunk, [&](const LossRecord& loss) {
        tally.count += loss.count;
        widen(tally.range, {loss.beginNs, loss.endNs});
    });
}

std::uint64_t UnwrittenEvents::count() const
{
    std::uint64_t sum = 0;
    for (const auto& [source, tally] : m_tallies)
        sum += tally.count;
    return sum;
}

std::vector<Chunk> UnwrittenEvents::summary(TimeNs runEndNs) const
{
    std::vector<Chunk> chunks;
    for (const auto& [source, tally] : m_tallies) {
        if (tally.count == 0)
            continue;
        if (tally.process)
            chunks.push_back(*tally.process);
        const TimeRange range = tally.range.value_or(TimeRange{runEndNs, runEndNs});
        chunks.push_back(encodeOne(LossRecord{range.begin, range.end, tally.count, LossCause::NotWritten}, source));
    }
    return chunks;
}

} // namespace wg
