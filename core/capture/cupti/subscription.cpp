#include "core/capture/cupti/subscription.h"

#include "core/base/caught_exceptions.h"

#include <atomic>
#include <cerrno>
#include <pthread.h>
#include <thread>

namespace wg {
namespace {

std::atomic<unsigned> forks = 0;
thread_local std::uint32_t correlationOfCallback = 0;

} // namespace

Subscription::Subscription(const Cupti& cupti) : m_cupti(cupti), m_forks(forks)
{
    [[maybe_unused]] static const int registered = pthread_atfork(nullptr, nullptr, [] { ++forks; });
}

void Subscription::stop()
{
    if (CUpti_SubscriberHandle subscriber = m_subscriber.exchange(nullptr))
        m_cupti.cuptiUnsubscribe(subscriber);
}

void Subscription::finalize()
{
    m_subscriber = nullptr;
    while (m_telling.exchange(true))
        std::this_thread::yield();
    for (std::deque<Slot>& slots : m_slots) {
        for (Slot& slot : slots)
            slot.enabled = false;
    }
    m_telling = false;
    m_cupti.cuptiFinalize();
    m_correlationBase = correlationOfCallback;
}

void Subscription::announce(CUcontext context, CUpti_CallbackIdResource what)
{
    const CUpti_ResourceData resource{.context = context, .resourceDescriptor = this};
    dispatch(this, CUPTI_CB_DOMAIN_RESOURCE, what, &resource);
}

std::vector<ApiFunction> Subscription::functions(CUpti_CallbackDomain domain) const
{
    // Asking the library, not our headers, also finds the functions of a CUDA newer than this build.
    constexpr CUpti_CallbackId idLimit = 1536;
    std::vector<ApiFunction> found;
    for (CUpti_CallbackId id = 1; id < idLimit; ++id) {
        const char* name = nullptr;
        if (m_cupti.cuptiGetCallbackName(domain, id, &name) == CUPTI_SUCCESS && name)
            found.push_back({id, plainCallName(name), std::string_view(name).ends_with("_ptsz"), domain});
    }
    return found;
}

void Subscription::on(CUpti_CallbackDomain domain, CUpti_CallbackId id, Handler handler, bool dormant)
{
    std::deque<Slot>& slots = m_slots.at(domain);
    while (slots.size() <= id)
        slots.emplace_back();
    slots[id].handlers.push_back({.handler = std::move(handler)});
    slots[id].users += dormant ? 0 : 1;
}

void Subscription::onResource(CUpti_CallbackIdResource id, std::function<void(const CUpti_ResourceData&)> handler)
{
    on(CUPTI_CB_DOMAIN_RESOURCE, id, [handler = std::move(handler)](CUpti_CallbackId, const void* data) {
        handler(*static_cast<const CUpti_ResourceData*>(data));
    });
}

void Subscription::onDriverCall(std::string_view prefix, const std::function<void(const CUpti_CallbackData&)>& handler)
{
    for (const ApiFunction& function : functions(CUPTI_CB_DOMAIN_DRIVER_API)) {
        if (function.name.starts_with(prefix))
            on(CUPTI_CB_DOMAIN_DRIVER_API, function.id, [handler](CUpti_CallbackId, const void* data) {
                handler(*static_cast<const CUpti_CallbackData*>(data));
            });
    }
}

std::vector<ApiFunction> Subscription::driverFunctions(bool (*isWanted)(CallKind)) const
{
    std::vector<ApiFunction> found = functions(CUPTI_CB_DOMAIN_DRIVER_API);
    std::erase_if(found, [&](const ApiFunction& function) { return !isWanted(callKind(function.name)); });
    return found;
}

Status Subscription::start()
{
    CUpti_SubscriberHandle subscriber = nullptr;
    WG_TRY(m_cupti.check(m_cupti.cuptiSubscribe(&subscriber, dispatch, this), "subscribing to CUPTI"));
    m_subscriber = subscriber;
    tellCupti();
    return {};
}

/// CUPTI forbids enabling callbacks from two threads at once. A caller may hold CUPTI's locks, so it does not wait for
/// its turn: the thread that is at it makes the other's changes too.
void Subscription::tellCupti()
{
    m_changed = true;
    while (m_subscriber && m_changed && !m_telling.exchange(true)) {
        m_changed = false;
        CUpti_SubscriberHandle subscriber = m_subscriber; // finalize() may have come in between.
        for (std::size_t domain = 0; subscriber && domain < m_slots.size(); ++domain) {
            for (CUpti_CallbackId id = 0; Slot& slot : m_slots[domain]) {
                // Any thread may be inside the call. A driver's callback would then leave that thread one correlation
                // id for good. A runtime's would stay registered, and write to freed memory after cuptiFinalize (13.0).
                const bool staysOn =
                    slot.enabled && (domain == CUPTI_CB_DOMAIN_DRIVER_API || domain == CUPTI_CB_DOMAIN_RUNTIME_API);
                // An older CUPTI refuses the callbacks that it lacks, which is harmless.
                if (const bool on = slot.users > 0 || staysOn; std::exchange(slot.enabled, on) != on)
                    m_cupti.cuptiEnableCallback(on ? 1 : 0, subscriber, static_cast<CUpti_CallbackDomain>(domain), id);
                ++id;
            }
        }
        m_telling = false;
    }
}

void Subscription::dispatch(void* self, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data)
{
    const auto& subscription = *static_cast<const Subscription*>(self);
    const auto& slots = subscription.m_slots;
    if (subscription.m_forks != forks || static_cast<std::size_t>(domain) >= slots.size() || id >= slots[domain].size())
        return;
    CUpti_CallbackData call{};
    if (domain == CUPTI_CB_DOMAIN_DRIVER_API || domain == CUPTI_CB_DOMAIN_RUNTIME_API) {
        call = *static_cast<const CUpti_CallbackData*>(data);
        correlationOfCallback = call.correlationId = subscription.correlationOf(call.correlationId);
        data = &call;
    }
    const int programErrno = errno;
    for (const auto& [isOn, handler] : slots[domain][id].handlers) {
        if (isOn && !*isOn)
            continue;
        try {
            handler(id, data);
        } catch (...) {
            noteCaughtException("a CUPTI callback");
        }
    }
    errno = programErrno;
}

void CallbackSwitch::add(const std::vector<ApiFunction>& functions)
{
    m_functions.insert(m_functions.end(), functions.begin(), functions.end());
}

void CallbackSwitch::own(const std::vector<ApiFunction>& functions)
{
    add(functions);
    for (const ApiFunction& function : functions)
        m_subscription.m_slots.at(function.domain).at(function.id).handlers.back().isOn = &m_on;
}

bool CallbackSwitch::set(bool on)
{
    if (m_on == on || m_on.exchange(on) == on)
        return false;
    for (const ApiFunction& function : m_functions)
        m_subscription.m_slots.at(function.domain).at(function.id).users += on ? 1 : -1;
    m_subscription.tellCupti();
    return true;
}

} // namespace wg
