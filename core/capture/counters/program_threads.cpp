#include "core/capture/counters/program_threads.h"

#include "core/base/system/file.h"
#include "core/base/system/process.h"
#include "core/base/system/symbol_hooks.h"
#include "core/format/capture_settings.h"

#include <algorithm>
#include <pthread.h>
#include <unistd.h>

namespace wg {
namespace {

/// A thread is named by its creator, since a replay may be judged before it has run. CUPTI's live long.
int createNamedThread(pthread_t* thread, const pthread_attr_t* attributes, void* (*run)(void*), void* argument)
{
    const int failure = pthread_create(thread, attributes, run, argument);
    if (failure == 0)
        pthread_setname_np(*thread, "warpglass-cupti");
    return failure;
}

/// The driver's first thread is "cuda" and a number in hexadecimal.
bool isToolThread(std::string_view name)
{
    constexpr std::size_t driverNameLength = 15;
    return name.starts_with("warpglass-") || name == driverThreadName ||
           (name.size() == driverNameLength && name.starts_with("cuda") &&
            name.find_first_not_of("0123456789abcdef", 4) == std::string_view::npos);
}

} // namespace

void nameCuptiThreads()
{
    redirectImports(
        [](std::string_view path) {
            return fileName(path).starts_with("libcupti") || fileName(path).starts_with("libnvperf");
        },
        "pthread_create", reinterpret_cast<void*>(createNamedThread));
}

bool hasOtherProgramThreads()
{
    const std::map<int, std::string> threads = threadNames(getpid());
    return threads.empty() || // Without /proc nothing is known.
           std::ranges::any_of(threads, [](const auto& t) {
               return t.first != static_cast<int>(currentThreadId()) && !isToolThread(t.second);
           });
}

} // namespace wg
