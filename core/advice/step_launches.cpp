#include "core/advice/step_launches.h"

namespace wg {

bool LaunchSite::is(std::initializer_list<std::string_view> operators) const
{
    constexpr std::string_view prefix = "aten::";
    const std::string_view name = operation.inputs.name;
    return name.starts_with(prefix) && std::ranges::count(operators, name.substr(prefix.size())) > 0;
}

StepLaunches::StepLaunches(const Run& run, const Graph& graph)
{
    std::map<TypeId, const OperatorLaunches*> own;
    for (const OperatorLaunches& each : operatorLaunches(run)) {
        if (run[each.type].stack.valid())
            own[each.type] = &each;
    }
    const auto siteOf = [&](const Graph::Work& work) {
        LaunchSite site{work.kernel, run[work.type].stack, run[run[work.kernel].name]};
        const auto found = own.find(work.type);
        if (const auto* operation = found != own.end() ? found->second : mainLaunchesOf(run, {&work.kernel, 1}))
            site.operation = *operation;
        const StackId counted = site.operation.origin.counted;
        const bool isProduct = counted.valid() && site.operation.category <= OperatorCategory::Attention;
        site.tensors = tensorsOf(site.operation.inputs);
        site.work = workOf(isProduct ? inputsOf(run[run[counted].frame]) : site.operation.inputs);
        site.stack = site.stack.valid() ? site.stack : site.operation.origin.call;
        return site;
    };
    std::map<TypeId, std::size_t> indexes;
    for (const Graph::Work& work : graph.work) {
        if (!work.isCounted || !work.kernel.valid() || work.durationNs <= 0)
            continue;
        const auto [entry, isNew] = indexes.try_emplace(work.type, sites.size());
        LaunchSite& site = isNew ? sites.emplace_back(siteOf(work)) : sites[entry->second];
        site.timeNs += work.durationNs;
        ++site.count;
        order.push_back(entry->second);
    }
}

} // namespace wg
