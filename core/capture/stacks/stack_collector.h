#pragma once

#include "core/base/background_thread.h"
#include "core/capture/context/collect_context.h"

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

    void stop();

private:
    void call(const CUpti_CallbackData& call);
    void watchGraphs();

    CollectContext& m_context;
    std::unique_ptr<StackTracker> m_tracker;
    std::atomic<bool> m_stopped = false;
    std::optional<BackgroundThread> m_sampleThread;
};

} // namespace wg
