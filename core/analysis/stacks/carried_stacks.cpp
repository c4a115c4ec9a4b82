#include "core/analysis/stacks/carried_stacks.h"

#include "core/base/hash.h"
#include "core/model/model.h"

#include <cmath>
#include <set>

namespace wg {
namespace {

/// A job that is captured again and again has many detailed phases, and the first few tell as much as all.
constexpr std::size_t mostPhases = 32;

/// Takes `part / whole` of `rest` away from it, and `part` from `whole`. The last part gets all that is left.
template <class Number>
Number takeShare(Number& rest, Number part, Number& whole)
{
    const double share = part < whole ? static_cast<double>(part) / static_cast<double>(whole) : 1;
    const Number taken = share < 1 ? static_cast<Number>(std::round(static_cast<double>(rest) * share)) : rest;
    whole -= std::min(part, whole);
    rest -= taken;
    return taken;
}

/// Steps may take turns, as a GAN's two models do. This cuts a phase to whole rounds of them, so that none counts more.
TimeRange inWholeRounds(const Run& run, TimeRange phase)
{
    constexpr std::size_t mostSteps = 128;
    const StepBounds& bounds = Model::of(run).steps().bounds;
    const std::size_t first = bounds.firstEndingAfter(phase.begin);
    const std::size_t count = bounds.firstEndingAfter(phase.end) - first;
    if (count < 3 || count > mostSteps)
        return phase;
    std::vector<std::uint64_t> stacksOfStep(count);
    for (std::size_t step = 0; step < count; ++step) {
        const std::vector<TypeSum> sums = sumGpuWork(run, bounds[first + step]);
        for (std::size_t i = 0; i < sums.size(); ++i)
            stacksOfStep[step] = sums[i].count > 0 ? mixHash(stacksOfStep[step], i + 1) : stacksOfStep[step];
    }
    std::size_t period = 1;
    while (!std::equal(stacksOfStep.begin() + static_cast<std::ptrdiff_t>(period), stacksOfStep.end(),
                       stacksOfStep.begin()))
        ++period;
    return count % period == 0 ? phase : TimeRange{phase.begin, bounds[first + count - count % period - 1].end};
}

} // namespace

std::vector<StackedWork> withStacks(const Run& run, const std::vector<TypeSum>& sums)
{
    std::vector<StackedWork> work;
    std::vector<CarriedStacks::Part> carried; // Added up by where their stacks come from.
    std::map<const std::vector<CarriedStacks::Part>*, std::size_t> carriedAt;
    for (std::size_t i = 0; i < sums.size(); ++i) {
        const EventType& type = run.types[i];
        if (sums[i].count == 0)
            continue;
        if (const auto* parts = type.stack.valid() ? nullptr : CarriedStacks::of(run).find(type)) {
            const std::size_t at = carriedAt.try_emplace(parts, carried.size()).first->second;
            (at < carried.size() ? carried[at] : carried.emplace_back(CarriedStacks::Part{TypeId(i)})).sum.add(sums[i]);
        } else {
            work.push_back({TypeId(i), type.stack, sums[i]});
        }
    }
    for (const auto& [type, sum] : carried) {
        for (const CarriedStacks::Part& part : CarriedStacks::split(*CarriedStacks::of(run).find(run[type]), sum))
            work.push_back({type, run[part.type].stack, part.sum, true});
    }
    return work;
}

const CarriedStacks& CarriedStacks::of(const Run& run)
{
    return run.derived.get<CarriedStacks>([&] { return CarriedStacks(run); });
}

CarriedStacks::CarriedStacks(const Run& run) : m_run(run)
{
    if (!run.isPlanned("stacks"))
        return;
    // Whole steps give the true proportions. The warm-up and the edges of a phase serve only for what those lack.
    const IntervalSet detailed = Model::of(run).detailedTime();
    std::vector<TypeSum> inSteps(run.types.size());
    for (const TimeRange range : detailed.ranges().first(std::min(detailed.ranges().size(), mostPhases))) {
        const std::vector<TypeSum> sums = sumGpuWork(run, inWholeRounds(run, range));
        for (std::size_t i = 0; i < sums.size(); ++i)
            inSteps[i].add(sums[i]);
    }
    addNewKeys(inSteps);
    addNewKeys(sumGpuWork(run, TimeRange::all()));
    for (auto& [key, parts] : m_parts)
        std::ranges::stable_sort(parts, std::greater(), [](const Part& part) { return part.sum.totalNs; });
}

std::array<CarriedStacks::Key, 2> CarriedStacks::keysOf(const EventType& type) const
{
    const ProcessId process = m_run[type.lane].process;
    const StringId symbol = symbolOf(m_run, type);
    return {Key{process, symbol, type.kernel}, Key{process, symbol, KernelId()}};
}

void CarriedStacks::addNewKeys(const std::vector<TypeSum>& sums)
{
    std::map<Key, std::map<StackId, Part>> found;
    for (std::size_t i = 0; i < sums.size(); ++i) {
        const EventType& type = m_run.types[i];
        if (sums[i].count == 0 || !type.stack.valid())
            continue;
        const auto [exact, byName] = keysOf(type);
        for (const Key& key : std::set{exact, byName})
            found[key].try_emplace(type.stack, Part{TypeId(i)}).first->second.sum.add(sums[i]);
    }
    for (const auto& [key, byStack] : found) {
        const auto [entry, isNew] = m_parts.try_emplace(key);
        if (isNew)
            std::ranges::transform(byStack, std::back_inserter(entry->second),
                                   [](const auto& each) { return each.second; });
    }
}

const std::vector<CarriedStacks::Part>* CarriedStacks::find(const EventType& type) const
{
    for (const Key& key : keysOf(type)) {
        if (const auto found = m_parts.find(key); found != m_parts.end())
            return &found->second;
    }
    return nullptr;
}

std::vector<CarriedStacks::Part> CarriedStacks::split(std::vector<Part> parts, TypeSum sum)
{
    TypeSum whole;
    for (const Part& part : parts)
        whole.add(part.sum);
    for (Part& part : parts) {
        part.sum.count = takeShare(sum.count, part.sum.count, whole.count);
        part.sum.totalNs = takeShare(sum.totalNs, part.sum.totalNs, whole.totalNs);
    }
    return parts;
}

} // namespace wg
