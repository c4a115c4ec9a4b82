#pragma once

#include "core/collect/pc_sampler.h"
#include "core/collect/work_gate.h"

namespace wg {

/// The `isolated` collector: holds each launch until the GPU is idle, so that a kernel runs alone, as it does under
/// Nsight Compute. That also bounds the samples that wait to be decoded, so a short period loses none.
class KernelIsolation {
public:
    /// `beforeGraph` is called before each launch of a graph, with the GPU idle and other threads kept out.
    KernelIsolation(CollectContext& context, PcSampler& sampler, std::function<void()> beforeGraph);

    /// Waits for a launch that is held. Later ones pass.
    void stop();

private:
    void launching(const CUpti_CallbackData& call, bool isGraph);
    bool isolate(CUcontext context, bool isGraph);

    CollectContext& m_context;
    PcSampler& m_sampler;
    const std::function<void()> m_beforeGraph;
    WorkGate m_gate;
    std::atomic<bool> m_stopped = false;
};

} // namespace wg
