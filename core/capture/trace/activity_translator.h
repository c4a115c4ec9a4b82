#pragma once

#include "core/capture/context/collect_context.h"
#include "core/capture/trace/call_timer.h"
#include "core/capture/trace/duration_check.h"
#include "core/format/call_kinds.h"

#include <unordered_map>

namespace wg {

/// CUPTI 13.2 reports green contexts by this kind. It is spelled out so that older headers do.
constexpr auto greenContextKind = 59U;

/// Whether the trace has the calls of this kind.
bool isTraced(CallKind kind, const CaptureSettings& settings);

/// Our records for a stretch of CUPTI's.
struct ActivityBatch {
    std::vector<KernelRecord> kernels;
    std::vector<TransferRecord> transfers;
    std::vector<CallRecord> calls;
    std::vector<RangeRecord> ranges;
    std::uint64_t untimed = 0;
    std::vector<LossRecord> impossible;
    const char* fault = nullptr; ///< What a kernel did, if a call has reported a fault of the GPU.
};

/// Turns CUPTI's activity records into ours. It reads each through its CUDA 12.0 layout, which later versions only
/// extend. One thread at a time.
class ActivityTranslator {
public:
    explicit ActivityTranslator(CollectContext& context);

    void translate(const CUpti_Activity& activity);
    void addCall(const TimedCall& call);

    /// `knowsAllContexts` is false in a process that had started CUDA before we came.
    ActivityBatch takeBatch(bool knowsAllContexts);

    /// The launches so far, if there were some that must have run, and not one kernel's record has come.
    std::optional<LossRecord> undelivered() const;

    /// The launches of which counters were taken. Replayed ones have no times: the replay knows those.
    std::vector<KernelRecord> takeCounted() { return std::exchange(m_counted, {}); }

private:
    struct CallName {
        std::string_view text; ///< Empty for a call that is not traced.
        std::uint32_t id = 0;
        bool hasDependency = false;
        CallKind kind{};
        DurationCheck::Wait wait{};
    };

    template <class Activity>
    bool isKept(const Activity& activity) const;

    /// For work that no call launched.
    template <class Activity>
    bool isCaptured(const Activity& activity) const;

    /// Counts work that has no times as lost.
    template <class Activity>
    bool admitWork(const Activity& activity);

    void addKernel(const CUpti_ActivityKernel9& kernel);
    bool isProfilersOwn(const CUpti_ActivityKernel9& kernel) const;
    void addGraph(const auto& graph, const std::string& name, std::uint32_t correlation);
    void addMigration(const CUpti_ActivityUnifiedMemoryCounter2& counter);
    void addCall(const CUpti_ActivityAPI& call, CUpti_CallbackDomain domain);
    void addSetup(const CUpti_ActivityOverhead& overhead);
    template <class Activity>
    void addTransfer(const Activity& activity, TransferKind kind, MemoryKind from, MemoryKind to);
    ShapeRecord shapeOf(const CUpti_ActivityKernel9& kernel, const LaunchNote& note);
    std::uint32_t idOf(const ShapeRecord& shape);
    TimeNs timeOf(std::uint64_t timestamp) const { return m_context.clock.timeOf(timestamp); }
    std::uint32_t correlationOf(const auto& activity) const
    {
        return m_context.subscription.correlationOf(activity.correlationId);
    }
    DurationNs durationOf(const auto& activity) const { return m_context.clock.lengthOf(activity.start, activity.end); }

    struct KernelName {
        std::string text;
        std::uint32_t id = 0;
        CodeIndex::Code code;
    };

    CollectContext& m_context;
    DurationCheck m_durations;
    std::map<std::uint32_t, std::uint32_t> m_smLimits; ///< By context; 0 unless it is a green one.
    LossRecord m_launches{.cause = LossCause::NotDelivered};
    bool m_hasLaunchedGraph = false;
    bool m_hasMetKernel = false;
    std::vector<TransferRecord> m_migrations;
    std::vector<CallName> m_runtimeCalls;
    std::vector<CallName> m_driverCalls;
    std::unordered_map<const char*, KernelName> m_kernelNames;
    std::map<ShapeRecord, std::uint32_t> m_shapes;
    ActivityBatch m_batch;
    std::vector<KernelRecord> m_counted;
    std::unordered_map<std::uint32_t, DurationNs> m_lastDurationsNs; ///< By shape, in a run with counters.
};

} // namespace wg
