#pragma once

#include "core/base/address_map.h"
#include "core/capture/memory/allocation_log.h"

#include <variant>

// Follows PyTorch's caching allocator. That reports each tensor, its totals and each failure to two functions of
// libc10.so, for PyTorch's own profiler. We redirect its calls to them, and pass each call on.
//
// The totals are always kept. Recording a tensor costs a stack, so it is done only while `isDetailed`, and whenever the
// allocator has had to grow: that is where a leak or an oversized tensor shows.

namespace wg {

class TensorWatcher {
public:
    /// One in a process at a time. Without `stacks` it keeps only totals and failures.
    TensorWatcher(CollectContext& context, AllocationLog& log, AllocationStacks stacks,
                  const std::atomic<bool>& isDetailed);
    TensorWatcher(const TensorWatcher&) = delete;
    TensorWatcher& operator=(const TensorWatcher&) = delete;
    ~TensorWatcher() { stop(); }

    /// Redirects the calls, if the allocator has been loaded since the last time. Not from a timer: a child that is
    /// forked while the loader's list is being read can hang.
    void look();

    /// Call it before the trace goes on or off. It begins off.
    static void setTraced(bool traced);

    /// Gives the log the latest totals.
    void flush();
    void stop();

private:
    /// The totals of one GPU since they were last given to the log.
    struct Interval {
        TimeNs beginNs = 0; ///< 0 if nothing has been captured in it.
        TensorTotalsRecord lowest;
        TensorTotalsRecord highest;
        TensorTotalsRecord last;
        bool hasUnrecorded = false; ///< The last tensor that came or went was not recorded.
    };

    /// A c10::Device.
    struct TorchDevice {
        std::int8_t type;
        std::uint8_t index;
    };

    static void reportUsage(void* address, std::int64_t bytes, std::size_t allocated, std::size_t reserved,
                            TorchDevice device);
    static void reportFailure(std::int64_t bytes, std::size_t allocated, std::size_t reserved, TorchDevice device);
    static void withActive(const auto& handle);

    void note(std::uint64_t address, std::int64_t bytes, TensorTotalsRecord totals);
    Interval& intervalOf(std::uint32_t device);
    void updateTotals(Interval& interval, const TensorTotalsRecord& totals);
    bool isInBurst(bool hasGrown, TimeNs now);
    void endInterval(Interval& interval);

    CollectContext& m_context;
    AllocationLog& m_log;
    const AllocationStacks m_stacks;
    const std::atomic<bool>& m_isDetailed;
    std::atomic<std::uint64_t> m_librariesSeen = 0;

    // Guarded by the lock that all watchers share.
    std::vector<Interval> m_intervals;     ///< By GPU.
    AddressMap<std::monostate> m_recorded; ///< Their releases are recorded too.
    unsigned m_leftInBurst = 0;
    TimeNs m_nextBurstNs = 0;
};

} // namespace wg
