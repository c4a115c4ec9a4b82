#pragma once

#include "core/capture/context/captured_times.h"
#include "core/capture/context/graph_node_stacks.h"
#include "core/capture/context/launch_notes.h"
#include "core/capture/cupti/counter_claims.h"
#include "core/capture/cupti/cupti_api.h"
#include "core/capture/cupti/cupti_clock.h"
#include "core/capture/cupti/driver_api.h"
#include "core/capture/cupti/launch_gate.h"
#include "core/capture/cupti/subscription.h"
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
    LaunchGate launchGate{subscription};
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
