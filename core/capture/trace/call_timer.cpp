#include "core/capture/trace/call_timer.h"

#include "core/base/system/process.h"

namespace wg {
namespace {

/// A thread's outermost call. One from an earlier period never got its exit callback.
struct OpenCall {
    std::uint64_t period = 0;
    TimedCall call;
    int repeats = 0; ///< Of its correlation id.
};

thread_local OpenCall openCall;
std::atomic<std::uint64_t> periods = 0;

/// A runtime call that we do not time can make several driver calls under its one id, but not this many.
constexpr int mostRepeats = 100;

} // namespace

CallTimer::CallTimer(Subscription& subscription, const std::function<bool(CallKind)>& isWanted) : m_calls(subscription)
{
    for (const auto domain : {CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_CB_DOMAIN_DRIVER_API}) {
        for (const ApiFunction& function : subscription.functions(domain)) {
            if (!isWanted(callKind(function.name)))
                continue;
            const auto handler = [this, function](CUpti_CallbackId, const void* data) {
                handle(function, *static_cast<const CUpti_CallbackData*>(data));
            };
            subscription.on(domain, function.id, handler, true);
            m_calls.add({function});
        }
    }
}

void CallTimer::setOn(bool on)
{
    if (!on)
        m_period = 0;
    // The period begins last, so that a call which is timed is sure to get its exit callback.
    if (m_calls.set(on) && on)
        m_period = ++periods;
}

void CallTimer::handle(const ApiFunction& function, const CUpti_CallbackData& call)
{
    const std::uint64_t period = m_period.load(std::memory_order_relaxed);
    if (period == 0)
        return;
    OpenCall& open = openCall;
    const bool isInCall = open.period == period;
    if (call.callbackSite == CUPTI_API_ENTER) {
        if (isInCall)
            return;
        const std::uint32_t thread = open.call.thread != 0 ? open.call.thread : currentThreadId();
        const int repeats = call.correlationId == open.call.correlation ? std::min(open.repeats + 1, mostRepeats) : 0;
        if (repeats == mostRepeats)
            m_hasMetRepeatedId = true;
        open = {period, {{wallClockNs(), 0}, function.domain, function.id, call.correlationId, thread}, repeats};
    } else if (isInCall && open.call.domain == function.domain && open.call.function == function.id) {
        open.period = 0;
        open.call.time.end = wallClockNs();
        open.call.result = call.functionReturnValue ? *static_cast<const std::uint32_t*>(call.functionReturnValue) : 0;
        const std::scoped_lock lock(m_mutex);
        m_ended.push_back(open.call);
    }
}

std::vector<TimedCall> CallTimer::take()
{
    std::vector<TimedCall> ended;
    const std::scoped_lock lock(m_mutex);
    ended.reserve(m_ended.size()); // The program's threads then seldom allocate.
    std::swap(ended, m_ended);
    return ended;
}

} // namespace wg
