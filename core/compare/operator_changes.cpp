#include "core/compare/operator_changes.h"

#include "core/analysis/operators/module_totals.h"
#include "core/base/text.h"

#include <cmath>

namespace wg {
namespace {

/// The standard deviation of an operator's time between runs. It is above a kernel's, since a kernel's time is split
/// among its operators as it was in a few steps.
constexpr double operatorNoise = 0.015;

struct Key {
    bool isModule = false;
    std::string name;
    bool isBackward = false;

    auto operator<=>(const Key&) const = default;
};

/// torch.compile and DistributedDataParallel each wrap a model in another, which is no change to its parts.
std::string plainModuleName(const ModuleTotal& module)
{
    std::vector<std::string> parts = split(module.name, '.');
    const bool isWrapper = module.root == "OptimizedModule" || module.root.ends_with("DataParallel");
    while (isWrapper && !parts.empty() && (parts.front() == "module" || parts.front() == "_orig_mod"))
        parts.erase(parts.begin());
    return !parts.empty() ? join(parts, ".") : module.name.empty() && isWrapper ? "" : std::string(module.className);
}

std::map<Key, double> timesIn(const Run& run, TimeRange range)
{
    std::map<Key, double> times;
    const std::vector<OperatorLaunches> launches = operatorLaunches(run, range);
    for (const OperatorLaunches& each : launches) {
        const Origin& origin = each.origin;
        const FrameId called = origin.forward.valid() ? origin.forward : origin.outer;
        const std::string name(called.valid() ? std::string_view(run[called].function) : each.inputs.name);
        times[{false, name.empty() ? "(no operator)" : name, each.phase == Phase::Backward}] +=
            static_cast<double>(each.sum.totalNs);
    }
    for (const ModuleTotal& module : flattenModules(moduleTotals(run, launches))) {
        if (const std::string name = plainModuleName(module); !name.empty())
            times[{true, name}] += static_cast<double>(module.totalNs());
    }
    return times;
}

/// For each key, its time in a step, with an error from consecutive batches of steps.
std::map<Key, Reading> readingsOf(const Run& run, const Steps* steps)
{
    std::map<Key, Reading> readings;
    const std::size_t count = steps ? steps->countInSteadyRange() : 1;
    const std::size_t batches = steps ? std::max<std::size_t>(batchCount(count), 1) : 1;
    const std::size_t first = steps ? steps->bounds.firstEndingAfter(steps->steadyRange.begin) : 0;
    std::map<Key, std::vector<double>> values;
    for (std::size_t batch = 0; batch < batches; ++batch) {
        const std::size_t begin = count * batch / batches;
        const Steps::Streak streak{first + begin, count * (batch + 1) / batches - begin};
        for (const auto& [key, timeNs] : timesIn(run, steps ? steps->rangeOf(streak) : TimeRange::all()))
            values.try_emplace(key, batches).first->second[batch] = timeNs / static_cast<double>(streak.count);
    }
    std::vector<std::size_t> kept;
    for (const auto& [key, each] : values) {
        if (const Reading reading = batches > 1 ? trimmedReading(each, kept) : Reading{each.front()};
            reading.valueNs >= 1)
            readings[key] = reading;
    }
    return readings;
}

} // namespace

OperatorChanges operatorChanges(const Comparison& comparison)
{
    std::map<Key, BothSides<std::vector<Reading>>> readings;
    for (std::size_t side = 0; side < 2; ++side) {
        for (std::size_t i = 0; i < comparison.runs[side].size(); ++i) {
            const Run& run = *comparison.runs[side][i];
            if (!hasOperators(run))
                return {};
            for (const auto& [key, reading] :
                 readingsOf(run, comparison.basis == Basis::Step ? comparison.stepsOfEach[side][i] : nullptr))
                readings[key][side].push_back(reading);
        }
    }
    OperatorChanges changes;
    const Standard standard{comparison.options.smallestEffect, operatorNoise,
                            std::max<std::size_t>(readings.size(), 1)};
    for (const auto& [key, sides] : readings) {
        Change change;
        if (sides.base.empty())
            change = {.newNs = geometricMeanNs(sides.next), .verdict = Verdict::Added};
        else if (sides.next.empty())
            change = {.baseNs = geometricMeanNs(sides.base), .verdict = Verdict::Removed};
        else
            change = judge(sides.base, sides.next, standard);
        // Without steps, the two runs may have done different amounts of work.
        if (comparison.basis == Basis::Launches && change.ratio)
            change = {change.baseNs, change.newNs, change.ratio};
        (key.isModule ? changes.modules : changes.operators).push_back({key.name, key.isBackward, change});
    }
    for (std::vector<NamedChange>* list : {&changes.operators, &changes.modules})
        std::ranges::stable_sort(*list, std::greater(), [](const NamedChange& row) { return std::abs(row.lostNs()); });
    return changes;
}

} // namespace wg
