#pragma once

#include "core/capture/context/collect_context.h"
#include "core/capture/trace/module_watcher.h"
#include "core/format/call_kinds.h"

#include <unordered_map>

namespace wg {

/// Whether the trace has the calls of this kind.
bool isTraced(CallKind kind, const CaptureSettings& settings);

/// Our records for a stretch of CUPTI's.
struct ActivityBatch {
    std::vector<KernelRecord> kernels;
    std::vector<TransferRecord> transfers;
    std::vector<CallRecord> calls;
    std::vector<RangeRecord> ranges;
    std::vector<AllocationRecord> allocations;
    std::uint64_t untimed = 0;
    const char* fault = nullptr; ///< What a kernel did, if a call has reported a fault of the GPU.
};

/// Turns CUPTI's activity records into ours. It reads each through its CUDA 12.0 layout, which later versions only
/// extend. One thread at a time.
class ActivityTranslator {
public:
    ActivityTranslator(CollectContext& context, const ModuleWatcher& modules);

    void translate(const CUpti_Activity& activity);

    ActivityBatch takeBatch() { return std::exchange(m_batch, {}); }

    /// Replayed launches, without times: the replay knows those.
    std::vector<KernelRecord> takeReplayed() { return std::exchange(m_replayed, {}); }

private:
    struct CallName {
        std::string_view text; ///< Empty for a call that is not traced.
        std::uint32_t id = 0;
        bool hasDependency = false;
    };

    template <class Activity>
    bool isKept(const Activity& activity) const;

    /// Counts work that has no times as lost.
    template <class Activity>
    bool admitWork(const Activity& activity);

    void addKernel(const CUpti_ActivityKernel9& kernel);
    void addCall(const CUpti_ActivityAPI& call, std::vector<CallName>& names);
    void addAllocation(const CUpti_ActivityMemory3& memory);
    void addSetup(const CUpti_ActivityOverhead& overhead);
    template <class Activity>
    void addTransfer(const Activity& activity, TransferKind kind, MemoryKind from, MemoryKind to);
    std::uint32_t shapeOf(const CUpti_ActivityKernel9& kernel, std::uint64_t notedCubin);
    TimeNs timeOf(std::uint64_t timestamp) const { return m_context.clock.timeOf(timestamp); }
    DurationNs durationOf(const auto& activity) const { return m_context.clock.lengthOf(activity.start, activity.end); }

    struct KernelName {
        std::string text;
        std::uint32_t id = 0;
        std::uint64_t cubin = 0;
    };

    CollectContext& m_context;
    const ModuleWatcher& m_modules;
    std::vector<CallName> m_runtimeCalls;
    std::vector<CallName> m_driverCalls;
    std::unordered_map<const char*, KernelName> m_kernelNames;
    std::map<ShapeRecord, std::uint32_t> m_shapes;
    ActivityBatch m_batch;
    std::vector<KernelRecord> m_replayed;
};

} // namespace wg
