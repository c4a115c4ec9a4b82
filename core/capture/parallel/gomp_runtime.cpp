#include "core/capture/parallel/gomp_runtime.h"

#include "core/base/system/shared_library.h"
#include "core/base/system/symbol_hooks.h"
#include "core/capture/parallel/function_lists.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <dlfcn.h>

namespace wg {
namespace {

#define WG_NAME(name, ...) #name,
constexpr std::array names{WG_GOMP_FUNCTIONS(WG_NAME)};

/// A function of every runtime's that we do not take over.
constexpr const char* landmark = "omp_get_thread_num";

void* libraryAt(const void* address)
{
    Dl_info info{};
    return address && dladdr(address, &info) != 0 ? dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : nullptr;
}

void* runtimeFor(const void* code)
{
    // What the loader has already given this caller settles it, even if other copies were loaded since.
    const void* function = findBoundImport(code, [](std::string_view name) {
        return (name.starts_with("omp_") || name.starts_with("GOMP_")) && std::ranges::count(names, name) == 0;
    });
    // Otherwise it will look in the program's own libraries, and then in the caller's.
    function = function ? function : dlsym(RTLD_DEFAULT, landmark);
    if (void* caller = function ? nullptr : libraryAt(code))
        function = dlsym(caller, landmark);
    // A tail call hides the caller. Outside a region, any copy does the same.
    for (const std::string& path : function ? std::vector<std::string>() : loadedLibraries()) {
        void* library = function ? nullptr : dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD);
        function = library ? dlsym(library, landmark) : function;
    }
    return libraryAt(function);
}

} // namespace

/// No lock, which a forked child could inherit. Two threads that add the same runtime at once only waste a little.
const GompRuntime& GompRuntime::find(const void* code)
{
    struct Known {
        void* library;
        GompRuntime runtime;
        const Known* next;
    };
    static std::atomic<const Known*> first = nullptr;
    void* const library = runtimeFor(code);
    for (const Known* known = first; known; known = known->next) {
        if (known->library == library)
            return known->runtime;
    }
    auto* added = new Known{library, {}, first};
    for (const char* name : names)
        added->runtime.m_functions.push_back(dlsym(library ? library : RTLD_NEXT, name));
    if (library && dlsym(library, "__kmpc_fork_call"))
        added->runtime.m_start = reinterpret_cast<int (*)()>(dlsym(library, "omp_get_max_threads"));
    while (!first.compare_exchange_weak(added->next, added)) {
    }
    return added->runtime;
}

const GompRuntime& GompRuntime::of(const void* code)
{
    constexpr std::size_t slots = 251;
    thread_local std::array<std::pair<const void*, const GompRuntime*>, slots> recent{};
    auto& [known, runtime] = recent[reinterpret_cast<std::uintptr_t>(code) % slots];
    if (known != code) {
        runtime = &find(code);
        known = code;
    }
    return *runtime;
}

} // namespace wg
