#include "core/base/hash.h"
#include "core/format/names/communication.h"
#include "core/model/job/exchange_readers.h"
#include "core/store/merged_cursor.h"

#include <unordered_map>
#include <utility>

namespace wg {
namespace {

class MpiReader {
public:
    MpiReader(const Run& run, TimeRange range, ExchangeList& exchanges)
        : m_run(run), m_range(range), m_exchanges(exchanges)
    {}

    void add(const Event& event)
    {
        const EventType& type = m_run[event.type];
        const Known& known = knownOf(event.type);
        const bool isCall = type.range == RangeKind::MpiCall;
        if (isCall && !known.startsOrEnds)
            m_inCalls.append(event.range().intersected(m_range));
        if (isCall)
            follow(event, known);
        if (known.type.communicator == 0 && known.type.isFinished)
            return;
        const std::optional<Event> call = isCall ? event : m_run[type.lane].rows.front().lastBefore(event.startNs + 1);
        const bool hasReturned = call && call->endNs() >= event.startNs && (isCall || call->durationNs > 0);
        Exchange exchange{hasReturned ? call->range() : TimeRange{event.startNs, event.startNs}, 0, event.bytes,
                          event.sequence()};
        exchange.postedNs = exchange.range.begin;
        const std::uint64_t key = mixHash(known.key, event.sequence());
        if (!known.type.isFinished) {
            if (!hasReturned)
                add(exchange, event.type, {});
        } else if (known.isNonblocking) {
            m_begun[key] = {exchange, event.type};
        } else if (hasReturned) {
            if (const auto begun = isCall ? m_begun.end() : m_begun.find(key); begun != m_begun.end()) {
                exchange.postedNs = begun->second.first.postedNs;
                exchange.bytes += begun->second.first.bytes;
                m_begun.erase(begun);
            }
            // The wait for a message that was probed for is in the probe.
            const std::optional<Event> probe =
                known.type.role == ExchangeRole::Receive ? std::exchange(m_threads[type.lane].probe, {}) : std::nullopt;
            if (probe) {
                exchange.range.begin = std::min(exchange.range.begin, probe->startNs);
                exchange.postedNs = std::min(exchange.postedNs, probe->startNs);
            }
            add(exchange, event.type, m_run[probe.value_or(*call).type].name);
        }
    }

    MpiTime finish()
    {
        for (auto& [key, begun] : m_begun) {
            begun.first.range.end = begun.first.range.begin;
            add(begun.first, begun.second, {});
        }
        return {std::move(m_inCalls), IntervalSet(std::move(m_peerless)).length()};
    }

private:
    struct Known {
        ExchangeType type;
        std::uint64_t key = 0; ///< With a sequence number, it joins the start of a request to its completion.
        bool isNonblocking = false;
        bool startsOrEnds = false;
        bool probes = false;
        bool polls = false;
        bool isPeerless = false;
    };

    struct Thread {
        std::optional<Event> probe;      ///< Its last call, or the one before a receive.
        std::optional<TimeNs> pollEndNs; ///< If its last call was a poll.
    };

    /// Between two polls a thread may work or only wait, and the trace cannot tell which.
    void follow(const Event& call, const Known& known)
    {
        Thread& thread = m_threads[m_run[call.type].lane];
        const TimeRange time{known.polls ? thread.pollEndNs.value_or(call.startNs) : call.startNs, call.endNs()};
        if (known.polls && !m_peerless.empty() && m_peerless.back().end == time.begin)
            m_peerless.back().end = std::min(time.end, m_range.end);
        else if (known.polls || known.isPeerless)
            m_peerless.push_back(time.intersected(m_range));
        thread.pollEndNs = known.polls ? std::optional(call.endNs()) : std::nullopt;
        if (known.type.role != ExchangeRole::Receive || known.isNonblocking)
            thread.probe = known.probes ? std::optional(call) : std::nullopt;
    }

    const Known& knownOf(TypeId id)
    {
        const auto [found, isNew] = m_known.try_emplace(id.index());
        if (isNew) {
            const ExchangeType type = exchangeTypeOf(m_run, m_run[id]);
            const std::string& name = m_run[type.name];
            found->second = {
                type,
                mixHash(mixHash(static_cast<std::uint64_t>(type.communicator), static_cast<std::uint64_t>(type.peer)),
                        static_cast<std::uint64_t>(type.role)),
                m_run.numberArgument(m_run[id], argument::nonblocking).has_value(),
                name.starts_with("MPI_Init") || name == "MPI_Finalize",
                name == "MPI_Probe",
                name.starts_with("MPI_Test") || name == "MPI_Iprobe" || name == "MPI_Improbe",
                name.starts_with("MPI_Win_") || name.starts_with("MPI_Neighbor_")};
        }
        return found->second;
    }

    /// `completedIn` is the name of a call, or none if it never was.
    void add(Exchange exchange, TypeId source, StringId completedIn)
    {
        if (!m_range.contains(exchange.range))
            return;
        const auto [index, isNew] = m_indexes.try_emplace({source, completedIn});
        if (isNew) {
            ExchangeType type = knownOf(source).type;
            type.name = completedIn.valid() ? completedIn : type.name;
            type.isMpi = true;
            type.isFinished = completedIn.valid();
            index->second = m_exchanges.typeIndex(type);
        }
        exchange.type = index->second;
        m_exchanges.add(exchange);
    }

    const Run& m_run;
    TimeRange m_range;
    ExchangeList& m_exchanges;
    IntervalSet m_inCalls;
    std::vector<TimeRange> m_peerless;
    std::map<LaneId, Thread> m_threads;
    std::unordered_map<std::size_t, Known> m_known;
    std::map<std::pair<TypeId, StringId>, std::uint32_t> m_indexes;
    std::map<std::uint64_t, std::pair<Exchange, TypeId>> m_begun;
};

} // namespace

MpiTime readMpiExchanges(const Run& run, std::span<const Lane* const> lanes, TimeRange range, ExchangeList& exchanges)
{
    std::vector<const Row*> rows;
    for (const Lane* lane : lanes) {
        for (const Row& row : lane->kind == LaneKind::Mpi ? lane->rows : std::span<const Row>())
            rows.push_back(&row);
    }
    MpiReader reader(run, range, exchanges);
    for (MergedCursor at(rows, range.begin); !at.atEnd() && at.startNs() < range.end; at.next())
        reader.add(at.event());
    return reader.finish();
}

} // namespace wg
