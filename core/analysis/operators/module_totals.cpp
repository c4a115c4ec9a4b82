#include "core/analysis/operators/module_totals.h"

#include "core/analysis/stacks/stack_frames.h"
#include "core/base/text.h"

#include <ranges>
#include <set>

namespace wg {
namespace {

using Key = std::pair<std::string_view, std::string_view>; ///< A root and a name.

/// More than any model has; a file may claim any.
constexpr std::size_t deepest = 128;

Key parentOf(Key key)
{
    const std::size_t dot = key.second.rfind('.');
    return {key.first, key.second.substr(0, dot == std::string_view::npos ? 0 : dot)};
}

/// The modules that were called, and those that only hold them, as a ModuleList does.
std::set<Key> modulesAround(const Run& run, const Origin& origin)
{
    std::set<Key> keys;
    for (StackId at = origin.module; at.valid() && keys.size() < deepest; at = Origins::of(run).callerOfModule(at)) {
        const FrameRecord& frame = run[run[at].frame];
        if (std::ranges::count(frame.module, '.') >= std::ptrdiff_t{deepest})
            continue;
        for (Key key{frame.root, frame.module}; keys.insert(key).second;)
            key = parentOf(key);
    }
    return keys;
}

void sortByTime(std::vector<ModuleTotal>& modules)
{
    std::ranges::stable_sort(modules, std::greater(), &ModuleTotal::totalNs);
}

void appendAll(const std::vector<ModuleTotal>& modules, std::vector<ModuleTotal>& rows)
{
    for (const ModuleTotal& module : modules) {
        rows.emplace_back(module).children.clear();
        appendAll(module.children, rows);
    }
}

} // namespace

std::vector<ModuleTotal> moduleTotals(const Run& run, std::span<const OperatorLaunches> launches)
{
    constexpr DurationNs longestNs = INT64_MAX / 2;
    std::map<Key, ModuleTotal> totals;
    std::map<StackId, std::set<Key>> around;
    DurationNs allGpuNs = 1;
    for (const OperatorLaunches& each : launches) {
        accumulate(allGpuNs, each.sum.totalNs);
        const auto [keys, isNew] = around.try_emplace(each.origin.module);
        if (isNew)
            keys->second = modulesAround(run, each.origin);
        for (const Key& key : keys->second) {
            ModuleTotal& total = totals.try_emplace(key, ModuleTotal{key.first, key.second}).first->second;
            DurationNs& timeNs = each.origin.node.valid() ? total.backwardNs : total.forwardNs;
            timeNs = std::min(timeNs + std::min(each.sum.totalNs, longestNs), longestNs);
            if (const FrameRecord& inner = run[run[each.origin.module].frame]; key == Key(inner.root, inner.module))
                accumulate(total.ownNs, each.sum.totalNs);
            if (each.work.flops)
                total.flops = total.flops.value_or(0) + *each.work.flops;
            if (each.sum.totalNs >= total.main.sum.totalNs)
                total.main = each;
        }
    }
    for (const FrameRecord& frame : run.frames) {
        if (const auto found = frame.kind == FrameKind::Module ? totals.find({frame.root, frame.module}) : totals.end();
            found != totals.end())
            found->second.className = frame.function;
    }
    std::vector<ModuleTotal> models;
    for (auto& [key, total] : std::views::reverse(totals)) { // A name sorts after its parent's.
        total.share = static_cast<double>(total.totalNs()) / static_cast<double>(allGpuNs);
        std::ranges::reverse(total.children);
        sortByTime(total.children);
        (key.second.empty() ? models : totals.at(parentOf(key)).children).push_back(std::move(total));
    }
    sortByTime(models);
    return models;
}

std::vector<ModuleTotal> flattenModules(const std::vector<ModuleTotal>& models)
{
    std::vector<ModuleTotal> rows;
    appendAll(models, rows);
    sortByTime(rows);
    return rows;
}

std::string_view moduleNameOf(const Run& run, const Origin& origin)
{
    if (!origin.module.valid())
        return "";
    const FrameRecord& frame = run[run[origin.module].frame];
    return frame.module.empty() ? frame.root : frame.module;
}

std::string describeOperator(const Run& run, const OperatorLaunches& launches)
{
    std::string text(trim(std::string(launches.inputs.name) + ' ' + describeTensors(launches.inputs)));
    if (const std::string_view module = moduleNameOf(run, launches.origin); !module.empty())
        text.append(" in ").append(module);
    text += launches.phase == Phase::Backward ? ", backward" : "";
    return launches.origin.line.valid() ? text + " (" + viewOf(run[launches.origin.line]).place + ')' : text;
}

} // namespace wg
