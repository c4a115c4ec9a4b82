#include "core/format/names/communication.h"
#include "core/model/job/exchange_readers.h"
#include "core/store/launch_links.h"
#include "core/store/merged_cursor.h"

#include <unordered_map>
#include <utility>

namespace wg {
namespace {

/// A call's kernel is launched inside it, or inside the ncclGroupEnd that closes its group. One kernel can then serve
/// several calls.
class NcclLinker {
public:
    NcclLinker(const Run& run, std::span<const Event> kernels, TimeRange unfinishedIn, ExchangeList& exchanges)
        : m_run(run), m_kernels(kernels), m_isLinked(kernels.size()), m_unfinishedIn(unfinishedIn),
          m_exchanges(exchanges)
    {}

    /// NCCL leaves a split communicator's size and rank out until it is destroyed.
    void learnCommunicators(const Lane& lane)
    {
        for (const Row& row : lane.rows) {
            row.forEachTotal(TimeRange::all(), [&](const TypeTotal& total) {
                const EventType& type = m_run[total.type];
                if (ncclFunctionOf(m_run[type.name]).empty())
                    return;
                m_hasCalls = true;
                const auto id = m_run.numberArgument(type, nccl_field::communicator);
                const auto ranks = m_run.numberArgument(type, nccl_field::ranks);
                const auto rank = m_run.numberArgument(type, nccl_field::rank);
                if (id && ranks && rank)
                    m_communicators[*id] = {static_cast<std::int32_t>(*ranks), static_cast<std::int32_t>(*rank)};
            });
        }
    }

    void link(const Lane& lane)
    {
        const Lane* calls = laneOfThread(m_run, lane, LaneKind::Calls);
        if (!m_hasCalls || !calls || calls->rows.empty())
            return;
        for (std::size_t i = m_byCorrelation.empty() ? 0 : m_kernels.size(); i < m_kernels.size(); ++i) {
            if (!m_run[m_kernels[i].type].inGraph)
                m_byCorrelation.emplace(m_kernels[i].correlation, i);
        }
        std::vector<const Row*> rows;
        for (const Row& row : lane.rows)
            rows.push_back(&row);
        std::vector<Event> pending;
        int depth = 0;
        for (MergedCursor at(rows, TimeRange::all().begin); !at.atEnd(); at.next()) {
            const Event range = at.event();
            const std::string_view function = ncclFunctionOf(m_run[m_run[range.type].name]);
            if (function == "GroupStart" || function == "GroupEnd")
                depth = std::max(depth + (function == "GroupStart" ? 1 : -1), 0);
            else if (isNcclOperation(function) && m_run[range.type].range == RangeKind::Mark)
                addUnfinished(range);
            else if (isNcclOperation(function))
                pending.push_back(range);
            if (depth == 0 && !pending.empty())
                settle(std::exchange(pending, {}), kernelsOf(calls->rows.front(), range.range()));
        }
        settle(pending, {});
    }

    /// Those that no call explains, such as a CUDA graph's, or those of an imported trace.
    void addRest()
    {
        for (std::size_t i = 0; i < m_kernels.size(); ++i) {
            if (m_isLinked[i])
                continue;
            const Event& kernel = m_kernels[i];
            const auto bytes =
                static_cast<std::uint64_t>(m_run.numberArgument(m_run[kernel.type], argument::bytes).value_or(0));
            m_exchanges.add(
                {kernel.range(), kernel.startNs, bytes, 0, typeIndex(kernel.type, m_run[kernel.type].name)});
        }
    }

private:
    std::vector<std::size_t> kernelsOf(const Row& calls, TimeRange range) const
    {
        std::vector<std::size_t> found;
        calls.forEach(range, [&](const Event& call) {
            if (const auto kernel = m_byCorrelation.find(call.correlation); kernel != m_byCorrelation.end())
                found.push_back(kernel->second);
        });
        return found;
    }

    /// Without a kernel's name it is that of an unfinished exchange.
    std::uint32_t typeIndex(TypeId source, StringId kernelName)
    {
        const auto [known, isNew] = m_types.try_emplace({source, kernelName});
        if (!isNew)
            return known->second;
        ExchangeType type = exchangeTypeOf(m_run, m_run[source]);
        type.name = kernelName.valid() ? kernelName : type.name;
        type.isFinished = kernelName.valid();
        if (const auto its = m_communicators.find(type.communicator); its != m_communicators.end() && type.ranks == 0)
            std::tie(type.ranks, type.rank) = its->second;
        return known->second = m_exchanges.typeIndex(type);
    }

    void addUnfinished(const Event& call)
    {
        if (call.sequence() != 0 && m_unfinishedIn.contains(call.startNs))
            m_exchanges.add(
                {{call.startNs, call.startNs}, call.startNs, call.bytes, call.sequence(), typeIndex(call.type, {})});
    }

    void settle(std::span<const Event> calls, std::span<const std::size_t> kernels)
    {
        for (std::size_t i = 0; i < calls.size(); ++i) {
            if (kernels.empty()) {
                addUnfinished(calls[i]);
                continue;
            }
            const std::span its = kernels.size() == calls.size() ? kernels.subspan(i, 1) : kernels;
            TimeRange range = m_kernels[its.front()].range();
            for (const std::size_t kernel : its) {
                range = range.united(m_kernels[kernel].range());
                m_isLinked[kernel] = true;
            }
            m_exchanges.add({range, range.begin, calls[i].bytes, calls[i].sequence(),
                             typeIndex(calls[i].type, m_run[m_kernels[its.front()].type].name)});
        }
    }

    const Run& m_run;
    std::span<const Event> m_kernels;
    std::vector<bool> m_isLinked;
    TimeRange m_unfinishedIn;
    ExchangeList& m_exchanges;
    bool m_hasCalls = false;
    std::unordered_map<std::uint32_t, std::size_t> m_byCorrelation;
    std::map<std::int64_t, std::pair<std::int32_t, std::int32_t>> m_communicators;
    std::map<std::pair<TypeId, StringId>, std::uint32_t> m_types;
};

} // namespace

ExchangeType exchangeTypeOf(const Run& run, const EventType& type)
{
    ExchangeType found{.operation = type.name, .name = type.name};
    for (const Argument& each : run.argumentsOf(type)) {
        const std::string& name = run[each.name];
        const auto number = static_cast<std::int32_t>(each.number);
        if (name == argument::communicator) {
            found.communicator = each.number;
        } else if (name == argument::ranks) {
            found.ranks = number;
        } else if (name == argument::rank) {
            found.rank = number;
        } else if (name == argument::toRank || name == argument::fromRank) {
            found.peer = number;
            found.role = name == argument::toRank ? ExchangeRole::Send : ExchangeRole::Receive;
        } else if (name == argument::operation && each.text.valid()) {
            found.operation = each.text;
        } else if (name == argument::unfinished) {
            found.isFinished = false;
        }
    }
    return found;
}

void readKernelExchanges(const Run& run, std::span<const Lane* const> lanes, std::span<const Event> kernels,
                         TimeRange unfinishedIn, ExchangeList& exchanges)
{
    NcclLinker linker(run, kernels, unfinishedIn, exchanges);
    for (const auto pass : {&NcclLinker::learnCommunicators, &NcclLinker::link}) {
        for (const Lane* lane : lanes) {
            if (lane->kind == LaneKind::Ranges)
                (linker.*pass)(*lane);
        }
    }
    linker.addRest();
}

} // namespace wg
