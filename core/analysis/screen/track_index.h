#pragma once

#include "core/analysis/screen/time_columns.h"
#include "core/store/run.h"

#include <limits>

namespace wg {

/// The lowest and highest value in some time. It is empty where nothing was measured.
struct Extremes {
    float low = std::numeric_limits<float>::infinity();
    float high = -std::numeric_limits<float>::infinity();

    bool empty() const { return low > high; }
    void add(Extremes other) { *this = {std::min(low, other.low), std::max(high, other.high)}; }
    bool operator==(const Extremes&) const = default;
};

/// The extremes of every 16, 256, 4,096... points of a track, so that reducing it costs by the column and keeps every
/// spike. It takes a tenth of the track's memory.
class TrackIndex {
public:
    /// Takes in the points that are new. `track` is a later snapshot of the same track each time.
    void update(const Track& track);

    Extremes overall() const { return m_overall; }

    /// `track` is that of the last update. Its last value holds until `endNs`.
    std::vector<Extremes> reduce(const Track& track, const TimeColumns& columns, TimeNs endNs) const;

private:
    struct Node {
        TimeRange range; ///< Up to the point after its last.
        Extremes values;
    };

    Node node(const Track& track, std::size_t level, std::size_t index) const;

    std::vector<std::vector<Node>> m_levels; ///< Of whole groups only. Level 0, the points, is left empty.
    std::size_t m_points = 0;
    Extremes m_overall;
};

} // namespace wg
