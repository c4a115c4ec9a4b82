#pragma once

#include "core/base/time.h"
#include "core/capture/cupti/subscription.h"

#include <mutex>

namespace wg {

/// A call of the program to the CUDA runtime or driver.
struct TimedCall {
    TimeRange time;
    CUpti_CallbackDomain domain{};
    CUpti_CallbackId function = 0;
    std::uint32_t correlation = 0;
    std::uint32_t thread = 0;
    std::uint32_t result = 0;
};

/// Times chosen CUDA calls in callbacks, which cost the other calls nothing and can be switched at any time. CUPTI's
/// own records of calls, once turned on in a running program, slow every call for the rest of its life, and PyTorch
/// makes 35 for each launch. The driver calls inside a runtime call are not listed.
class CallTimer {
public:
    /// Make it before the subscription starts, and after the handlers whose notes a call's record needs.
    CallTimer(Subscription& subscription, const std::function<bool(CallKind)>& isWanted);

    void setOn(bool on);

    /// The calls that have ended since the last time.
    std::vector<TimedCall> take();

    /// Whether CUPTI has stopped counting a thread's calls.
    bool hasMetRepeatedId() const { return m_hasMetRepeatedId; }

private:
    void handle(const ApiFunction& function, const CUpti_CallbackData& call);

    CallbackSwitch m_calls;
    std::atomic<std::uint64_t> m_period = 0; ///< Differs for each time that any timer is on; 0 while this one is off.
    std::atomic<bool> m_hasMetRepeatedId = false;
    std::mutex m_mutex;
    std::vector<TimedCall> m_ended;
};

} // namespace wg
