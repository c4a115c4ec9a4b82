#include "core/format/names/collectors.h"

#include <algorithm>
#include <array>

namespace wg {
namespace {

struct CollectorSwitch {
    std::string_view name;
    bool CaptureSettings::* on;
    bool CaptureSettings::* planned = nullptr; ///< Null if the capture plan never runs it.
};

/// The trace is always on.
constexpr auto switches = std::to_array<CollectorSwitch>({
    {"hotspots", &CaptureSettings::hotspots, &CaptureSettings::plansHotspots},
    {"isolated", &CaptureSettings::isolated},
    {"counters", &CaptureSettings::counters},
    {"throughput", &CaptureSettings::throughput},
    {"stacks", &CaptureSettings::stacks, &CaptureSettings::plansStacks},
    {"operators", &CaptureSettings::operators, &CaptureSettings::plansOperators},
    {"memory", &CaptureSettings::memory, &CaptureSettings::plansMemory},
    {"mpi", &CaptureSettings::mpi},
    {"openmp", &CaptureSettings::openMp},
    {"cpu", &CaptureSettings::cpu},
});

struct Conflict {
    std::string_view first;
    std::string_view second;
    std::string_view reason;
};

constexpr std::string_view sameHardware = " need the same hardware, so they";

constexpr auto conflicts = std::to_array<Conflict>({
    {"throughput", "hotspots", sameHardware},
    {"throughput", "counters", sameHardware},
    {"throughput", "isolated", sameHardware},
    {"isolated", "counters", ""},
});

bool has(std::span<const std::string> names, std::string_view name)
{
    return std::ranges::find(names, name) != names.end();
}

} // namespace

std::string listOfCollectors()
{
    std::string list = std::string(automaticCollector) + ", trace";
    for (const CollectorSwitch& collector : switches)
        list.append(", ").append(collector.name);
    return list;
}

bool collectorsConflict(std::string_view a, std::string_view b)
{
    return std::ranges::any_of(conflicts, [&](const Conflict& conflict) {
        return std::minmax(a, b) == std::minmax(conflict.first, conflict.second);
    });
}

bool isPlanned(std::span<const std::string> names, std::string_view collector)
{
    const auto found = std::ranges::find(switches, collector, &CollectorSwitch::name);
    const auto rulesOut = [&](const std::string& name) {
        return name == collector || collectorsConflict(name, collector) ||
               (name == "isolated" && collector == "hotspots");
    };
    return found != switches.end() && found->planned && has(names, automaticCollector) &&
           std::ranges::none_of(names, rulesOut);
}

Status chooseCollectors(std::span<const std::string> names, CaptureSettings& settings)
{
    for (const std::string& name : names) {
        if (name != "trace" && name != automaticCollector &&
            std::ranges::find(switches, name, &CollectorSwitch::name) == switches.end())
            return Error{"there is no collector '" + name + "'; choose from " + listOfCollectors()};
    }
    settings.hotspots = has(names, "isolated");
    for (const CollectorSwitch& collector : switches) {
        const bool planned = isPlanned(names, collector.name);
        settings.*collector.on |= planned || has(names, collector.name);
        if (collector.planned)
            settings.*collector.planned = planned;
    }
    // A replay switches PC sampling itself, so beside counters the plan leaves it on.
    settings.plansHotspots = settings.plansHotspots && !settings.counters;
    return {};
}

Status checkCollectors(const CaptureSettings& settings)
{
    const std::vector<std::string> names = collectorNames(settings);
    for (const Conflict& conflict : conflicts) {
        if (has(names, conflict.first) && has(names, conflict.second))
            return Error{std::string(conflict.first).append(" and ").append(conflict.second).append(conflict.reason) +
                         " cannot be collected together: record a run for each"};
    }
    return {};
}

std::vector<std::string> collectorNames(const CaptureSettings& settings)
{
    std::vector<std::string> names{"trace"};
    if (settings.plansHotspots || settings.plansStacks || settings.plansOperators || settings.plansMemory)
        names.emplace_back(automaticCollector);
    for (const CollectorSwitch& collector : switches) {
        if (settings.*collector.on && !(collector.planned && settings.*collector.planned))
            names.emplace_back(collector.name);
    }
    return names;
}

} // namespace wg
