#include "core/record/run_description.h"

#include "core/base/file.h"
#include "core/base/install.h"
#include "core/record/nvml_api.h"

#include <array>
#include <unistd.h>

namespace wg {

RunStartRecord describeRun(const std::vector<std::string>& command, const CaptureSettings& settings)
{
    std::array<char, 256> host{};
    gethostname(host.data(), host.size() - 1);
    RunStartRecord run{.startNs = settings.startNs,
                       .producer = std::string("warpglass ") + productVersion(),
                       .command = command,
                       .folder = realPath("."),
                       .host = host.data(),
                       .collectors = {"trace"},
                       .metrics = settings.metrics,
                       .driver = driverRelease()};
    for (const auto& [name, on] : {std::pair{"hotspots", settings.hotspots},
                                   {"counters", settings.counters},
                                   {"throughput", settings.throughput},
                                   {"stacks", settings.stacks}}) {
        if (on)
            run.collectors.emplace_back(name);
    }
    return run;
}

} // namespace wg
