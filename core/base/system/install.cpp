#include "core/base/system/install.h"

#include "core/base/system/file.h"

#include <dlfcn.h>

namespace wg {
namespace {

std::string programFolder()
{
    return parentFolder(realPath("/proc/self/exe"));
}

} // namespace

const char* productVersion()
{
    return WARPGLASS_VERSION;
}

std::string siblingProgram(const std::string& name)
{
    return programFolder() + '/' + name;
}

std::string libraryFolder()
{
    return parentFolder(programFolder()) + "/lib/warpglass";
}

std::string dataFolder()
{
    return parentFolder(programFolder()) + "/share/warpglass";
}

std::string ownPackagesFolder()
{
    Dl_info info{};
    if (dladdr(reinterpret_cast<const void*>(&ownPackagesFolder), &info) == 0 || !info.dli_fname)
        return {};
    const std::string path = realPath(info.dli_fname);
    constexpr std::string_view ending = "-packages";
    const std::size_t at = path.rfind(std::string(ending) + "/warpglass/");
    return at == std::string::npos ? "" : path.substr(0, at + ending.size());
}

} // namespace wg
