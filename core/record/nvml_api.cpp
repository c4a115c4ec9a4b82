#include "core/record/nvml_api.h"

#include "core/base/system/file.h"
#include "core/base/system/shared_library.h"
#include "core/base/text.h"

#include <cctype>

namespace wg {

Result<Nvml> Nvml::load()
{
    const auto library = SharedLibrary::open("libnvidia-ml.so.1");
    if (!library)
        return Error{"libnvidia-ml.so.1 does not load"};
    Nvml nvml;
#define WG_BIND(name) library->bind(nvml.name, #name);
    WG_NVML_FUNCTIONS(WG_BIND)
#undef WG_BIND
    library->bind(nvml.getTemperature, "nvmlDeviceGetTemperature");
    library->bind(nvml.getThrottleReasons, "nvmlDeviceGetCurrentClocksThrottleReasons");
    if (!call(nvml.nvmlInit_v2))
        return Error{"NVML does not start"};
    return nvml;
}

std::string driverRelease()
{
    const auto text = readFile("/proc/driver/nvidia/version");
    for (const std::string& word : split(text ? *text : "", ' ')) {
        if (contains(word, ".") && std::isdigit(static_cast<unsigned char>(word[0])) != 0)
            return word;
    }
    return {};
}

} // namespace wg
