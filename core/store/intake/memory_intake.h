#pragma once

#include "core/base/address_map.h"
#include "core/store/intake/catalog.h"

#include <deque>
#include <functional>

namespace wg {

/// Pairs each release with its allocation, and sums them into the memory tracks.
class MemoryIntake {
public:
    using AddPoint = std::function<void(std::size_t track, TimeNs timeNs, float value)>;

    /// What was released before `kept`, or happened after it, is left out.
    MemoryIntake(Run& run, Catalog& catalog, const TimeRange& kept, AddPoint addPoint);

    void add(SourceIds& source, const AllocationRecord& record);
    void add(SourceIds& source, const TensorTotalsRecord& record);
    void add(SourceIds& source, const AllocationFailureRecord& record);

    /// Call it when the run has all its events. Until then, a pool's allocations have the times of their calls.
    void finish();

    std::uint64_t memoryBytes() const { return m_memoryBytes; }

private:
    /// Of a log's part in the tracks: the driver's allocations by a difference, or PyTorch's totals.
    struct Change {
        TimeNs timeNs = 0;
        std::size_t log = 0;
        std::int64_t bytes = 0;
        std::int64_t reservedBytes = -1; ///< Set for totals.
    };

    struct Share {
        double allocated = 0;
        double reserved = 0;
        bool hasTotals = false;
    };

    /// An allocation or a release that follows the order of a stream.
    struct Pooled {
        std::size_t change = 0;
        std::optional<std::size_t> index;
        std::uint32_t stream = 0;
        std::uint32_t correlation = 0;
    };

    struct Live {
        std::uint32_t index = 0;
        std::uint32_t thread = 0;
    };

    struct State {
        std::array<AddressMap<Live>, 2> live;                         ///< The driver's, and tensors.
        std::multimap<std::int64_t, Live> withoutAddress;             ///< By size.
        std::map<std::pair<bool, std::uint64_t>, Allocation> earlier; ///< Alive so far, while `kept` has not begun.
        std::optional<TensorTotals> earlierTotals;
        std::vector<Pooled> pooled;
        Share share;
    };

    std::size_t logOf(SourceIds& source, std::uint32_t ordinal);
    std::size_t allocate(std::size_t log, const Allocation& allocation, std::uint32_t thread);
    std::optional<std::size_t> release(std::size_t log, const Allocation& allocation, std::uint32_t thread);
    void addEarlier(std::size_t log);
    void apply(const Change& change);
    void followStreams(std::size_t log);

    Run& m_run;
    Catalog& m_catalog;
    const TimeRange& m_kept;
    const AddPoint m_addPoint;
    std::map<std::pair<const SourceIds*, std::uint32_t>, std::size_t> m_logs;
    std::deque<State> m_states; ///< By log.
    std::deque<Change> m_changes;
    std::map<DeviceId, Share> m_sums;
    std::uint64_t m_memoryBytes = 0;
};

} // namespace wg
