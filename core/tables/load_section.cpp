#include "core/analysis/kernels/gpu_load.h"
#include "core/analysis/time/summary.h"
#include "core/base/text.h"
#include "core/format/track_names.h"
#include "core/tables/sections.h"

namespace wg {

Table loadSection(const Run& run, const ReportOptions& /*options*/)
{
    Table table{.title = "GPU load",
                .columns = {{"utilisation", "Utilisation", Style::Percent},
                            {"kernel_share", "In kernels", Style::Percent},
                            {"real_load", "Real load", Style::Percent},
                            {"warp_fill", "Warp fill", Style::Percent},
                            {"sm_activity", "SM activity", Style::Percent},
                            {"occupancy"},
                            {"communication_share", "Collectives", Style::Percent},
                            {"mean_power_w", "Watts", Style::Number},
                            {"mean_sm_clock_hz"},
                            {"peak_temperature_c"},
                            {"peak_memory_bytes"},
                            {"throttle_reasons"},
                            {"other_processes"},
                            {"gpu", "GPU"},
                            {"uuid"}}};
    const auto cell = [](std::optional<double> value) { return value ? *value : Cell(); };
    for (const GpuLoad& load : gpuLoads(run)) {
        const bool counted = run.track(track::otherProcesses, load.device) != nullptr;
        table.rows.push_back({cell(load.utilisation), load.kernelShare, cell(load.realLoad), cell(load.warpFill),
                              cell(load.smActivity), cell(load.occupancy), load.communicationShare,
                              cell(load.meanPowerWatts), cell(load.meanSmClockHz), cell(load.peakTemperature),
                              cell(load.peakMemoryBytes), textOrNull(join(load.throttleReasons, ", ")),
                              counted ? integer(load.otherProcesses) : Cell(), deviceLabel(run, load.device),
                              textOrNull(run[load.device].uuid)});
        if (!load.throttleReasons.empty())
            table.note = "Clocks were held down at times, by: " + join(load.throttleReasons, ", ") + '.';
    }
    return table;
}

} // namespace wg
