#include "core/analysis/kernels/launch_durations.h"

#include <cmath>

namespace wg {
namespace {

constexpr std::size_t binCount = 40;
constexpr std::size_t sliceCount = 200;
constexpr double logarithmicRatio = 20;

/// GPU timestamps tick at this step; bins of any other width would show a comb.
constexpr double timerStepNs = 32;

/// The wanted launches of one block.
struct Holder {
    const Block* block = nullptr;
    std::size_t first = 0;
    std::size_t last = 0;
    LaunchDurations::Slice all;
};

void merge(LaunchDurations::Slice& into, const LaunchDurations::Slice& part)
{
    if (into.launches == 0) {
        into = part;
        return;
    }
    into.starts = into.starts.united(part.starts);
    into.launches += part.launches;
    into.minNs = std::min(into.minNs, part.minNs);
    into.maxNs = std::max(into.maxNs, part.maxNs);
    into.meanNs +=
        (part.meanNs - into.meanNs) * static_cast<double>(part.launches) / static_cast<double>(into.launches);
}

class Launches {
public:
    Launches(const Run& run, KernelId kernel, TimeRange range, bool replayed) : m_wanted(run.types.size())
    {
        std::vector<bool> inLane(run.lanes.size());
        for (std::size_t i = 0; i < m_wanted.size(); ++i) {
            const EventType& type = run.types[i];
            m_wanted[i] = type.kind == EventKind::Kernel && type.kernel == kernel && type.replayed == replayed;
            if (m_wanted[i])
                inLane[type.lane.index()] = true;
        }
        for (std::size_t lane = 0; lane < inLane.size(); ++lane) {
            if (!inLane[lane])
                continue;
            for (const Row& row : run.lanes[lane].rows) {
                for (const Row::Part& part : row.partsNear(range))
                    add(*part.block, range);
            }
        }
    }

    const std::vector<Holder>& holders() const { return m_holders; }

    void forEach(const Holder& holder, const auto& onLaunch) const
    {
        for (std::size_t i = holder.first; i < holder.last; ++i) {
            if (m_wanted[holder.block->type(i).index()])
                onLaunch(holder.block->event(i));
        }
    }

private:
    void add(const Block& block, TimeRange range)
    {
        Holder holder{&block, block.firstStartingFrom(range.begin), block.firstStartingFrom(range.end)};
        if (holder.first >= holder.last)
            return;
        const bool whole = holder.last - holder.first == block.size();
        const std::vector<TypeTotal> some =
            whole ? std::vector<TypeTotal>() : block.totalsOf(holder.first, holder.last);
        const TimeRange starts{block.startNs(holder.first), block.startNs(holder.last - 1)};
        for (const TypeTotal& total : whole ? block.totals() : some) {
            if (m_wanted[total.type.index()])
                merge(holder.all, {starts, total.count, total.minNs, total.maxNs,
                                   static_cast<double>(total.totalNs) / total.count});
        }
        if (holder.all.launches > 0)
            m_holders.push_back(holder);
    }

    std::vector<bool> m_wanted; ///< By TypeId.
    std::vector<Holder> m_holders;
};

void fillHistogram(std::vector<DurationNs>& durations, LaunchDurations& result)
{
    // The cut keeps one launch that is far out, such as a cold first one, from squeezing all others into one bin.
    const auto [least, most] = std::ranges::minmax(durations);
    const auto rare = durations.begin() + static_cast<std::ptrdiff_t>((durations.size() - 1) * 99 / 100);
    std::ranges::nth_element(durations, rare);
    const auto low = static_cast<double>(least);
    const double usual = static_cast<double>(*rare) - low;
    const auto highest = static_cast<double>(most);
    const double high = durations.size() < 20 ? highest : std::min(highest, low + 2 * std::max(usual, timerStepNs));
    result.logarithmic = low > 0 && high > low * logarithmicRatio;

    const double width = std::ceil((high - low + timerStepNs) / binCount / timerStepNs) * timerStepNs;
    const double factor = result.logarithmic ? std::pow((high + 1) / low, 1.0 / binCount) : 0;
    double from = result.logarithmic ? low : std::max(low - timerStepNs / 2, 0.0);
    while (from <= high && result.histogram.size() <= binCount) {
        result.histogram.push_back({from, result.logarithmic ? from * factor : from + width});
        from = result.histogram.back().toNs;
    }
    const double weight = static_cast<double>(result.launches) / static_cast<double>(durations.size());
    for (const DurationNs ns : durations) {
        const auto bin =
            std::ranges::upper_bound(result.histogram, static_cast<double>(ns), {}, &LaunchDurations::Bin::toNs);
        (bin == result.histogram.end() ? result.outliers : bin->launches) += weight;
    }
    while (result.histogram.size() > 1 && result.histogram.back().launches == 0)
        result.histogram.pop_back();
}

} // namespace

LaunchDurations launchDurations(const Run& run, KernelId kernel, TimeRange range, std::size_t eventBudget)
{
    Launches launches(run, kernel, range, false);
    if (launches.holders().empty())
        launches = Launches(run, kernel, range, true);
    LaunchDurations result;
    LaunchDurations::Slice all;
    std::size_t events = 0;
    for (const Holder& holder : launches.holders()) {
        merge(all, holder.all);
        events += holder.last - holder.first;
    }
    if (all.launches == 0)
        return result;
    result.launches = all.launches;

    std::vector<LaunchDurations::Slice> slices(sliceCount);
    const DurationNs sliceNs = all.starts.length() / static_cast<DurationNs>(sliceCount) + 1;
    const auto place = [&](const LaunchDurations::Slice& part) {
        merge(slices[(part.starts.begin + part.starts.length() / 2 - all.starts.begin) / sliceNs], part);
    };
    const std::size_t stride = (events - 1) / std::max<std::size_t>(eventBudget, 1) + 1;
    std::vector<DurationNs> durations;
    for (std::size_t i = 0; const Holder& holder : launches.holders()) {
        if (!result.longest && holder.all.maxNs == all.maxNs) {
            launches.forEach(holder, [&](const Event& launch) {
                if (launch.durationNs == all.maxNs)
                    result.longest = launch;
            });
        }
        // From the middle of each stride, so that the warm-up at the start does not stand for all of the first.
        if (i++ % stride != std::min(stride, launches.holders().size()) / 2) {
            place(holder.all);
            continue;
        }
        launches.forEach(holder, [&](const Event& launch) {
            const DurationNs ns = launch.durationNs;
            durations.push_back(ns);
            place({{launch.startNs, launch.startNs}, 1, ns, ns, static_cast<double>(ns)});
        });
    }
    std::erase_if(slices, [](const LaunchDurations::Slice& slice) { return slice.launches == 0; });
    result.overTime = std::move(slices);
    result.estimated = durations.size() < result.launches;
    fillHistogram(durations, result);
    return result;
}

} // namespace wg
