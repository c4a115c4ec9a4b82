#pragma once

#include "core/capture/cupti/launch_calls.h"
#include "core/capture/cupti/work_gate.h"
#include "core/capture/sampling/pc_sampler.h"

namespace wg {

/// The `isolated` collector: holds each launch until the GPU is idle, so that a kernel runs alone, as it does under
/// Nsight Compute. That also bounds the samples that wait to be decoded, so a short period loses none.
class KernelIsolation {
public:
    /// `beforeGraph` is called before a graph is captured or launched, with that context idle and other threads kept
    /// out.
    KernelIsolation(CollectContext& context, PcSampler& sampler, std::function<void(CUcontext)> beforeGraph);

    /// Runs `change` when no other thread is in a launch, or has given up waiting for that.
    void betweenLaunches(const std::function<void()>& change);

    /// Waits a moment for a launch that is held. All others pass from now on.
    void stop();

private:
    void working(const CUpti_CallbackData& call, OtherWork kind);
    void launching(const CUpti_CallbackData& call, bool isGraph);
    bool isolate(CUcontext context, bool isGraph);
    bool isChosen(CUcontext context) const;
    void reportShared();

    CollectContext& m_context;
    PcSampler& m_sampler;
    const std::function<void(CUcontext)> m_beforeGraph;
    WorkGate m_gate;
    std::atomic<bool> m_stopped = false;
};

} // namespace wg
