#pragma once

#include "core/analysis/time/gap_causes.h"
#include "core/model/model.h"

namespace wg {

/// A GPU's idle time between its first and last work, by cause.
struct IdleBreakdown {
    struct Place {
        StringId range; ///< May be none.
        StackId stack;
        double idleNs = 0;
        double gaps = 0;
        TimeRange longest;
        std::map<StackId, DurationNs> idleNsByStack; ///< `stack` is the typical one of these.
    };

    std::array<double, gapCauseCount> idleNs{};
    double shortGaps = 0; ///< Gaps too short to explain one by one, and their part of the Launching time.
    double shortGapNs = 0;
    double startUpNs = 0;      ///< Gaps outside the steady steps. They are in none of the causes.
    std::vector<Place> places; ///< Of the HostCode time, largest first.
    bool estimated = false;    ///< The run is large, and the figures are scaled up from a part of it.

    double of(GapCause cause) const { return idleNs.at(static_cast<std::size_t>(cause)); }
};

/// Its cost has a limit, whatever the size of the run.
IdleBreakdown idleBreakdown(const Model& model, DeviceId device);

} // namespace wg
