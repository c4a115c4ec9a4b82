#include "core/capture/trace/host_functions.h"

#include "core/base/caught_exceptions.h"
#include "core/base/system/process.h"
#include "core/format/call_kinds.h"

#include <algorithm>
#include <cupti.h>
#include <utility>

namespace wg {
namespace {

constexpr std::size_t mostFunctions = 16;
constexpr std::size_t mostQueued = 16384;

/// Never destroyed: the driver may run a function after the collector has gone.
struct Launches {
    struct Queued {
        const void* slot;
        const void* userData;
        std::uint32_t correlation;
    };

    std::mutex mutex;
    std::deque<Queued> queued;
    std::deque<CallRecord> finished;

    static Launches& get()
    {
        static Launches& launches = *new Launches;
        return launches;
    }

    template <class T>
    static void pushBounded(std::deque<T>& list, T item)
    {
        if (list.size() >= mostQueued)
            list.pop_front();
        list.push_back(item);
    }

    void finish(const void* slot, const void* userData, TimeRange ran) noexcept
    try {
        const std::scoped_lock lock(mutex);
        const auto launch = std::ranges::find_if(
            queued, [&](const Queued& each) { return each.slot == slot && each.userData == userData; });
        if (launch == queued.end())
            return;
        pushBounded(finished, {ran.begin, ran.length(), launch->correlation, 0, currentThreadId()});
        queued.erase(launch);
    } catch (...) {
        noteCaughtException("timing a host function");
    }
};

/// One wrapper for each distinct function of the program's, whose last parameter is the user's data.
template <class... Parameters>
struct Wrappers {
    using Function = void (*)(Parameters...);
    static inline std::array<std::atomic<Function>, mostFunctions> originals{};

    template <std::size_t Slot>
    static void timed(Parameters... parameters)
    {
        const TimeNs beginNs = wallClockNs();
        originals[Slot].load()(parameters...);
        Launches::get().finish(&originals[Slot], std::get<void*>(std::tuple(parameters...)), {beginNs, wallClockNs()});
    }

    static void wrap(Function& function, const void* userData, std::uint32_t correlation)
    {
        static constexpr auto wrappers = []<std::size_t... Slot>(std::index_sequence<Slot...>) {
            return std::array<Function, mostFunctions>{timed<Slot>...};
        }(std::make_index_sequence<mostFunctions>());

        Launches& launches = Launches::get();
        const std::scoped_lock lock(launches.mutex);
        for (std::size_t slot = 0; slot < mostFunctions && function; ++slot) {
            if (originals[slot] != function && originals[slot] != nullptr)
                continue;
            Launches::pushBounded(launches.queued, {&originals[slot], userData, correlation});
            originals[slot] = std::exchange(function, wrappers[slot]);
            return;
        }
    }
};

template <class Parameters, class... FunctionParameters>
void wrapCallsOf(CollectContext& context, std::string_view name, void (*Parameters::*function)(FunctionParameters...))
{
    context.subscription.onDriverCall(name, [&context, function](const CUpti_CallbackData& call) {
        if (call.callbackSite != CUPTI_API_ENTER || !context.capturing || context.launchGate.isCapturingStream())
            return;
        auto& parameters = *static_cast<Parameters*>(const_cast<void*>(call.functionParams));
        Wrappers<FunctionParameters...>::wrap(parameters.*function, parameters.userData, call.correlationId);
    });
}

} // namespace

void timeHostFunctions(CollectContext& context)
{
    wrapCallsOf(context, "cuLaunchHostFunc", &cuLaunchHostFunc_params::fn);
    wrapCallsOf(context, "cuStreamAddCallback", &cuStreamAddCallback_params::callback);
}

void writeHostFunctions(CollectContext& context)
{
    Launches& launches = Launches::get();
    std::unique_lock lock(launches.mutex);
    std::vector<CallRecord> calls(launches.finished.begin(), launches.finished.end());
    launches.finished.clear();
    lock.unlock();
    for (CallRecord& call : calls)
        call.name = context.out.string(hostFunctionName);
    context.out.write(calls);
}

} // namespace wg
