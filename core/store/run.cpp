#include "core/store/run.h"

#include "core/format/names/collectors.h"

namespace wg {

std::span<const Argument> Run::argumentsOf(const EventType& type) const
{
    return type.arguments.valid() ? arguments[type.arguments.index()] : std::span<const Argument>();
}

std::optional<std::int64_t> Run::numberArgument(const EventType& type, std::string_view name) const
{
    for (const Argument& argument : argumentsOf(type)) {
        if (!argument.text.valid() && (*this)[argument.name] == name)
            return argument.number;
    }
    return std::nullopt;
}

bool Run::isComplete() const
{
    return state == RunState::Complete && std::ranges::none_of(losses, losesEverything, &Loss::cause);
}

bool Run::asked(std::string_view collector) const
{
    return std::find(start.collectors.begin(), start.collectors.end(), collector) != start.collectors.end() ||
           isPlanned(collector);
}

bool Run::isPlanned(std::string_view collector) const
{
    return wg::isPlanned(start.collectors, collector);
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
    for (const LaneId lane : (*this)[device].lanes) {
        for (const Row& row : (*this)[lane].rows)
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
