#include "core/collect/kernel_isolation.h"

#include "core/collect/launch_calls.h"

namespace wg {
namespace {

constexpr DurationNs gatePatienceNs = 5 * second;
constexpr DurationNs patienceAtStopNs = 200 * millisecond;

/// The launch for which this thread has closed the gate.
thread_local std::optional<std::uint32_t> isolatedHere;

} // namespace

KernelIsolation::KernelIsolation(CollectContext& context, PcSampler& sampler, std::function<void()> beforeGraph)
    : m_context(context), m_sampler(sampler), m_beforeGraph(std::move(beforeGraph))
{
    onLaunch(context.subscription, [this](const LaunchCall& launch) { launching(launch.call, false); });
    onOtherWork(context.subscription, [this](const CUpti_CallbackData& call, OtherWork kind) {
        if (kind == OtherWork::Graph)
            return launching(call, true);
        call.callbackSite == CUPTI_API_ENTER ? m_gate.enter() : m_gate.leave();
    });
}

void KernelIsolation::stop()
{
    m_stopped = true;
    if (m_gate.close(patienceAtStopNs))
        m_gate.open();
}

void KernelIsolation::launching(const CUpti_CallbackData& call, bool isGraph)
{
    if (call.callbackSite == CUPTI_API_ENTER) {
        if (isolate(call.context, isGraph))
            isolatedHere = call.correlationId;
        else
            m_gate.enter();
    } else if (isolatedHere == call.correlationId) {
        isolatedHere.reset();
        m_gate.open();
    } else {
        m_gate.leave();
    }
}

/// Returns whether it has closed the gate.
bool KernelIsolation::isolate(CUcontext context, bool isGraph)
{
    const bool wanted = m_context.capturing;
    if (m_stopped || !context || (!wanted && !m_sampler.isPacing(context)) || !m_gate.close(gatePatienceNs))
        return false;
    try {
        // Synchronising would spoil a stream capture on any thread. None can begin while the gate is closed.
        if (m_context.rightOfWay.isCapturingStream() || m_context.driver.ctxSynchronize() != CUDA_SUCCESS ||
            !m_gate.seal())
            return true;
        if (isGraph)
            m_beforeGraph();
        m_sampler.pace(context, wanted);
    } catch (...) {
        return true; // Out of memory. The gate must open all the same.
    }
    return true;
}

} // namespace wg
