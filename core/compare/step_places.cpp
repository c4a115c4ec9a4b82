#include "core/compare/step_places.h"

#include "core/model/steps/launch_order.h"

#include <fmt/format.h>

namespace wg {
namespace {

constexpr std::size_t mostLaunches = 200'000;

std::vector<KernelId> kernelsOfStep(const Model& model)
{
    const Run& run = model.run();
    std::vector<KernelId> kernels;
    if (!model.coverage().busiest() || model.steps().empty())
        return kernels;
    const TimeRange step = model.steps().bounds[model.steps().typical];
    LaunchOrder order(run, *model.coverage().busiest(), step.begin);
    for (std::size_t before = SIZE_MAX; kernels.size() != before && kernels.size() < mostLaunches;) {
        before = kernels.size();
        for (const LaunchOrder::Launch& launch : order.read()) {
            if (run[launch.type].kernel.valid() && step.contains(launch.range.begin))
                kernels.push_back(run[launch.type].kernel);
        }
    }
    return kernels;
}

std::map<std::string, std::string> placesIn(const Model& model, std::span<const std::uint32_t> matches,
                                            bool mayStandAlone)
{
    const Run& run = model.run();
    std::vector<KernelId> kernels = kernelsOfStep(model);
    const auto isMatched = [&](KernelId kernel) { return matches[kernel.index()] != UINT32_MAX; };
    const auto first = std::ranges::find_if(kernels, isMatched);
    if (first == kernels.end() && !mayStandAlone)
        return {};
    // The step is a ring: its last kernel comes before its first.
    std::ranges::rotate(kernels, first);
    std::map<StringId, std::size_t> counts;
    for (const KernelId kernel : kernels)
        ++counts[run[kernel].name];

    std::map<std::string, std::string> places;
    for (auto begin = kernels.begin(); (begin = std::find_if_not(begin, kernels.end(), isMatched)) != kernels.end();) {
        const auto end = std::find_if(begin, kernels.end(), isMatched);
        const KernelId before = begin == kernels.begin() ? *begin : *(begin - 1);
        const KernelId after = end == kernels.end() ? kernels.front() : *end;
        for (auto at = begin; at != end; ++at) {
            if (const StringId name = run[*at].name; !places.contains(run[name]))
                places[run[name]] = fmt::format("{} {} {}/{} {}", matches[before.index()], matches[after.index()],
                                                at - begin, end - begin, counts[name]);
        }
        begin = end;
    }
    // Two names in like places could be taken for each other.
    std::map<std::string, int> uses;
    for (const auto& entry : places)
        ++uses[entry.second];
    std::erase_if(places, [&](const auto& entry) { return uses[entry.second] > 1; });
    return places;
}

} // namespace

BothSides<std::map<std::string, std::string>> placesInStep(BothSides<const Model*> models,
                                                           BothSides<std::span<const std::uint32_t>> matches)
{
    // With no kernel in common, only the same marks say that this is the same program.
    const auto marksOf = [](const Model* model) {
        const std::optional<StepLevel>& level = model->steps().level;
        const auto* marks = level ? std::get_if<MarkSeries>(&level->by) : nullptr;
        return marks ? marks->label : "";
    };
    const bool mayStandAlone = !marksOf(models.base).empty() && marksOf(models.base) == marksOf(models.next);
    return {placesIn(*models.base, matches.base, mayStandAlone), placesIn(*models.next, matches.next, mayStandAlone)};
}

} // namespace wg
