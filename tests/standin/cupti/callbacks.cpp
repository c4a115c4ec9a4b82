#include "tests/standin/cupti/cupti.h"

#include "tests/standin/cupti/activity_buffers.h"
#include "tests/standin/standin.h"

#include <cupti_driver_cbid.h>
#include <cupti_pcsampling.h>
#include <cupti_runtime_cbid.h>
#include <cupti_version.h>

#include <algorithm>
#include <atomic>
#include <map>
#include <mutex>
#include <thread>
#include <utility>

using namespace standin;

struct CUpti_Subscriber_st {
    std::atomic<CUpti_CallbackFunc> function = nullptr;
    void* argument = nullptr;
    std::array<std::array<std::atomic<bool>, 2048>, CUPTI_CB_DOMAIN_SIZE> enabled{};
};

namespace {

CUpti_Subscriber_st subscriber;

/// A call that a callback makes fires no callback and is not traced.
thread_local bool inCallback = false;
thread_local bool inExitCallback = false;

std::atomic<std::uint64_t> busyUntilNs = 0;
std::atomic<bool> hasRunGraph = false;
std::atomic<bool> isFinalizing = false;

struct Callers {
    std::mutex mutex;
    std::map<std::thread::id, std::uint64_t> lastCallNs;
};

std::uint64_t otherThreadCalledNs(std::thread::id self)
{
    auto& callers = everlasting<Callers>();
    const std::scoped_lock lock(callers.mutex);
    std::uint64_t latestNs = 0;
    for (const auto& [thread, timeNs] : callers.lastCallNs)
        latestNs = thread != self ? std::max(latestNs, timeNs) : latestNs;
    return latestNs;
}

void checkExit(CUpti_CallbackDomain domain, const CUpti_CallbackData& call, bool enabled)
{
    thread_local std::array<const CUpti_CallbackData*, CUPTI_CB_DOMAIN_SIZE> entered{};
    if (call.callbackSite == CUPTI_API_ENTER)
        entered.at(domain) = enabled ? &call : nullptr;
    else if (std::exchange(entered.at(domain), nullptr) == &call && !enabled)
        misuse(std::string("the callback of ") + call.functionName + " was turned off inside the call");
}

class Hooks final : public Tool {
public:
    void callback(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) override
    {
        const CUpti_CallbackFunc function = subscriber.function;
        if (!function || inCallback)
            return;
        const bool enabled = subscriber.enabled.at(domain).at(id);
        if (domain == CUPTI_CB_DOMAIN_DRIVER_API || domain == CUPTI_CB_DOMAIN_RUNTIME_API)
            checkExit(domain, *static_cast<const CUpti_CallbackData*>(data), enabled);
        if (!enabled)
            return;
        inCallback = true;
        inExitCallback = domain == CUPTI_CB_DOMAIN_DRIVER_API &&
                         static_cast<const CUpti_CallbackData*>(data)->callbackSite == CUPTI_API_EXIT;
        function(subscriber.argument, domain, id, data);
        if (isFinalizing && inExitCallback) {
            std::this_thread::sleep_for(std::chrono::milliseconds(150));
            isFinalizing = false;
        }
        inCallback = inExitCallback = false;
    }

    void callEnded(CUpti_CallbackDomain domain, CUpti_ActivityAPI call) override
    {
        if (!inCallback)
            traceCall(domain, call);
        auto& callers = everlasting<Callers>();
        const std::scoped_lock lock(callers.mutex);
        callers.lastCallNs[std::this_thread::get_id()] = call.end;
    }

    void submitted(const Work& work) override
    {
        if (work.graph != 0)
            hasRunGraph = true;
        busyUntilNs = std::max<std::uint64_t>(busyUntilNs, work.endNs());
        if (!work.function)
            return traceWork(work, false);
        if (isPcSampling() && isPmSampling())
            return; // Together they lose every kernel and every PC sample, with no error.
        if (takePass(work)) {
            static CUfunc_st own{"WaitNs"};
            Work wait = work;
            wait.function = &own;
            traceWork(wait, false);
        } else if (countInstructions(work)) {
            Work patched = work;
            patched.startNs -= 1000;
            patched.durationNs += 1000;
            return traceWork(patched, false);
        }
        const bool replayed = replayKernel(work);
        if (!replayed && !hasFault("no-samples") && (work.graph == 0 || !hasFault("conditional-graphs")))
            sampleKernel(work);
        sampleThroughput(work);
        traceWork(work, replayed);
        if (work.function->name == "fatal_to_cupti") {
            CUpti_StateData state{};
            state.notification.result = CUPTI_ERROR_OUT_OF_MEMORY;
            callback(CUPTI_CB_DOMAIN_STATE, CUPTI_CBID_STATE_FATAL_ERROR, &state);
        }
    }
};

} // namespace

/// How a CUPTI 12 file tells its version.
extern "C" const char* const standinCompiler = "Build cuda_12.9.";

void standin::start()
{
    attach(everlasting<Hooks>());
}

CUptiResult standin::counterAccess()
{
    if (hasFault("denied"))
        return CUPTI_ERROR_INSUFFICIENT_PRIVILEGES;
    return hasFault("busy") ? CUPTI_ERROR_HARDWARE_BUSY : CUPTI_SUCCESS;
}

int standinCostsLaunches()
{
    const auto callsBack = [](CUpti_CallbackDomain domain, CUpti_CallbackId id) {
        return subscriber.function && subscriber.enabled.at(domain).at(id);
    };
    if (isTracing() || isPcSampling())
        return 2;
    const bool hasCallbacks = callsBack(CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel) ||
                              callsBack(CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_RUNTIME_TRACE_CBID_cudaLaunchKernel_v7000);
    return hasTracedKernels() || hasCallbacks ? 1 : 0;
}

CUptiResult cuptiGetVersion(std::uint32_t* version)
{
    *version = numberSwitch("STANDIN_CUPTI_VERSION", 130001);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetResultString(CUptiResult result, const char** name)
{
#define NAMED(error)                                                                                                   \
    {                                                                                                                  \
        error, #error                                                                                                  \
    }
    constexpr auto names = std::to_array<std::pair<CUptiResult, const char*>>(
        {NAMED(CUPTI_SUCCESS), NAMED(CUPTI_ERROR_INVALID_PARAMETER), NAMED(CUPTI_ERROR_INVALID_OPERATION),
         NAMED(CUPTI_ERROR_OUT_OF_MEMORY), NAMED(CUPTI_ERROR_NOT_INITIALIZED), NAMED(CUPTI_ERROR_NOT_SUPPORTED),
         NAMED(CUPTI_ERROR_INVALID_METRIC_NAME), NAMED(CUPTI_ERROR_NOT_COMPATIBLE), NAMED(CUPTI_ERROR_UNKNOWN)});
#undef NAMED
    for (const auto& [known, text] : names) {
        if (known == result) {
            *name = text;
            return CUPTI_SUCCESS;
        }
    }
    return CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult cuptiGetTimestamp(std::uint64_t* timestamp)
{
    *timestamp = nowNs();
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetDeviceId(CUcontext context, std::uint32_t* device)
{
    if (!context)
        return CUPTI_ERROR_INVALID_CONTEXT;
    *device = context->device;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetStreamIdEx(CUcontext context, CUstream stream, std::uint8_t /*perThread*/, std::uint32_t* id)
{
    if (!context && !stream)
        return CUPTI_ERROR_INVALID_PARAMETER;
    *id = streamIdOf(stream);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetGraphNodeId(CUgraphNode node, std::uint64_t* id)
{
    *id = reinterpret_cast<std::uintptr_t>(node);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetCubinCrc(CUpti_GetCubinCrcParams* params)
{
    params->cubinCrc = checksum({static_cast<const char*>(params->cubin), params->cubinSize});
    return CUPTI_SUCCESS;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle* handle, CUpti_CallbackFunc function, void* argument)
{
    if (hasFault("old-driver"))
        return CUPTI_ERROR_NOT_INITIALIZED;
    if (subscriber.function || hasFault("subscribed"))
        return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    if (isFinalizing)
        misuse("cuptiSubscribe was called before the call with cuptiFinalize had returned");
    subscriber.argument = argument;
    subscriber.function = function;
    *handle = &subscriber;
    start();
    return CUPTI_SUCCESS;
}

CUptiResult cuptiFinalize()
{
    if (!inExitCallback || isPcSampling() || isPmSampling() || nowNs() < busyUntilNs)
        misuse("cuptiFinalize was called outside a call's exit, or beside sampling or GPU work");
    if (otherThreadCalledNs(std::this_thread::get_id()) > nowNs() - 100'000'000)
        misuse("cuptiFinalize was called beside another thread's calls");
    if (hasRunGraph)
        misuse("cuptiFinalize was called in a program with graphs");
    subscriber.function = nullptr;
    for (auto& domain : subscriber.enabled)
        std::ranges::fill(domain, false);
    isFinalizing = true;
    forgetBuffers();
    forgetTrace();
    restartCorrelation();
    return CUPTI_SUCCESS;
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle handle)
{
    handle->function = nullptr;
    for (auto& domain : handle->enabled)
        std::ranges::fill(domain, false);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableCallback(std::uint32_t enable, CUpti_SubscriberHandle handle, CUpti_CallbackDomain domain,
                                CUpti_CallbackId id)
{
    if (handle != &subscriber || id >= handle->enabled.at(domain).size())
        return CUPTI_ERROR_INVALID_PARAMETER;
    static std::atomic<bool> isInside = false;
    if (isInside.exchange(true))
        misuse("callbacks were enabled from two threads at once");
    handle->enabled.at(domain).at(id) = enable != 0;
    isInside = false;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, std::uint32_t id, const char** name)
{
    *name = callName(domain, id);
    return *name ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}
