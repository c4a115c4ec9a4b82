#pragma once

#include "core/model/coverage.h"

namespace wg {

/// A worker's kernels and copies, with its synchronisations, frees and graph launches, in the order in which the
/// program issued them. Unlike the order on the GPU, that does not change from step to step when streams overlap.
class LaunchOrder {
public:
    struct Launch {
        TypeId type;
        TimeRange range;
    };

    /// Begins with the work that runs at `time`.
    LaunchOrder(const Run& run, const Worker& worker, TimeNs time);

    /// The next few thousand. Empty at the end.
    std::span<const Launch> read();

private:
    struct Source {
        std::span<const Row::Part> parts;
        std::size_t index = 0;
        bool isCalls = false;
    };
    struct Head {
        std::uint32_t correlation;
        TimeNs startNs;
        std::size_t source;

        bool operator>(const Head& other) const
        {
            return correlation != other.correlation ? correlation > other.correlation : startNs > other.startNs;
        }
    };

    /// Moves on to the source's next event that counts, and describes it. False at its end.
    bool seek(Head& head);

    std::vector<char> m_counts; ///< By type.
    std::vector<Source> m_sources;
    std::vector<Head> m_heap;
    std::vector<Launch> m_batch;
};

} // namespace wg
