#include "core/record/run_description.h"

#include "core/base/file.h"
#include "core/base/install.h"
#include "core/record/nvml_api.h"
#include "core/record/output_name.h"

namespace wg {

RunStartRecord describeRun(const std::vector<std::string>& command, const CaptureSettings& settings)
{
    RunStartRecord run{.startNs = settings.startNs,
                       .producer = std::string("warpglass ") + productVersion(),
                       .command = command,
                       .folder = realPath("."),
                       .host = hostName(),
                       .collectors = {"trace"},
                       .metrics = settings.metrics,
                       .driver = driverRelease()};
    for (const auto& [name, on] : {std::pair{"hotspots", settings.hotspots},
                                   {"isolated", settings.isolated},
                                   {"counters", settings.counters},
                                   {"throughput", settings.throughput},
                                   {"stacks", settings.stacks}}) {
        if (on)
            run.collectors.emplace_back(name);
    }
    return run;
}

} // namespace wg
