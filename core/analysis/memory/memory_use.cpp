#include "core/analysis/memory/memory_use.h"

#include "core/format/names/track_names.h"

#include <numeric>
#include <queue>
#include <utility>

namespace wg {
namespace {

using Role = AllocationSite::Role;

constexpr DurationNs intervalsInRun = 100'000;

/// NVML's figure is compared with ours only where ours has stood still for this long on both sides.
constexpr DurationNs stillAtSampleNs = 30 * millisecond;
constexpr DurationNs stillBetweenSamplesNs = 120 * millisecond;

/// A file can claim any sizes, and the sums must not overflow.
constexpr std::int64_t mostLiveBytes = std::int64_t{1} << 60;

/// Whether PyTorch's next report after this moment has another reserved total.
bool changesReserved(const MemoryLog& log, TimeNs time)
{
    const std::size_t next = log.totals.partitionPoint([&](const TensorTotals& each) { return each.timeNs < time; });
    return next < log.totals.size() &&
           (next == 0 || log.totals[next].reservedBytes != log.totals[next - 1].reservedBytes);
}

} // namespace

/// Goes through the allocations, their releases and PyTorch's totals in the order of time.
class MemoryUse::Sweep {
public:
    explicit Sweep(MemoryUse& use)
        : m_use(use), m_log(use.log()), m_intervalNs(std::max<DurationNs>(use.run().span.length() / intervalsInRun, 1))
    {}

    void run()
    {
        const auto& all = m_log.allocations;
        std::vector<std::uint32_t> order(all.size());
        std::iota(order.begin(), order.end(), 0U);
        if (const auto begin = [&](std::uint32_t i) { return all[i].beginNs; };
            !std::ranges::is_sorted(order, {}, begin))
            std::ranges::stable_sort(order, {}, begin);
        for (const std::uint32_t index : order) {
            advanceTo(all[index].beginNs);
            if (m_liveBytes > mostLiveBytes)
                continue;
            change(index, all[index].bytes, all[index].beginNs);
            if (m_use.m_lives[index].endNs != INT64_MAX)
                m_ends.emplace(std::max(m_use.m_lives[index].endNs, all[index].beginNs), index);
        }
        advanceTo(INT64_MAX);
        note();
        endInterval();
    }

private:
    /// Totals come after the allocations and releases of their own moment.
    void advanceTo(TimeNs time)
    {
        while (true) {
            const TimeNs totalsNs = m_totals < m_log.totals.size() ? m_log.totals[m_totals].timeNs : INT64_MAX;
            if (!m_ends.empty() && m_ends.top().first <= std::min(time, totalsNs)) {
                const auto [endNs, index] = m_ends.top();
                m_ends.pop();
                change(index, -m_log.allocations[index].bytes, endNs);
            } else if (totalsNs < time) {
                addTotals(m_log.totals[m_totals++]);
            } else {
                return;
            }
        }
    }

    void moveTo(TimeNs time)
    {
        if (time != m_now.timeNs)
            note();
        m_now.timeNs = time;
        m_hasChanged = true;
    }

    void change(std::uint32_t index, std::int64_t bytes, TimeNs time)
    {
        const Life& life = m_use.m_lives[index];
        const bool isTensor = m_log.allocations[index].allocator == Allocator::Tensor;
        m_liveBytes += bytes;
        if (life.isOfHost) {
            m_use.m_peakPinnedBytes = std::max(m_use.m_peakPinnedBytes, m_pinnedBytes += bytes);
            return;
        }
        if (!isTensor)
            m_use.m_driverBytes.emplace_back(time, m_driverBytes += bytes);
        if (life.isSegment && bytes > 0)
            return;
        moveTo(time);
        if (life.isSegment) { // PyTorch reports nothing when it empties its cache.
            m_now.segmentBytes = std::max(m_now.segmentBytes + bytes, m_now.tensorBytes);
            return;
        }
        m_now.bytes.at(static_cast<std::size_t>(life.category)) += bytes;
        m_now.allocatedBytes += bytes;
        m_now.tensorBytes += isTensor ? bytes : 0;
    }

    void addTotals(const TensorTotals& totals)
    {
        moveTo(totals.timeNs);
        const std::int64_t more = std::max(totals.allocatedBytes - m_now.tensorBytes, -m_unrecordedBytes);
        for (std::int64_t* sum : {&m_unrecordedBytes, &m_now.bytes.back(), &m_now.allocatedBytes, &m_now.tensorBytes})
            *sum += more;
        m_now.segmentBytes = totals.reservedBytes;
        m_use.m_peakTensorBytes = std::max(m_use.m_peakTensorBytes, totals.allocatedBytes);
        m_use.m_peakSegmentBytes = std::max(m_use.m_peakSegmentBytes, totals.reservedBytes);
    }

    /// Called when all of a moment has been added.
    void note()
    {
        if (!std::exchange(m_hasChanged, false))
            return;
        if (m_now.allocatedBytes > m_use.m_peak.allocatedBytes)
            m_use.m_peak = m_now;
        if (m_now.knownBytes() > m_use.m_knownPeak.knownBytes())
            m_use.m_knownPeak = m_now;
        bool followsFailure = false;
        for (; m_failures < m_log.failures.size() && m_log.failures[m_failures].timeNs < m_now.timeNs; ++m_failures)
            followsFailure = true;
        if (m_interval && (followsFailure || m_now.timeNs >= m_intervalEndNs))
            endInterval();
        if (!m_interval) {
            m_interval = {m_now, m_now, m_now};
            m_intervalEndNs = m_now.timeNs + m_intervalNs;
        }
        auto& [lowest, highest, last] = *m_interval;
        if (m_now.allocatedBytes < lowest.allocatedBytes)
            lowest = m_now;
        else if (m_now.allocatedBytes > highest.allocatedBytes)
            highest = m_now;
        last = m_now;
    }

    void endInterval()
    {
        if (!m_interval)
            return;
        std::ranges::sort(*m_interval, {}, &MemoryPoint::timeNs);
        for (const MemoryPoint& point : *m_interval) {
            if (m_use.m_curve.empty() || point.timeNs > m_use.m_curve.back().timeNs)
                m_use.m_curve.push_back(point);
        }
        m_interval.reset();
    }

    using End = std::pair<TimeNs, std::uint32_t>;

    MemoryUse& m_use;
    const MemoryLog& m_log;
    const DurationNs m_intervalNs;
    std::priority_queue<End, std::vector<End>, std::greater<>> m_ends;
    std::size_t m_totals = 0;
    std::size_t m_failures = 0;
    MemoryPoint m_now;
    bool m_hasChanged = false;
    std::int64_t m_liveBytes = 0;
    std::int64_t m_unrecordedBytes = 0;
    std::int64_t m_driverBytes = 0;
    std::int64_t m_pinnedBytes = 0;
    std::optional<std::array<MemoryPoint, 3>> m_interval;
    TimeNs m_intervalEndNs = 0;
};

std::string_view categoryName(MemoryCategory category)
{
    constexpr std::array names{"parameters", "gradients", "optimiser state", "activations", "other", "unknown"};
    return names.at(static_cast<std::size_t>(category));
}

const std::vector<MemoryUse>& MemoryUse::of(const Run& run)
{
    return run.derived.get<std::vector<MemoryUse>>([&] {
        std::vector<MemoryUse> uses;
        uses.reserve(run.memory.size());
        for (const MemoryLog& log : run.memory)
            uses.push_back({run, log});
        std::ranges::stable_sort(uses, std::greater(), [](const MemoryUse& use) { return use.peak().allocatedBytes; });
        return uses;
    });
}

MemoryUse::MemoryUse(const Run& run, const MemoryLog& log) : m_run(&run), m_log(&log), m_lives(log.allocations.size())
{
    categorise();
    Sweep(*this).run();
    measureContext();
    for (const MemoryPoint& point : m_curve)
        m_peakProcessBytes =
            std::max(m_peakProcessBytes, point.reservedBytes() + contextBytesAt(point.timeNs).value_or(0));
    for (const auto& [time, bytes] : std::exchange(m_driverBytes, {}))
        m_peakProcessBytes = std::max(m_peakProcessBytes, bytes + contextBytesAt(time).value_or(0));
}

/// A tensor's category follows from where it was made and how long it lived. PyTorch frees the temporaries of the
/// backward pass, and the activations that it has used, on its autograd thread, and gradients on the program's.
void MemoryUse::categorise()
{
    std::vector<bool> changesThread(m_lives.size());
    for (const Release& release : m_log->releases) {
        m_lives[release.allocation].endNs = release.timeNs;
        changesThread[release.allocation] = release.isByOtherThread;
    }
    const AllocationSites& sites = AllocationSites::of(*m_run);
    TimeNs nextForwardNs = INT64_MAX - 1;
    TimeNs nextOutsideBackwardNs = INT64_MAX - 1;
    for (std::size_t i = m_lives.size(); i-- > 0;) {
        const Allocation& allocation = m_log->allocations[i];
        const AllocationSite& site = sites[allocation.stack];
        const bool isTensor = allocation.allocator == Allocator::Tensor;
        Life& life = m_lives[i];
        m_hasPool = m_hasPool || allocation.allocator == Allocator::Pool;
        life.isOfHost = allocation.allocator == Allocator::Pinned;
        const bool canBeSegment =
            allocation.allocator == Allocator::Device || allocation.allocator == Allocator::Mapped;
        life.isSegment = hasTensors() && canBeSegment &&
                         (allocation.stack.valid() ? site.isTensorPool : changesReserved(*m_log, allocation.beginNs));
        if (!life.isCounted())
            continue;
        if (!allocation.stack.valid())
            life.category = MemoryCategory::Unknown;
        else if (!site.library.empty() || (hasTensors() && !isTensor))
            continue;
        else if (site.role == Role::Model)
            life.category = MemoryCategory::Parameters;
        else if (site.role == Role::OptimiserState || (site.role == Role::Optimiser && life.endNs > nextForwardNs))
            life.category = MemoryCategory::OptimiserState;
        else if (site.role == Role::Backward && (changesThread[i] || life.endNs > nextOutsideBackwardNs))
            life.category = MemoryCategory::Gradients;
        else if (site.role == Role::Forward || site.role == Role::Backward ||
                 (site.role == Role::Other && changesThread[i]))
            life.category = MemoryCategory::Activations;
        nextForwardNs = site.role == Role::Forward || site.role == Role::Backward ? allocation.beginNs : nextForwardNs;
        nextOutsideBackwardNs = site.role != Role::Backward ? allocation.beginNs : nextOutsideBackwardNs;
    }
}

void MemoryUse::measureContext()
{
    const Track* seen = m_run->track(track::processMemory, m_log->device);
    if (!seen || std::ranges::count(m_run->memory, m_log->device, &MemoryLog::device) > 1)
        return;
    const auto changesBefore = [&](TimeNs time) {
        return std::ranges::upper_bound(m_driverBytes, time, {}, [](const auto& each) { return each.first; });
    };
    const auto compare = [&](TimeNs time, DurationNs stillNs, float value) {
        const auto next = changesBefore(time + stillNs);
        if (value <= 0 || value > 0x1p46F || next != changesBefore(time - stillNs))
            return;
        const std::int64_t driverBytes = next != m_driverBytes.begin() ? std::prev(next)->second : 0;
        const std::int64_t known = std::max(driverBytes, at(time).reservedBytes());
        m_contextBytes.emplace_back(time, std::max<std::int64_t>(static_cast<std::int64_t>(value) - known, 0));
    };
    for (std::size_t i = 0; i < seen->points.size(); ++i) {
        const TrackPoint& point = seen->points[i];
        const DurationNs heldNs =
            (i + 1 < seen->points.size() ? seen->points[i + 1].timeNs : m_run->span.end) - point.timeNs;
        compare(point.timeNs, stillAtSampleNs, point.value);
        if (heldNs > 2 * stillBetweenSamplesNs)
            compare(point.timeNs + heldNs / 2, stillBetweenSamplesNs, point.value);
    }
}

std::optional<std::int64_t> MemoryUse::contextBytesAt(TimeNs time) const
{
    if (m_contextBytes.empty())
        return std::nullopt;
    const auto later = std::ranges::upper_bound(m_contextBytes, time, {}, [](const auto& each) { return each.first; });
    return (later != m_contextBytes.begin() ? std::prev(later) : later)->second;
}

std::span<const MemoryPoint> MemoryUse::curveIn(TimeRange range) const
{
    const auto later = std::ranges::upper_bound(m_curve, range.begin, {}, &MemoryPoint::timeNs);
    const auto end = std::ranges::lower_bound(later, m_curve.end(), range.end, {}, &MemoryPoint::timeNs);
    return {later != m_curve.begin() ? std::prev(later) : later, end};
}

MemoryPoint MemoryUse::at(TimeNs time) const
{
    const auto later = std::ranges::upper_bound(m_curve, time, {}, &MemoryPoint::timeNs);
    return later != m_curve.begin() ? *std::prev(later) : MemoryPoint{.timeNs = time};
}

} // namespace wg
