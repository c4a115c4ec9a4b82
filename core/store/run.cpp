#include "core/store/run.h"

namespace wg {

bool Run::asked(std::string_view collector) const
{
    return std::find(start.collectors.begin(), start.collectors.end(), collector) != start.collectors.end();
}

const Track* Run::track(std::string_view name, DeviceId device) const
{
    for (const Track& candidate : tracks) {
        if (candidate.name == name && candidate.device == device)
            return &candidate;
    }
    return nullptr;
}

std::vector<const Row*> Run::gpuRows(DeviceId device) const
{
    std::vector<const Row*> rows;
    for (const Lane& lane : lanes) {
        if (!lane.isGpu() || lane.device != device)
            continue;
        for (const Row& row : lane.rows)
            rows.push_back(&row);
    }
    return rows;
}

BusyTime Run::busyTime(DeviceId device, TimeRange range) const
{
    const std::vector<const Row*> rows = gpuRows(device);
    return (*this)[device].busy.during({rows, types}, range);
}

} // namespace wg
