#pragma once

#include "core/base/system/background_thread.h"
#include "core/capture/context/collect_context.h"
#include "core/capture/context/phase_log.h"
#include "core/capture/frameworks/operator_tracker.h"

#include <future>
#include <optional>

namespace wg {

/// The `stacks` and `operators` collectors, which both note a stack for each traced call and graph node. `stacks` gives
/// it native frames, and samples the calling threads. `operators` gives it PyTorch's operators and modules. The
/// `memory` collector gets its stacks here too.
class StackCollector {
public:
    /// Make it before the subscription starts.
    explicit StackCollector(CollectContext& context);
    StackCollector(const StackCollector&) = delete;
    StackCollector& operator=(const StackCollector&) = delete;
    ~StackCollector();

    /// Whether the capture plan wants those of the two that it switches. They begin off. While both are off, only the
    /// making of a graph's nodes costs anything.
    void setPlanned(bool on);

    /// Call it often, from one thread. In a long pause both are off.
    void poll(bool inLongPause);

    /// Called when `memory` is to record every allocation, and when it is not.
    void onMemoryDetailed(std::function<void(bool)> set);
    std::uint32_t captureForAllocation(bool withNativeFrames);

    /// For how long it has held the program up since this was last called.
    DurationNs takeCostNs() { return m_costNs.exchange(0); }

    /// Whether a model has not yet been seen through a whole step.
    bool awaitsRepeat() const
    {
        const OperatorTracker* operators = m_operators;
        return operators && operators->awaitsRepeat();
    }

    void stop();

private:
    using Site = OperatorTracker::Site;

    void update();
    OperatorTracker::Mode modeWithoutOperators(bool memory);
    void hookPyTorch(DurationNs patienceNs);
    std::uint32_t capture(Site site);
    void call(const CUpti_CallbackData& call, Site site);
    void watchGraphs();
    void sample();

    CollectContext& m_context;
    StackTracker m_tracker{m_context.out};
    CallbackSwitch m_calls{m_context.subscription};
    PhaseLog m_stackPhases{m_context.out, "stacks"};
    PhaseLog m_operatorPhases{m_context.out, "operators"};
    std::atomic<DurationNs> m_costNs = 0;
    std::atomic<std::uint64_t> m_allocationStacks = 0;
    std::atomic<bool> m_takesStacks = false;
    std::atomic<int> m_streamCaptures = 0;
    std::atomic<bool> m_stopped = false;
    std::atomic<OperatorTracker*> m_operators = nullptr;

    std::atomic<bool> m_hasPyTorch = false;
    bool m_hasSearched = false;
    std::future<Result<const TorchLibrary*>> m_search;

    std::mutex m_mutex; ///< Guards what follows.
    bool m_isPlanned = false;
    bool m_inLongPause = false;
    TimeNs m_namingUntilNs = 0;
    std::function<void(bool)> m_setMemoryDetailed = [](bool) {};
    std::optional<OperatorTracker> m_operatorTracker;
    std::optional<BackgroundThread> m_sampleThread; ///< Only while `stacks` is on.
};

} // namespace wg
