#include "core/analysis/stacks/range_paths.h"

#include "core/base/text.h"
#include "core/format/names/operator_names.h"
#include "core/store/launch_links.h"

#include <cctype>
#include <cmath>
#include <random>
#include <set>
#include <unordered_map>

namespace wg {
namespace {

class RangeFinder {
public:
    RangeFinder(const Run& run, std::vector<StringId> names);

    /// The ranges that were open when the work was launched.
    const std::vector<StringId>& rangesOf(const Event& work);

private:
    struct Thread {
        const Lane* calls = nullptr;
        std::array<const Lane*, 2> nested{};
        bool runsAutograd = false;
    };

    void appendOpen(const Thread& thread, TimeNs time);
    void appendBackwardCaller(const std::vector<Thread>& threads, TimeNs time);

    const Run& m_run;
    std::vector<StringId> m_names;              ///< By type.
    std::vector<std::vector<Thread>> m_threads; ///< By process.
    std::vector<StringId> m_open;
};

RangeFinder::RangeFinder(const Run& run, std::vector<StringId> names)
    : m_run(run), m_names(std::move(names)), m_threads(run.processes.size())
{
    for (const Lane& lane : run.lanes) {
        if (lane.kind != LaneKind::Calls)
            continue;
        m_threads[lane.process.index()].push_back(
            {&lane,
             {laneOfThread(run, lane, LaneKind::Ranges), laneOfThread(run, lane, LaneKind::Operators)},
             run[lane.process].runsAutograd(lane.number)});
    }
}

void RangeFinder::appendOpen(const Thread& thread, TimeNs time)
{
    for (const Lane* lane : thread.nested) {
        for (std::size_t depth = 0; lane && depth < lane->rows.size(); ++depth) {
            const std::optional<Event> range = lane->rows[depth].lastBefore(time + 1);
            if (range && range->endNs() > time)
                m_open.push_back(m_names[range->type.index()]);
        }
    }
}

/// PyTorch runs a backward pass on a thread of its own, while the thread that asked for it waits inside its ranges.
void RangeFinder::appendBackwardCaller(const std::vector<Thread>& threads, TimeNs time)
{
    int threadsInRanges = 0;
    for (const Thread& thread : threads) {
        const std::size_t before = m_open.size();
        if (!thread.runsAutograd)
            appendOpen(thread, time);
        threadsInRanges += m_open.size() > before ? 1 : 0;
    }
    if (threadsInRanges > 1)
        m_open.clear();
}

const std::vector<StringId>& RangeFinder::rangesOf(const Event& work)
{
    m_open.clear();
    const std::vector<Thread>& threads = m_threads[m_run[m_run[work.type].lane].process.index()];
    const std::optional<Event> call = launchOf(m_run, work);
    if (!call)
        return m_open;
    const Thread& thread = *std::ranges::lower_bound(threads, &m_run[m_run[call->type].lane], {}, &Thread::calls);
    if (thread.runsAutograd)
        appendBackwardCaller(threads, call->startNs);
    appendOpen(thread, call->startNs);
    return m_open;
}

/// Calls `onEvent` for a sample of the events in `range` whose type has a sum: one in `stride`, at uneven steps so as
/// not to fall into step with the program's loop, and the first of each type.
void sampleWork(const Run& run, TimeRange range, const std::vector<TypeSum>& sums, std::uint64_t stride,
                const auto& onEvent)
{
    std::minstd_rand random(1); // NOLINT(bugprone-random-generator-seed): the same run must give the same answer
    std::vector<bool> seen(sums.size());
    const auto isWanted = [&](TypeId type) { return sums[type.index()].count > 0; };
    const auto isNew = [&](const TypeTotal& total) { return isWanted(total.type) && !seen[total.type.index()]; };
    std::size_t skip = 0;
    const auto sampleBlock = [&](const Block& block) {
        if (std::ranges::none_of(block.totals(), isWanted, &TypeTotal::type))
            return;
        const std::size_t first = block.firstStartingFrom(range.begin);
        const std::size_t last = std::max(first, block.firstStartingFrom(range.end));
        const auto take = [&](std::size_t i) {
            seen[block.type(i).index()] = true;
            onEvent(block.event(i));
        };
        for (; first + skip < last; skip += stride == 1 ? 1 : 1 + random() % (2 * stride - 1)) {
            if (isWanted(block.type(first + skip)))
                take(first + skip);
        }
        skip -= last - first;
        if (!std::ranges::any_of(block.totals(), isNew))
            return;
        for (std::size_t i = first; i < last; ++i) {
            if (isNew({.type = block.type(i)}))
                take(i);
        }
    };
    for (const Lane& lane : run.lanes) {
        for (std::size_t row = 0; lane.isGpu() && row < lane.rows.size(); ++row) {
            for (const Row::Part& part : lane.rows[row].partsNear(range))
                sampleBlock(*part.block);
        }
    }
}

/// What the names of a series have in common: "Qwen2MLP_#" for Qwen2MLP_0 and Qwen2MLP_1.
std::string labelOfSeries(const Run& run, const std::set<StringId>& names)
{
    constexpr std::string_view digits = "0123456789";
    std::vector<std::string_view> rests;
    rests.reserve(names.size());
    for (const StringId name : names)
        rests.emplace_back(run[name]);
    std::string label;
    while (!rests.front().empty()) {
        const bool isNumber = digits.find(rests.front().front()) != std::string_view::npos;
        const auto next = [&](std::string_view rest) {
            return rest.substr(0, isNumber ? rest.find_first_not_of(digits) : rest.find_first_of(digits));
        };
        const std::string_view piece = next(rests.front());
        const bool isShared = std::ranges::all_of(rests, [&](std::string_view rest) { return next(rest) == piece; });
        label += isShared ? piece : isNumber && label.ends_with('#') ? "" : "#";
        for (std::string_view& rest : rests)
            rest.remove_prefix(next(rest).size());
    }
    return label;
}

/// Makes the shares of one type add up to its sum.
void scaleTo(const TypeSum& sum, std::span<RangeShare> shares)
{
    double sampledNs = 0;
    double sampledCount = 0;
    for (const RangeShare& share : shares) {
        sampledNs += static_cast<double>(share.totalNs);
        sampledCount += static_cast<double>(share.count);
    }
    TypeSum left = sum;
    for (RangeShare& share : shares.subspan(1)) {
        const double part = static_cast<double>(share.totalNs) / std::max(sampledNs, 1.0);
        share.totalNs = std::min<DurationNs>(std::llround(part * static_cast<double>(sum.totalNs)), left.totalNs);
        const double count = static_cast<double>(share.count) / sampledCount * static_cast<double>(sum.count);
        share.count = std::min(static_cast<std::uint64_t>(std::llround(count)), left.count);
        left.totalNs -= share.totalNs;
        left.count -= share.count;
    }
    shares.front().totalNs = left.totalNs;
    shares.front().count = left.count;
}

} // namespace

RangeNames mergeSeries(const Run& run)
{
    constexpr std::size_t shortestSeries = 8;
    struct Family {
        std::vector<std::size_t> types;
        std::uint64_t ranges = 0;
        std::map<LaneId, std::set<StringId>> namesByLane;
        bool isOperator = false; ///< Of emit_nvtx, whose names always have a running number.
    };
    const std::vector<TypeSum> sums = sumByType(run, TimeRange::all(), {LaneKind::Ranges, LaneKind::Operators});
    std::vector<StringId> names(sums.size());
    std::map<StringId, std::string> series;
    std::unordered_map<std::string, Family> families;
    for (std::size_t type = 0; type < sums.size(); ++type) {
        if (sums[type].count == 0)
            continue;
        names[type] = run.types[type].name;
        std::optional<NvtxOperator> named = asNvtxOperator(run[names[type]]);
        named = named && named->isXla ? std::nullopt : named;
        Family& family = families[named ? std::string(trim(std::string(named->name).append(" ").append(named->shapes)))
                                        : withoutNumbers(run[names[type]])];
        family.types.push_back(type);
        family.ranges += sums[type].count;
        family.namesByLane[run.types[type].lane].insert(names[type]);
        family.isOperator = family.isOperator || named;
    }
    for (const auto& [pattern, family] : families) {
        std::set<StringId> members;
        std::size_t namesInLanes = 0;
        bool isLong = false;
        for (const auto& [lane, itsNames] : family.namesByLane) {
            members.insert(itsNames.begin(), itsNames.end());
            namesInLanes += itsNames.size();
            isLong = isLong || itsNames.size() >= shortestSeries;
        }
        // PyTorch's traces often hold only a few steps.
        const bool isKnownSeries = family.isOperator || pattern == "ProfilerStep#";
        if (!isKnownSeries && (!isLong || family.ranges >= 2 * namesInLanes))
            continue;
        const StringId first = names[family.types.front()];
        series[first] = isKnownSeries ? pattern : labelOfSeries(run, members);
        for (const std::size_t type : family.types)
            names[type] = first;
    }
    return {std::move(names), std::move(series)};
}

RangeShares splitByRanges(const Run& run, TimeRange range, const std::vector<TypeSum>& sums, std::uint64_t budget)
{
    std::uint64_t launches = 0;
    for (const TypeSum& sum : sums)
        launches += sum.count;
    const std::uint64_t stride = std::max<std::uint64_t>((launches + budget - 1) / budget, 1);

    struct Tally {
        DurationNs totalNs = 0;
        std::uint64_t count = 0;
        Event longest;
    };
    std::vector<std::map<std::vector<StringId>, Tally>> tallies(sums.size());
    RangeNames names = mergeSeries(run);
    RangeShares split{.series = std::move(names.series), .estimated = stride > 1};
    RangeFinder finder(run, std::move(names.byType));
    sampleWork(run, range, sums, stride, [&](const Event& work) {
        Tally& tally = tallies[work.type.index()][finder.rangesOf(work)];
        accumulate(tally.totalNs, work.durationNs);
        if (tally.count++ == 0 || work.durationNs > tally.longest.durationNs)
            tally.longest = work;
    });

    for (std::size_t type = 0; type < tallies.size(); ++type) {
        const std::size_t first = split.shares.size();
        for (const auto& [ranges, tally] : tallies[type])
            split.shares.push_back({TypeId(type), ranges, tally.totalNs, tally.count, tally.longest.startNs});
        if (split.estimated && split.shares.size() > first)
            scaleTo(sums[type], std::span(split.shares).subspan(first));
    }
    return split;
}

std::optional<Event> longestOfType(const Run& run, TypeId type, TimeRange range)
{
    std::optional<Event> longest;
    const auto scan = [&](const Block& block) {
        for (std::size_t i = block.firstStartingFrom(range.begin); i < block.size() && block.startNs(i) < range.end;
             ++i) {
            if (block.type(i) == type && (!longest || block.durationNs(i) > longest->durationNs))
                longest = block.event(i);
        }
    };
    for (const Row& row : run[run[type].lane].rows) {
        const Block* best = nullptr;
        DurationNs bestNs = -1;
        for (const Row::Part& part : row.partsNear(range)) {
            if (part.whole.range.begin < range.begin || part.whole.range.end >= range.end) {
                scan(*part.block);
                continue;
            }
            const auto totals = part.block->totals();
            if (const auto total = std::ranges::find(totals, type, &TypeTotal::type);
                total != totals.end() && total->maxNs > bestNs) {
                best = part.block.get();
                bestNs = total->maxNs;
            }
        }
        if (best)
            scan(*best);
    }
    return longest;
}

} // namespace wg
