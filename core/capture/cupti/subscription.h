#pragma once

#include "core/capture/cupti/cupti_api.h"
#include "core/format/call_kinds.h"

#include <array>
#include <atomic>
#include <deque>
#include <functional>
#include <string_view>
#include <vector>

namespace wg {

/// A function of the CUDA runtime or driver, as CUPTI numbers it.
struct ApiFunction {
    CUpti_CallbackId id;
    std::string_view name;        ///< Without its version suffix.
    bool perThreadStream = false; ///< The null stream means the calling thread's own default stream.
    CUpti_CallbackDomain domain = CUPTI_CB_DOMAIN_DRIVER_API;
};

/// Whether this is the exit of a driver call that succeeded.
inline bool hasSucceeded(const CUpti_CallbackData& call)
{
    return call.callbackSite == CUPTI_API_EXIT &&
           *static_cast<const CUresult*>(call.functionReturnValue) == CUDA_SUCCESS;
}

/// CUPTI allows one subscriber in a process; this shares it among the collectors. Handlers are added before start()
/// and never change afterwards, so a callback takes no lock. No exception leaves a callback.
class Subscription {
public:
    using Handler = std::function<void(CUpti_CallbackId, const void* data)>;

    explicit Subscription(const Cupti& cupti);
    Subscription(const Subscription&) = delete;
    Subscription& operator=(const Subscription&) = delete;
    ~Subscription() { stop(); }

    /// Every function of the runtime or driver domain that the loaded CUPTI knows.
    std::vector<ApiFunction> functions(CUpti_CallbackDomain domain) const;
    std::vector<ApiFunction> driverFunctions(bool (*isWanted)(CallKind)) const;

    /// A dormant handler costs nothing until a CallbackSwitch turns it on, or until another handler asks for the same
    /// callback.
    void on(CUpti_CallbackDomain domain, CUpti_CallbackId id, Handler handler, bool dormant = false);
    void onResource(CUpti_CallbackIdResource id, std::function<void(const CUpti_ResourceData&)> handler);

    /// On entry to and exit from each driver function whose name starts with `prefix`.
    void onDriverCall(std::string_view prefix, const std::function<void(const CUpti_CallbackData&)>& handler);

    Status start();
    void stop();

    /// Ends CUPTI's work in the process. Call it last in the exit callback of a call; start() may follow later.
    void finalize();

    /// CUPTI counts calls anew after finalize(). This continues the count, as callbacks' correlation ids already do.
    std::uint32_t correlationOf(std::uint32_t cuptiId) const { return cuptiId != 0 ? cuptiId + m_correlationBase : 0; }

    bool isStarted() const { return m_subscriber != nullptr; }

    /// Calls the handlers as if CUPTI had just reported this context, for a change that was made before start().
    void announce(CUcontext context, CUpti_CallbackIdResource what = CUPTI_CBID_RESOURCE_CONTEXT_CREATED);
    bool isAnnounced(const CUpti_ResourceData& resource) const { return resource.resourceDescriptor == this; }

private:
    friend class CallbackSwitch;

    struct Entry {
        const std::atomic<bool>* isOn = nullptr; ///< Of the switch that owns it, if one does.
        Handler handler;
    };

    struct Slot {
        std::vector<Entry> handlers;
        std::atomic<int> users = 0; ///< The handlers that are not dormant, and the switches that are on.
        bool enabled = false;       ///< In CUPTI.
    };

    void tellCupti();
    static void dispatch(void* self, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data);

    const Cupti& m_cupti;
    const unsigned m_forks; ///< A forked child has our locks as they were, and none of the threads that held them.
    std::atomic<CUpti_SubscriberHandle> m_subscriber = nullptr;
    std::atomic<std::uint32_t> m_correlationBase = 0;
    std::atomic<bool> m_changed = false;
    std::atomic<bool> m_telling = false; ///< Its holder alone calls cuptiEnableCallback.
    std::array<std::deque<Slot>, CUPTI_CB_DOMAIN_SIZE> m_slots;
};

/// Turns dormant handlers on and off. CUPTI's callback for an API call stays on until finalize(), so a handler that no
/// switch owns can be called while its switch is off. Any thread may use it, and it takes no lock.
class CallbackSwitch {
public:
    explicit CallbackSwitch(Subscription& subscription) : m_subscription(subscription) {}

    /// Before the subscription starts. Each function must have a handler.
    void add(const std::vector<ApiFunction>& functions);

    /// The same, and the handler that each function got last is called only while this switch is on. That spares
    /// every launch a chain of calls that end in doing nothing.
    void own(const std::vector<ApiFunction>& functions);

    /// Returns whether that changed it.
    bool set(bool on);
    bool isOn() const { return m_on; }

private:
    Subscription& m_subscription;
    std::vector<ApiFunction> m_functions;
    std::atomic<bool> m_on = false;
};

} // namespace wg
