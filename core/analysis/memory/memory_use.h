#pragma once

#include "core/analysis/memory/allocation_sites.h"

// One process's use of one GPU's memory over time. Three figures are kept apart: what is allocated (tensors, and the
// driver's allocations other than PyTorch's own segments), what is reserved (that, and the unused rest of those
// segments), and what the whole process uses (that, and its context and code).

namespace wg {

enum class MemoryCategory : std::uint8_t { Parameters, Gradients, OptimiserState, Activations, Other, Unknown };
constexpr std::size_t memoryCategoryCount = 6;
using CategoryBytes = std::array<std::int64_t, memoryCategoryCount>;

/// "parameters", "gradients", "optimiser state", "activations", "other" or "unknown".
std::string_view categoryName(MemoryCategory category);

struct MemoryPoint {
    TimeNs timeNs = 0;
    CategoryBytes bytes{};
    std::int64_t allocatedBytes = 0; ///< Their sum.
    std::int64_t tensorBytes = 0;    ///< The part of it that PyTorch's allocator has given out,
    std::int64_t segmentBytes = 0;   ///< and what that has taken from the driver.

    std::int64_t unusedBytes() const { return std::max<std::int64_t>(segmentBytes - tensorBytes, 0); }
    std::int64_t reservedBytes() const { return allocatedBytes + unusedBytes(); }
    std::int64_t knownBytes() const { return allocatedBytes - bytes.back(); }
};

class MemoryUse {
public:
    /// What becomes of one of the log's allocations.
    struct Life {
        TimeNs endNs = INT64_MAX;
        MemoryCategory category = MemoryCategory::Other;
        bool isSegment = false; ///< PyTorch's allocator took it, to hold tensors.
        bool isOfHost = false;

        std::string_view categoryText() const
        {
            return isSegment ? "segment" : isOfHost ? "host" : categoryName(category);
        }
        bool isCounted() const { return !isSegment && !isOfHost; }
    };

    /// One for each of the run's logs, the largest first. Built once for a snapshot.
    static const std::vector<MemoryUse>& of(const Run& run);

    const Run& run() const { return *m_run; }
    const MemoryLog& log() const { return *m_log; }
    bool hasTensors() const { return !m_log->totals.empty(); }
    bool hasPool() const { return m_hasPool; }
    const Life& lifeOf(std::size_t allocation) const { return m_lives[allocation]; }

    /// In time order. A point holds until the next. Of each 100,000th of the run it has the lowest, the highest and the
    /// last, and it has the moment of each failure.
    const std::vector<MemoryPoint>& curve() const { return m_curve; }

    /// The points that hold during a range.
    std::span<const MemoryPoint> curveIn(TimeRange range) const;
    MemoryPoint at(TimeNs time) const;

    /// The first moment with the most allocated.
    const MemoryPoint& peak() const { return m_peak; }

    /// The first moment with the most whose owners are known.
    const MemoryPoint& knownPeak() const { return m_knownPeak; }

    /// With PyTorch, these two are its max_memory_allocated() and max_memory_reserved().
    std::int64_t peakAllocatedBytes() const { return hasTensors() ? m_peakTensorBytes : m_peak.allocatedBytes; }
    std::int64_t peakSegmentBytes() const { return m_peakSegmentBytes; }
    std::int64_t peakPinnedBytes() const { return m_peakPinnedBytes; }

    /// The context, loaded code, and the spare memory of pools: what NVML sees beyond the allocations. Nothing if
    /// another process has shared the GPU.
    std::optional<std::int64_t> contextBytesAt(TimeNs time) const;

    /// With the context, if that is known.
    std::int64_t peakProcessBytes() const { return m_peakProcessBytes; }

private:
    class Sweep;

    MemoryUse(const Run& run, const MemoryLog& log);
    void categorise();
    void measureContext();

    const Run* m_run;
    const MemoryLog* m_log;
    std::vector<Life> m_lives;
    std::vector<MemoryPoint> m_curve;
    std::vector<std::pair<TimeNs, std::int64_t>> m_driverBytes; ///< In time order.
    std::vector<std::pair<TimeNs, std::int64_t>> m_contextBytes;
    bool m_hasPool = false;
    MemoryPoint m_peak;
    MemoryPoint m_knownPeak;
    std::int64_t m_peakTensorBytes = 0;
    std::int64_t m_peakSegmentBytes = 0;
    std::int64_t m_peakPinnedBytes = 0;
    std::int64_t m_peakProcessBytes = 0;
};

} // namespace wg
