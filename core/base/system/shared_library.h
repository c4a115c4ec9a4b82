#pragma once

#include "core/base/result.h"

#include <cstdint>
#include <string>
#include <vector>

namespace wg {

/// A library loaded at run time. It is never unloaded: NVIDIA's libraries keep threads and exit handlers.
class SharedLibrary {
public:
    static Result<SharedLibrary> open(const std::string& path);

    /// Sets `function` to the symbol, or to null if the library lacks it. Returns whether it was there.
    template <class Function>
    bool bind(Function*& function, const char* name) const
    {
        function = reinterpret_cast<Function*>(find(name));
        return function != nullptr;
    }

private:
    explicit SharedLibrary(void* handle) : m_handle(handle) {}
    void* find(const char* name) const;

    void* m_handle;
};

/// The paths of the shared libraries in this process.
std::vector<std::string> loadedLibraries();

/// Grows whenever a library is loaded. It is quick to ask.
std::uint64_t libraryLoadCount();

} // namespace wg
