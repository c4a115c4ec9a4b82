#include "core/analysis/ranks/communication_totals.h"

#include "core/analysis/ranks/rank_totals.h"
#include "core/format/names/communication.h"
#include "core/store/type_sums.h"

#include <cmath>

namespace wg {
namespace {

struct CollectiveSum {
    CollectiveTotal total;
    std::map<StringId, DurationNs> kernels;
    std::map<std::size_t, std::uint64_t> countsByRank;
    double bytes = 0; ///< Over all ranks, as the next two are.
    double matchedBytes = 0;
    double matchedTransferNs = 0;
    bool isMessage = false;

    void add(std::size_t rank, const Exchange& exchange, const ExchangeType& type, DurationNs timeNs, DurationNs waitNs)
    {
        ++countsByRank[rank];
        bytes += static_cast<double>(exchange.bytes);
        accumulate(total.totalNs, timeNs);
        if (!type.isMpi)
            accumulate(kernels[type.name], timeNs);
        if (waitNs == notMatched)
            return;
        accumulate(total.waitNs.emplace(total.waitNs.value_or(0)), waitNs);
        matchedBytes += static_cast<double>(exchange.bytes);
        matchedTransferNs += static_cast<double>(timeNs - waitNs);
    }

    CollectiveTotal finish(const Run& run)
    {
        std::uint64_t all = 0;
        for (const auto& [rank, count] : countsByRank) {
            all += count;
            total.count = std::max(total.count, count);
        }
        total.count = isMessage ? all : total.count;
        total.bytes = static_cast<std::uint64_t>(
            std::min(std::round(bytes / static_cast<double>(all) * static_cast<double>(total.count)), 0x1p62));
        total.ranks = total.ranks > 0 ? total.ranks : static_cast<std::int32_t>(countsByRank.size());
        if (!kernels.empty())
            total.kernelName =
                run[std::ranges::max_element(kernels, {}, [](const auto& entry) { return entry.second; })->first];
        const BandwidthFactors factors = bandwidthFactors(total.operation, total.ranks);
        // A nonblocking collective moves its data outside the call that completes it too.
        if (matchedBytes > 0 && matchedTransferNs > 0 && factors.algorithm > 0 &&
            !total.operation.starts_with("MPI_I")) {
            total.algorithmBandwidth = factors.algorithm * matchedBytes / matchedTransferNs * second;
            total.busBandwidth = *total.algorithmBandwidth * factors.bus;
        }
        return total;
    }
};

/// Calls `visit(exchange, timeNs, waitNs)` for a rank's finished exchanges. Those that share a kernel or a call
/// share its time and its wait by their bytes.
void forEachExchange(const JobModel& job, std::size_t rank, const auto& visit)
{
    const std::span exchanges = job.ranks[rank]->exchanges;
    const std::span waits = job.waitsNs[rank];
    for (std::size_t first = 0, end = 0; first < exchanges.size(); first = end) {
        double weights = 0;
        DurationNs waitNs = notMatched;
        for (; end < exchanges.size() && exchanges[end].range == exchanges[first].range; ++end) {
            weights += static_cast<double>(exchanges[end].bytes) + 1;
            waitNs = std::max(waitNs, waits[end]);
        }
        for (const Exchange& exchange : exchanges.subspan(first, end - first)) {
            const auto part = [&](DurationNs ns) {
                return end == first + 1 ? ns
                                        : std::llround(static_cast<double>(ns) *
                                                       (static_cast<double>(exchange.bytes) + 1) / weights);
            };
            if (job.ranks[rank]->typeOf(exchange).isFinished)
                visit(exchange, part(exchange.range.length()), waitNs == notMatched ? notMatched : part(waitNs));
        }
    }
}

template <class Total>
std::vector<Total> longestFirst(std::vector<Total> totals)
{
    std::ranges::stable_sort(totals, std::greater(), &Total::totalNs);
    return totals;
}

} // namespace

std::vector<CollectiveTotal> collectiveTotals(const Run& run, const JobModel& job)
{
    // Without a communicator, the group of ranks that were matched stands for it.
    std::map<std::tuple<std::int64_t, std::size_t, std::string_view>, CollectiveSum> sums;
    for (std::size_t r = 0; r < job.ranks.size(); ++r) {
        const RankDigest& rank = *job.ranks[r];
        const std::size_t group = job.stragglers.ranks[r] ? job.stragglers.ranks[r]->group + 1 : 0;
        std::vector<CollectiveSum*> byType(rank.types.size());
        forEachExchange(job, r, [&](const Exchange& exchange, DurationNs timeNs, DurationNs waitNs) {
            const ExchangeType& type = rank.typeOf(exchange);
            const bool isMessage = type.role != ExchangeRole::Collective;
            if (type.isMpi && isMessage)
                return;
            CollectiveSum*& sum = byType[exchange.type];
            if (!sum) {
                const std::string_view operation = plainOperationName(run[type.operation]);
                sum = &sums[{type.communicator, type.communicator != 0 ? 0 : group, operation}];
                sum->total.operation = operation;
                sum->total.communicator = type.communicator;
                sum->total.ranks = std::max(sum->total.ranks, type.ranks);
                sum->isMessage = isMessage;
            }
            sum->add(r, exchange, type, timeNs, waitNs);
        });
    }
    std::vector<CollectiveTotal> totals;
    for (auto& entry : sums)
        totals.push_back(entry.second.finish(run));
    return longestFirst(std::move(totals));
}

std::vector<MpiTotal> mpiTotals(const Run& run, const JobModel& job)
{
    std::map<std::string, MpiTotal> sums;
    for (std::size_t r = 0; r < job.ranks.size(); ++r) {
        for (const RankTotal& each : callTotalsOf(run, job, r, TotalKind::MpiCall)) {
            MpiTotal& sum = sums.try_emplace(each.name, MpiTotal{each.name}).first->second;
            sum.count += each.count;
            sum.bytes += each.bytes;
            accumulate(sum.totalNs, each.totalNs);
        }
        const RankDigest& rank = *job.ranks[r];
        std::vector<MpiTotal*> byType;
        for (const ExchangeType& type : rank.types) {
            const auto sum = type.isMpi ? sums.find(run[type.name]) : sums.end();
            byType.push_back(sum != sums.end() ? &sum->second : nullptr);
        }
        for (std::size_t e = 0; e < rank.exchanges.size(); ++e) {
            MpiTotal* sum = byType[rank.exchanges[e].type];
            if (!sum || job.waitsNs[r][e] == notMatched)
                continue;
            accumulate(sum->waitNs.emplace(sum->waitNs.value_or(0)), job.waitsNs[r][e]);
            accumulate(sum->waitsByRole.at(static_cast<std::size_t>(rank.typeOf(rank.exchanges[e]).role)),
                       job.waitsNs[r][e]);
        }
    }
    std::vector<MpiTotal> totals;
    for (auto& entry : sums)
        totals.push_back(std::move(entry.second));
    return longestFirst(std::move(totals));
}

std::vector<RankTotal> openMpTotals(const Run& run, const JobModel& job)
{
    std::map<std::pair<std::string, std::string>, RankTotal> sums;
    for (std::size_t r = 0; r < job.ranks.size(); ++r) {
        for (const RankTotal& each : callTotalsOf(run, job, r, TotalKind::OpenMpRegion)) {
            const auto [found, isNew] = sums.try_emplace({each.name, each.file}, each);
            if (isNew)
                continue;
            RankTotal& sum = found->second;
            sum.count += each.count;
            sum.threads = std::max(sum.threads, each.threads);
            sum.hasTasks = sum.hasTasks || each.hasTasks;
            for (const auto time :
                 {&RankTotal::totalNs, &RankTotal::threadNs, &RankTotal::waitNs, &RankTotal::imbalanceNs})
                accumulate(sum.*time, each.*time);
        }
    }
    std::vector<RankTotal> totals;
    for (auto& entry : sums)
        totals.push_back(std::move(entry.second));
    return longestFirst(std::move(totals));
}

} // namespace wg
