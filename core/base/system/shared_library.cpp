#include "core/base/system/shared_library.h"

#include <dlfcn.h>
#include <link.h>

namespace wg {

Result<SharedLibrary> SharedLibrary::open(const std::string& path)
{
    if (void* handle = dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL))
        return SharedLibrary(handle);
    const char* reason = dlerror();
    return Error{reason ? reason : "cannot load " + path};
}

void* SharedLibrary::find(const char* name) const
{
    return dlsym(m_handle, name);
}

std::uint64_t libraryLoadCount()
{
    std::uint64_t count = 0;
    dl_iterate_phdr(
        [](dl_phdr_info* info, std::size_t, void* data) {
            *static_cast<std::uint64_t*>(data) = info->dlpi_adds;
            return 1;
        },
        &count);
    return count;
}

std::vector<std::string> loadedLibraries()
{
    std::vector<std::string> paths;
    dl_iterate_phdr(
        [](dl_phdr_info* info, std::size_t, void* found) {
            if (info->dlpi_name && info->dlpi_name[0] != '\0')
                static_cast<std::vector<std::string>*>(found)->emplace_back(info->dlpi_name);
            return 0;
        },
        &paths);
    return paths;
}

} // namespace wg
