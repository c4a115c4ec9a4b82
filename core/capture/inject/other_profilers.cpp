#include "core/capture/inject/other_profilers.h"

#include "core/base/system/file.h"
#include "core/base/system/symbol_hooks.h"
#include "core/capture/cupti/cupti_api.h"
#include "core/format/source_writer.h"

#include <atomic>
#include <dlfcn.h>
#include <unistd.h>

namespace wg {
namespace {

SourceWriter* theWriter = nullptr;
std::atomic<pid_t> owner = 0; ///< 0 once another profiler has the trace.
void (*theStepDown)() = nullptr;
decltype(&cuptiSubscribe) realSubscribe = nullptr;
decltype(&cuptiSubscribe_v2) realSubscribeNamed = nullptr;
decltype(&cuptiActivityRegisterCallbacks) realRegisterCallbacks = nullptr;
decltype(&cuptiActivityRegisterTimestampCallback) realRegisterClock = nullptr;

/// `caller` is a return address.
void report(const char* code, const void* caller, const char* consequence)
try {
    if (getpid() != owner) // A forked child has the hooks, but not the recording.
        return;
    Dl_info info{};
    const std::string file(fileName(dladdr(caller, &info) != 0 && info.dli_fname ? info.dli_fname : "unknown code"));
    const std::string name = file.starts_with("libtorch") ? "torch.profiler"
                             : file.starts_with("xla_")   ? "the JAX profiler"
                                                          : "a profiler of its own (in " + file + ')';
    theWriter->notice(code, "The program started " + name + ", and CUPTI serves one profiler at a time. " +
                                consequence + " Turn one of the two off.");
} catch (...) {
    return; // The program's call must go on.
}

constexpr const char* refused =
    "That one gets no GPU events and measures 0 ms, so the program's own decisions may change, "
    "as those of an autotuner or of Inductor's benchmarks do.";

CUptiResult subscribe(CUpti_SubscriberHandle* subscriber, CUpti_CallbackFunc callback, void* data)
{
    report("other-profiler", __builtin_return_address(0), refused);
    return realSubscribe(subscriber, callback, data);
}

CUptiResult subscribeNamed(CUpti_SubscriberHandle* subscriber, CUpti_CallbackFunc callback, void* data,
                           CUpti_SubscriberParams* parameters)
{
    report("other-profiler", __builtin_return_address(0), refused);
    return realSubscribeNamed(subscriber, callback, data, parameters);
}

/// It is not refused: the program may depend on its own trace, and CUPTI allows this.
void handOver(const void* caller)
{
    report("trace-taken", caller, "It took over the trace, so later GPU work is missing here.");
    owner = 0;
    theStepDown();
}

CUptiResult registerCallbacks(CUpti_BuffersCallbackRequestFunc request, CUpti_BuffersCallbackCompleteFunc complete)
{
    handOver(__builtin_return_address(0));
    return realRegisterCallbacks(request, complete);
}

/// Recent Kineto does this first, and our last records would come on its clock.
CUptiResult registerClock(CUpti_TimestampCallbackFunc clock)
{
    handOver(__builtin_return_address(0));
    return realRegisterClock(clock);
}

CUptiResult finalize()
{
    return CUPTI_SUCCESS;
}

} // namespace

void watchOtherProfilers(std::uint32_t cuptiVersion, SourceWriter& out, void (*stepDown)())
{
    void* library = dlopen(cuptiVersion >= 130000 ? "libcupti.so.13" : "libcupti.so.12", RTLD_LAZY | RTLD_NOLOAD);
    if (!library)
        return;
    theWriter = &out;
    theStepDown = stepDown;
    owner = getpid();
    const auto hook = [library]<class Function>(const char* name, Function*& real, Function* replacement) {
        void* function = dlsym(library, name);
        if (!function)
            return;
        real = reinterpret_cast<Function*>(function);
        redirectExport(function, reinterpret_cast<void*>(replacement));
        redirectImports([](std::string_view path) { return !fileName(path).starts_with("libcupti"); }, name,
                        reinterpret_cast<void*>(replacement));
    };
    decltype(&cuptiFinalize) unused = nullptr;
    hook("cuptiSubscribe", realSubscribe, subscribe);
    hook("cuptiSubscribe_v2", realSubscribeNamed, subscribeNamed);
    hook("cuptiActivityRegisterCallbacks", realRegisterCallbacks, registerCallbacks);
    hook("cuptiActivityRegisterTimestampCallback", realRegisterClock, registerClock);
    hook("cuptiFinalize", unused, finalize);
}

} // namespace wg
