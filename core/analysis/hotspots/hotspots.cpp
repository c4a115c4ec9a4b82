#include "core/analysis/hotspots/hotspots.h"

#include "core/base/text.h"

#include <cmath>

namespace wg {
namespace {

void addKernels(const Run& run, const KernelTable& table, std::vector<HotFunction>& functions)
{
    std::map<KernelId, std::size_t> sampled;
    for (std::size_t i = 0; i < functions.size(); ++i) {
        for (const KernelId kernel : functions[i].profile.kernels)
            sampled[kernel] = i;
    }
    std::map<std::pair<StringId, std::uint64_t>, std::size_t> unsampled;
    for (const KernelRow& row : table.rows) {
        if (const auto found = sampled.find(row.kernel); found != sampled.end()) {
            functions[found->second].launches += row.count;
            continue;
        }
        const Kernel& kernel = run[row.kernel];
        const auto [entry, isNew] = unsampled.try_emplace({kernel.symbol, kernel.shape.cubin}, functions.size());
        if (isNew)
            functions.push_back({.names = {kernel.symbol, kernel.name, kernel.shortName, kernel.shape.cubin}});
        HotFunction& function = functions[entry->second];
        function.launches += row.count;
        function.profile.kernels.push_back(row.kernel);
        function.profile.kernelTimeNs += row.totalNs;
    }
}

/// A device function's samples do not say who called it, so the kernels of its cubin all give up the same part of
/// their time to it.
void divideTime(std::vector<HotFunction>& functions)
{
    struct Sums {
        double kernelNs = 0;
        double kernelSamples = 0;
        double allSamples = 0;
    };
    std::map<std::uint64_t, Sums> byCubin;
    double totalNs = 0;
    for (const HotFunction& function : functions) {
        Sums& sums = byCubin[function.names.cubin];
        const auto samples = static_cast<double>(function.samples());
        const auto kernelNs = static_cast<double>(function.profile.kernelTimeNs);
        totalNs += kernelNs;
        sums.kernelNs += samples > 0 ? kernelNs : 0;
        sums.kernelSamples += function.launches > 0 ? samples : 0;
        sums.allSamples += samples;
    }
    for (HotFunction& function : functions) {
        const Sums& sums = byCubin[function.names.cubin];
        function.timeNs = static_cast<double>(function.profile.kernelTimeNs);
        if (function.samples() > 0 && function.launches > 0)
            function.timeNs *= sums.kernelSamples / sums.allSamples;
        else if (function.samples() > 0)
            function.timeNs = sums.kernelNs * static_cast<double>(function.samples()) / sums.allSamples;
        function.share = totalNs > 0 ? function.timeNs / totalNs : 0;
    }
}

void addCounts(const Run& run, std::vector<HotFunction>& functions)
{
    for (const CountedFunction& counted : run.countedFunctions) {
        const Function& names = run[counted.function];
        const auto function = std::ranges::find_if(functions, [&](const HotFunction& each) {
            return each.names.symbol == names.symbol && (std::ranges::count(each.profile.kernels, counted.kernel) > 0 ||
                                                         (each.launches == 0 && each.isSameCode(names)));
        });
        if (function != functions.end() && !function->counts)
            function->counts = std::make_shared<const CountedFunction>(counted);
    }
}

} // namespace

Estimate estimate(const HotFunction& function, std::uint64_t samples)
{
    if (function.samples() == 0)
        return {};
    const auto all = static_cast<double>(function.samples());
    const double share = static_cast<double>(samples) / all;
    // The further end of Wilson's interval, which unlike the normal one is not empty at 0% and 100%.
    constexpr double z = 1.96;
    const double spread = z * z / all;
    const double centre = (share + spread / 2) / (1 + spread);
    const double halfWidth = std::sqrt(spread * share * (1 - share) + spread * spread / 4) / (1 + spread);
    Estimate result{samples, share, std::abs(centre - share) + halfWidth};
    if (function.timeNs > 0) {
        result.timeNs = share * function.timeNs;
        result.ofRun = share * function.share;
    }
    return result;
}

Hotspots hotspots(const Run& run, TimeRange range)
{
    SampleProfile profile = sampleProfile(run, range);
    Hotspots result{.samples = profile.samples,
                    .dropped = profile.dropped,
                    .periodLog2 = run.sampleIntervals.empty() ? 0 : run.sampleIntervals.back().periodLog2,
                    .asked = range,
                    .covered = profile.functions.empty() ? range : range.united(profile.covered)};
    for (FunctionProfile& function : profile.functions)
        result.functions.push_back({run[function.function], std::move(function)});
    addKernels(run, kernelTable(run, result.covered), result.functions);
    divideTime(result.functions);
    addCounts(run, result.functions);
    std::ranges::stable_sort(result.functions, std::greater(),
                             [](const HotFunction& f) { return std::pair(f.timeNs, f.samples()); });
    return result;
}

std::vector<const HotFunction*> functionsMatching(const Run& run, const Hotspots& hotspots, std::string_view pattern)
{
    const auto closeness = [&](const HotFunction& function) {
        if (std::ranges::any_of(function.profile.kernels,
                                [&](KernelId id) { return std::to_string(id.index()) == pattern; }))
            return 3;
        if (run[function.names.shortName] == pattern || run[function.names.symbol] == pattern)
            return 2;
        return contains(run[function.names.name], pattern) ? 1 : 0;
    };
    std::vector<const HotFunction*> matches;
    int best = 1;
    for (const HotFunction& function : hotspots.functions) {
        const int level = closeness(function);
        if (level > best)
            matches.clear();
        best = std::max(best, level);
        if (level == best)
            matches.push_back(&function);
    }
    return matches;
}

} // namespace wg
