#include "core/capture/inject/session.h"
#include "core/capture/parallel/function_lists.h"

namespace wg::mpi {
namespace {

/// What both interfaces call an error of no known kind.
constexpr int unknownError = 15;

int intercept(const char* name, const Function& function, std::atomic<void*>& knownNext, const Words& arguments)
{
    void* next = knownNext.load(std::memory_order_relaxed);
    if (!next)
        knownNext = next = nextMpiFunction(name);
    if (!next)
        return unknownError;
    Session* session = Session::forParallelCall();
    return session ? session->mpi().call(name, function, next, arguments) : static_cast<int>(callWith(next, arguments));
}

} // namespace

#define WG_DEFINE(name, ...)                                                                                           \
    extern "C" __attribute__((visibility("default"))) int warpglass_##name(WG_WORD_PARAMETERS)                         \
    {                                                                                                                  \
        static constexpr Function function = __VA_ARGS__;                                                              \
        static std::atomic<void*> next = nullptr;                                                                      \
        return intercept(#name, function, next, WG_WORDS);                                                             \
    }
WG_MPI_FUNCTIONS(WG_DEFINE)

} // namespace wg::mpi
