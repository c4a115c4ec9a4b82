#include "core/analysis/time/steady_work.h"

#include "core/analysis/time/summary.h"
#include "core/store/merged_cursor.h"

namespace wg {
namespace {

constexpr std::uint64_t fewestSteps = 4;
constexpr std::size_t mostWarmUpSteps = 8;
constexpr std::size_t mostStepsRead = 64;
constexpr std::size_t mostEventsRead = 200'000;
constexpr std::size_t mostMarkersTried = 12;
constexpr double smallestCoveredShare = 0.75;

/// A kernel variant on any stream, or else a type of transfer.
using WorkKey = std::pair<KernelId, TypeId>;

struct Recurrence {
    WorkKey key;
    std::uint64_t count = 0;
    double totalNs = 0;
    TimeNs first = INT64_MAX;
    TimeNs last = INT64_MIN;

    bool isKernel() const { return key.first.valid(); }
};

WorkKey keyOf(const Run& run, TypeId type)
{
    return {run[type].kernel, run[type].kernel.valid() ? TypeId() : type};
}

/// Reads only the blocks in which a type occurs first or last.
void addRow(const Run& run, const Row& row, std::map<WorkKey, Recurrence>& work)
{
    struct Seen {
        std::uint64_t count = 0;
        double totalNs = 0;
        const Block* first = nullptr;
        const Block* last = nullptr;
    };
    std::vector<Seen> seen(run.types.size());
    for (const Row::Part& part : row.parts()) {
        for (const TypeTotal& total : part.block->totals()) {
            Seen& type = seen[total.type.index()];
            type = {type.count + total.count, type.totalNs + static_cast<double>(total.totalNs),
                    type.first ? type.first : part.block.get(), part.block.get()};
        }
    }
    std::vector<Recurrence*> ofType(seen.size());
    std::vector<const Block*> blocks;
    for (std::size_t i = 0; i < seen.size(); ++i) {
        if (seen[i].count == 0)
            continue;
        const WorkKey key = keyOf(run, TypeId(i));
        ofType[i] = &work.try_emplace(key, Recurrence{key}).first->second;
        ofType[i]->count += seen[i].count;
        ofType[i]->totalNs += seen[i].totalNs;
        blocks.insert(blocks.end(), {seen[i].first, seen[i].last});
    }
    std::ranges::sort(blocks);
    blocks.erase(std::ranges::unique(blocks).begin(), blocks.end());
    for (const Block* block : blocks) {
        for (std::size_t i = 0; i < block->size(); ++i) {
            Recurrence& recurrence = *ofType[block->type(i).index()];
            recurrence.first = std::min(recurrence.first, block->startNs(i));
            recurrence.last = std::max(recurrence.last, block->startNs(i));
        }
    }
}

std::vector<TimeNs> freshStartsOf(const Run& run, std::span<const Row* const> rows, std::span<const Recurrence> work)
{
    std::map<StringId, TimeNs> bySymbol;
    for (const Recurrence& each : work) {
        if (each.isKernel()) {
            TimeNs& time = bySymbol.try_emplace(run[each.key.first].symbol, each.first).first->second;
            time = std::min(time, each.first);
        }
    }
    std::vector<TimeNs> times;
    for (const auto& entry : bySymbol)
        times.push_back(entry.second);
    for (const Pause& pause : run.pauses) {
        if (const MergedCursor next(rows, pause.range.end); !next.atEnd())
            times.push_back(next.startNs());
    }
    std::ranges::sort(times);
    return times;
}

struct Step {
    TimeRange range;
    DurationNs events = 0;
};

std::vector<Step> firstSteps(const Run& run, std::span<const Row* const> rows, const Recurrence& marker)
{
    std::vector<Step> steps;
    Step step{{marker.first, marker.first}};
    MergedCursor cursor(rows, marker.first);
    for (std::size_t read = 0; !cursor.atEnd() && read < mostEventsRead && steps.size() < mostStepsRead; ++read) {
        const Event event = cursor.event();
        if (event.startNs > step.range.begin && keyOf(run, event.type) == marker.key) {
            steps.push_back({{step.range.begin, event.startNs}, step.events});
            step = {{event.startNs, event.startNs}};
        }
        ++step.events;
        cursor.next();
    }
    return steps;
}

DurationNs medianBy(std::span<const Step> steps, const auto& valueOf)
{
    std::vector<DurationNs> values(steps.size());
    std::ranges::transform(steps, values.begin(), valueOf);
    return medianOf(values);
}

bool areAlike(std::span<const Step> steps)
{
    if (steps.size() + 1 < fewestSteps)
        return false;
    const DurationNs usual = medianBy(steps, [](const Step& step) { return step.events; });
    const auto alike =
        std::ranges::count_if(steps, [&](const Step& step) { return std::abs(step.events - usual) <= 1 + usual / 10; });
    return 3 * static_cast<std::size_t>(alike) >= 2 * steps.size();
}

/// Up to the last of the early steps that is far slower than the usual one.
std::size_t warmUpSteps(std::span<const Step> steps)
{
    const DurationNs usualNs = medianBy(steps, [](const Step& step) { return step.range.length(); });
    std::size_t count = std::min(mostWarmUpSteps, steps.size() / 3);
    while (count > 0 && steps[count - 1].range.length() <= 2 * usualNs)
        --count;
    return count;
}

bool coversMostWork(const Run& run, DeviceId device, const Recurrence& marker, const BusyTime& all)
{
    const BusyTime within = run.busyTime(device, {marker.first, marker.last});
    const auto part = marker.isKernel() ? &BusyTime::kernelNs : &BusyTime::anyNs;
    return static_cast<double>(within.*part) >=
           smallestCoveredShare * static_cast<double>(all.*part) * (1 - 1 / static_cast<double>(marker.count));
}

} // namespace

bool SteadyWork::isOneOffGap(TimeNs time) const
{
    return time <= range.begin || time > range.end || std::ranges::binary_search(freshStarts, time);
}

SteadyWork steadyWork(const Run& run, DeviceId device)
{
    const std::vector<const Row*> rows = run.gpuRows(device);
    std::map<WorkKey, Recurrence> byKey;
    for (const Row* row : rows)
        addRow(run, *row, byKey);
    std::vector<Recurrence> work;
    for (const auto& entry : byKey)
        work.push_back(entry.second);
    if (work.empty())
        return {};

    SteadyWork steady{.range = *workSpan(run, device), .freshStarts = freshStartsOf(run, rows, work)};
    const BusyTime all = run.busyTime(device, steady.range);
    const Recurrence heaviest =
        *std::ranges::max_element(work, {}, [](const Recurrence& r) { return std::pair(r.isKernel(), r.totalNs); });
    const TimeNs middle = heaviest.first + (heaviest.last - heaviest.first) / 2;
    std::erase_if(work,
                  [&](const Recurrence& r) { return r.count < fewestSteps || r.first > middle || r.last < middle; });
    std::ranges::sort(work, {}, [](const Recurrence& r) { return std::tuple(!r.isKernel(), r.count, r.first); });
    work.resize(std::min(work.size(), mostMarkersTried));
    for (const Recurrence& marker : work) {
        if (!coversMostWork(run, device, marker, all))
            continue;
        const std::vector<Step> steps = firstSteps(run, rows, marker);
        if (!areAlike(steps))
            continue;
        const std::size_t warmUp = warmUpSteps(steps);
        steady.range = {steps[warmUp].range.begin, marker.last};
        steady.steps = marker.count - 1 - warmUp;
        steady.allSteps = marker.count;
        break;
    }
    return steady;
}

} // namespace wg
