#pragma once

#include "core/store/append_only.h"
#include "core/store/row.h"

namespace wg {

/// Time in which a GPU had work. Work overlaps, so these are unions, not sums.
struct BusyTime {
    DurationNs anyNs = 0;    ///< A kernel or a transfer was running.
    DurationNs kernelNs = 0; ///< A kernel was running.

    bool operator==(const BusyTime&) const = default;
};

/// The running total of a GPU's busy time, noted every few thousand events. A query sweeps the events from the nearest
/// note, and an update those from the earliest change, so neither costs more in a longer run.
class BusyIndex {
public:
    struct Checkpoint {
        TimeNs timeNs = 0;
        BusyTime before;
        TimeRange longestGap; ///< Of the gaps that end between here and the next checkpoint.
    };

    /// The rows of all the GPU's lanes, and the run's event types.
    struct Work {
        std::span<const Row* const> rows;
        const AppendOnly<EventType>& types;
    };

    /// No event that starts before `earliestChangeNs` is new since the last update.
    void update(const Work& work, TimeNs earliestChangeNs);

    BusyTime during(const Work& work, TimeRange range) const;
    std::span<const Checkpoint> checkpoints() const { return m_checkpoints; }

private:
    BusyTime before(const Work& work, TimeNs time) const;

    std::vector<Checkpoint> m_checkpoints;
};

} // namespace wg
