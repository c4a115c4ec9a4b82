#include "core/capture/cupti/cupti_version.h"

#include "core/base/system/file.h"
#include "core/base/text.h"
#include "core/format/names/cupti_release.h"

#include <cstdlib>
#include <cstring>

namespace wg {

CuptiVersion CuptiVersion::ofFile(const std::string& path)
{
    constexpr std::string_view first128BuildId =
        "\x78\xec\x7a\xfe\x3d\xcf\x94\xfa\x1b\xaf\xf7\xca\x9c\xaa\x62\xdb\x69\x66\x14\xe0";
    const bool is13 = !contains(fileName(realPath(path)), ".so.12") && !contains(fileName(path), ".so.12");
    const auto file = readFile(path);
    const std::string_view bytes = file ? std::string_view(*file) : "";

    // From 12.8 on, the GPU code inside it names the compiler that built it.
    const std::string mark = is13 ? "Build cuda_13." : "Build cuda_12.";
    const auto* found = static_cast<const char*>(memmem(bytes.data(), bytes.size(), mark.data(), mark.size()));
    if (!found)
        return {.version = is13 ? 130000U : 18U, .isExact = false};
    const auto minor = static_cast<std::uint32_t>(std::strtoul(found + mark.size(), nullptr, 10));
    return {.version = is13 ? 130000 + 100 * minor : 18 + minor,
            .isFirst128 = contains(bytes.substr(0, 4096), first128BuildId)};
}

bool CuptiVersion::isNewerThanDriver(std::uint32_t driverVersion) const
{
    return version >= 130000 && driverVersion != 0 && version / 100 * 10 > driverVersion;
}

std::string CuptiVersion::release() const
{
    if (!isExact)
        return version >= 130000 ? "13" : "12 (before 12.8)";
    return isFirst128 ? "12.8.57" : cuptiRelease(version);
}

} // namespace wg
