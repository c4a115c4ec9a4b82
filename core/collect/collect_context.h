#pragma once

#include "core/collect/captured_times.h"
#include "core/collect/counter_claims.h"
#include "core/collect/cupti_api.h"
#include "core/collect/cupti_clock.h"
#include "core/collect/driver_api.h"
#include "core/collect/graph_node_stacks.h"
#include "core/collect/launch_notes.h"
#include "core/collect/right_of_way.h"
#include "core/collect/subscription.h"
#include "core/format/capture_settings.h"
#include "core/format/source_writer.h"

namespace wg {

/// What the collectors of one process share.
struct CollectContext {
    const CaptureSettings settings;
    const Cupti cupti;
    const Driver driver;
    SourceWriter& out;
    Subscription subscription{cupti};
    RightOfWay rightOfWay{subscription};
    LaunchNotes notes;
    GraphNodeStacks graphStacks;

    /// False outside the window that --delay, --duration and --capture-range set.
    std::atomic<bool> capturing = false;
    CapturedTimes captured;

    /// The same without --capture-range, for which CUPTI is switched. What it gives of any other time is dropped.
    CapturedTimes kept;

    CuptiClock clock;
    CounterClaims claims;

    std::uint32_t deviceOf(CUcontext context) const
    {
        std::uint32_t ordinal = 0;
        cupti.cuptiGetDeviceId(context, &ordinal);
        return ordinal;
    }

    void writePause(TimeRange range, const std::string& name, std::uint32_t thread = 0)
    {
        out.writeOne(RangeRecord{.startNs = range.begin,
                                 .durationNs = range.length(),
                                 .name = out.string(name),
                                 .thread = thread,
                                 .kind = RangeKind::Pause});
    }

    /// Whether samples and counters are wanted from this GPU.
    bool isChosen(std::uint32_t device) const
    {
        return settings.device < 0 || static_cast<std::uint32_t>(settings.device) == device;
    }

    /// Whether they can be had.
    Status claim(std::uint32_t device)
    {
        if (claims.claim(driver.describeDevice(device).uuid))
            return {};
        return Error{"another profiled process shares the GPU, whose counters serve one at a time"};
    }
};

} // namespace wg
