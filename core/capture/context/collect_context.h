#pragma once

#include "core/capture/context/captured_times.h"
#include "core/capture/context/code_index.h"
#include "core/capture/context/heap_filler.h"
#include "core/capture/context/ignored_calls.h"
#include "core/capture/context/kernel_usage.h"
#include "core/capture/context/launch_notes.h"
#include "core/capture/context/recent_ids.h"
#include "core/capture/cupti/counter_claims.h"
#include "core/capture/cupti/cupti_api.h"
#include "core/capture/cupti/cupti_clock.h"
#include "core/capture/cupti/driver_api.h"
#include "core/capture/cupti/gpu_wait.h"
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
    GpuWait gpuWait{driver, subscription};
    HeapFiller heapFiller{subscription, out};
    CodeIndex code;
    LaunchNotes notes;
    LaunchNotes dependencyNotes; ///< Apart, so that a launch's record costs no search while only these are in use.
    RecentIds graphStacks;       ///< These two by CUPTI's id of a graph node.
    RecentIds graphArguments;
    KernelUsage usage{settings.plansHotspots || settings.plansStacks};
    KernelUsage usageForCounters{settings.counters};
    GpuUse gpuUse;

    /// False outside the window that --delay, --duration and --capture-range set.
    std::atomic<bool> capturing = false;
    CapturedTimes captured;

    /// The same without --capture-range, for which CUPTI is switched. What it gives of any other time is dropped.
    CapturedTimes kept;
    IgnoredCalls ignored;

    CuptiClock clock;
    CounterClaims claims;

    std::uint32_t deviceOf(CUcontext context) const
    {
        std::uint32_t ordinal = 0;
        cupti.cuptiGetDeviceId(context, &ordinal);
        return ordinal;
    }

    /// 0 if it is not known.
    std::uint64_t nodeIdOf(CUgraphNode node) const
    {
        std::uint64_t id = 0;
        return node && cupti.cuptiGetGraphNodeId && cupti.cuptiGetGraphNodeId(node, &id) == CUPTI_SUCCESS ? id : 0;
    }

    /// Has a node's clones, among them those of an executable graph, inherit its entry.
    void followNodeClones(RecentIds& ids)
    {
        subscription.onResource(CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED, [this, &ids](const CUpti_ResourceData& resource) {
            const auto& graph = *static_cast<const CUpti_GraphData*>(resource.resourceDescriptor);
            ids.set(nodeIdOf(graph.node), ids.find(nodeIdOf(graph.originalNode)));
        });
    }

    /// The stream of a call that has succeeded in `current`. CUPTI does not check a handle before it follows it.
    std::optional<std::uint32_t> streamIdOf(CUcontext current, CUstream stream, bool nullIsPerThread) const
    {
        const bool perThread = stream == CU_STREAM_PER_THREAD || (!stream && nullIsPerThread);
        const bool isDefault = !stream || stream == CU_STREAM_LEGACY || perThread;
        // A stream of the program's own need not belong to the current context.
        std::uint32_t id = 0;
        const bool isKnown = cupti.cuptiGetStreamIdEx &&
                             cupti.cuptiGetStreamIdEx(isDefault ? current : nullptr, isDefault ? nullptr : stream,
                                                      perThread ? 1 : 0, &id) == CUPTI_SUCCESS;
        return isKnown ? std::optional(id) : std::nullopt;
    }

    std::uint32_t streamArguments(std::uint32_t stream)
    {
        return out.arguments({{out.string(argument::stream)}, {0}, {stream}});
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
