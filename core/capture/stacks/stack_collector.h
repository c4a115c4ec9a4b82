#pragma once

#include "core/base/background_thread.h"
#include "core/capture/context/collect_context.h"
#include "core/capture/context/phase_log.h"

#include <optional>

namespace wg {

class StackTracker;

/// The `stacks` collector: notes the host stack of each traced call and graph node, and samples the calling threads.
class StackCollector {
public:
    /// Make it before the subscription starts.
    explicit StackCollector(CollectContext& context);
    StackCollector(const StackCollector&) = delete;
    StackCollector& operator=(const StackCollector&) = delete;
    ~StackCollector();

    /// While it is off, only the making of a graph's nodes costs anything. Under the capture plan it begins off.
    void setOn(bool on);

    /// For how long it has held up CUDA calls since this was last called.
    DurationNs takeCostNs() { return m_costNs.exchange(0); }

    void stop();

private:
    void call(const CUpti_CallbackData& call);
    void watchGraphs();
    void sample();

    CollectContext& m_context;
    std::unique_ptr<StackTracker> m_tracker;
    CallbackSwitch m_calls{m_context.subscription};
    PhaseLog m_phases{m_context.out, "stacks"};
    std::atomic<DurationNs> m_costNs = 0;
    std::atomic<bool> m_stopped = false;
    std::mutex m_mutex; ///< Guards the thread, which exists only while the collector is on.
    std::optional<BackgroundThread> m_sampleThread;
};

} // namespace wg
