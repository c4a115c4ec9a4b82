#include "core/record/run_description.h"

#include "core/base/system/file.h"
#include "core/base/system/install.h"
#include "core/format/names/collectors.h"
#include "core/record/nvml_api.h"
#include "core/record/output_name.h"

namespace wg {

RunStartRecord describeRun(const std::vector<std::string>& command, const CaptureSettings& settings)
{
    return {.startNs = settings.startNs,
            .producer = std::string("warpglass ") + productVersion(),
            .command = command,
            .folder = realPath("."),
            .host = hostName(),
            .collectors = collectorNames(settings),
            .metrics = settings.metrics,
            .driver = driverRelease()};
}

} // namespace wg
