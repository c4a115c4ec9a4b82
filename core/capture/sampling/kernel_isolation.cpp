#include "core/capture/sampling/kernel_isolation.h"

#include "core/base/caught_exceptions.h"

namespace wg {
namespace {

constexpr DurationNs gatePatienceNs = 5 * second;
constexpr DurationNs patienceAtStopNs = 200 * millisecond;

/// The call for which this thread has closed the gate.
thread_local std::optional<std::uint32_t> isolatedHere;

} // namespace

KernelIsolation::KernelIsolation(CollectContext& context, PcSampler& sampler,
                                 std::function<void(CUcontext)> beforeGraph)
    : m_context(context), m_sampler(sampler), m_beforeGraph(std::move(beforeGraph))
{
    onLaunch(context.subscription, [this](const LaunchCall& launch) {
        if (isChosen(launch.call.context))
            launching(launch.call, false);
    });
    onOtherWork(context.subscription, [this](const CUpti_CallbackData& call, OtherWork kind) { working(call, kind); });
}

void KernelIsolation::betweenLaunches(const std::function<void()>& change)
{
    const std::unique_ptr<WorkGate, void (*)(WorkGate*)> reopen(m_gate.close(gatePatienceNs) ? &m_gate : nullptr,
                                                                [](WorkGate* gate) { gate->open(); });
    change();
}

void KernelIsolation::stop()
{
    m_stopped = true;
    m_gate.retire(patienceAtStopNs);
}

bool KernelIsolation::isChosen(CUcontext context) const
{
    return m_context.settings.device < 0 || (context && m_context.isChosen(m_context.deviceOf(context)));
}

void KernelIsolation::working(const CUpti_CallbackData& call, OtherWork kind)
{
    const bool chosen = isChosen(call.context);
    if (chosen && kind != OtherWork::Memory)
        launching(call, true);
    else if (chosen || kind == OtherWork::Capture)
        call.callbackSite == CUPTI_API_ENTER ? m_gate.enter() : m_gate.leave();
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
    if (m_stopped || !context || (!wanted && !m_sampler.isPacing(context)))
        return false;
    if (!m_gate.close(gatePatienceNs)) {
        reportShared();
        return false;
    }
    try {
        // Synchronising would spoil a stream capture on any thread. None can begin while the gate is closed.
        if (m_stopped || m_context.launchGate.isCapturingStream())
            return true;
        if (!m_context.gpuWait.untilIdle(gatePatienceNs) || !m_gate.seal()) {
            reportShared();
            return true;
        }
        if (m_context.driver.ctxSynchronize() != CUDA_SUCCESS)
            return true;
        if (isGraph)
            m_beforeGraph(context);
        m_sampler.pace(context, wanted);
    } catch (...) {
        noteCaughtException("an isolated launch"); // The gate must open all the same.
    }
    return true;
}

void KernelIsolation::reportShared()
{
    if (!m_stopped)
        m_context.out.notice(
            "launch-not-isolated",
            "Some launches were not isolated and may lack samples, because another thread or earlier work kept them "
            "waiting for seconds. With several GPUs in a process, choose one with --device.");
}

} // namespace wg
