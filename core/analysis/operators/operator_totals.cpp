#include "core/analysis/operators/operator_totals.h"

#include "core/model/hardware.h"

#include <cmath>
#include <set>

namespace wg {
namespace {

using Members = std::vector<const OperatorLaunches*>;

void add(std::optional<double>& sum, std::optional<double> part)
{
    if (part)
        sum = sum.value_or(0) + *part;
}

std::optional<double> ratio(std::optional<double> part, double whole)
{
    const double value = part.value_or(NAN) / whole;
    return std::isfinite(value) && value > 0 ? std::optional(value) : std::nullopt;
}

double peakComputeNsOf(const OperatorLaunches& launches)
{
    return second * ratio(launches.work.flops, launches.peakFlopsPerSecond.value_or(0)).value_or(0);
}

bool hasUnknownFlops(const OperatorLaunches& launches)
{
    using enum OperatorCategory;
    return launches.inputs.name.empty() ||
           (!launches.isCounted &&
            std::ranges::count(std::array{MatrixProduct, Convolution, Attention, Compiled, Custom}, launches.category) >
                0);
}

OperatorTotal totalOf(const Run& run, const Members& members, DurationNs allGpuNs)
{
    OperatorTotal total;
    std::map<KernelId, DurationNs> kernels;
    std::set<FrameId> modules;
    for (const OperatorLaunches* each : members) {
        const EventType& type = run[each->type];
        total.count += each->calls;
        accumulate(total.gpuNs, each->sum.totalNs);
        accumulate(total.carriedNs, each->isCarried ? each->sum.totalNs : 0);
        add(total.work.flops, each->work.flops);
        add(total.work.bytes, each->work.bytes);
        total.peakComputeNs += peakComputeNsOf(*each);
        total.peakFlopsPerSecond = std::max(total.peakFlopsPerSecond, each->peakFlopsPerSecond.value_or(0));
        // A copy to or from the host is limited by the link, and not by the memory.
        if (type.transfer != TransferKind::HostToDevice && type.transfer != TransferKind::DeviceToHost)
            total.peakMemoryNs +=
                second *
                ratio(each->work.bytes, Hardware::of(run, type.device).bytesPerSecond().value_or(0)).value_or(0);
        if (type.kernel.valid())
            accumulate(kernels[type.kernel], each->sum.totalNs);
        if (each->origin.module.valid())
            modules.insert(run[each->origin.module].frame);
    }
    total.main = *std::ranges::max(members, {}, [](const OperatorLaunches* each) { return each->sum.totalNs; });
    total.category = total.main.category;
    total.share = static_cast<double>(total.gpuNs) / static_cast<double>(std::max<DurationNs>(allGpuNs, 1));
    total.moduleCount = modules.size();
    total.kernels.assign(kernels.begin(), kernels.end());
    std::ranges::stable_sort(total.kernels, std::greater(), [](const auto& entry) { return entry.second; });
    return total;
}

/// Level 0 is by category, 1 by name, and 2 by inputs.
std::vector<OperatorTotal> totalsAt(int level, const Run& run,
                                    const std::vector<std::pair<OperatorCategory, const OperatorLaunches*>>& all,
                                    DurationNs allGpuNs)
{
    std::map<std::tuple<OperatorCategory, std::string_view, std::string_view, std::string_view>,
             std::decay_t<decltype(all)>>
        groups;
    for (const auto& [category, each] : all) {
        const OperatorInputs& in = each->inputs;
        groups[{category, level > 0 ? in.name : "", level > 1 ? in.shapes : "", level > 1 ? in.dtypes : ""}]
            .emplace_back(category, each);
    }
    std::vector<OperatorTotal> totals;
    for (const auto& [key, group] : groups) {
        Members members;
        for (const auto& entry : group)
            members.push_back(entry.second);
        OperatorTotal& total = totals.emplace_back(totalOf(run, members, allGpuNs));
        total.category = std::get<0>(key);
        total.inputs = level > 1 ? total.main.inputs : OperatorInputs{std::get<1>(key)};
        if (level < 2)
            total.children = totalsAt(level + 1, run, group, allGpuNs);
    }
    std::ranges::stable_sort(totals, std::greater(), &OperatorTotal::gpuNs);
    return totals;
}

} // namespace

std::string OperatorTotal::key() const
{
    return inputs.name.empty() ? categoryName(category)
                               : std::string(inputs.name)
                                     .append(children.empty() ? " " : "")
                                     .append(inputs.shapes)
                                     .append(inputs.dtypes);
}

std::optional<double> OperatorTotal::flopsPerSecond() const
{
    return ratio(work.flops, static_cast<double>(gpuNs) / second);
}

std::optional<double> OperatorTotal::bytesPerSecond() const
{
    return ratio(work.bytes, static_cast<double>(gpuNs) / second);
}

std::optional<double> OperatorTotal::computeShare() const
{
    return ratio(peakComputeNs, static_cast<double>(gpuNs));
}

std::optional<double> OperatorTotal::memoryShare() const
{
    return ratio(peakMemoryNs, static_cast<double>(gpuNs));
}

std::vector<OperatorTotal> OperatorTotals::byInputs() const
{
    std::vector<OperatorTotal> rows;
    for (const OperatorTotal& category : categories) {
        for (const OperatorTotal& named : category.children)
            rows.insert(rows.end(), named.children.begin(), named.children.end());
    }
    std::ranges::stable_sort(rows, std::greater(), &OperatorTotal::gpuNs);
    return rows;
}

OperatorTotals operatorTotals(const Run& run, std::span<const OperatorLaunches> launches)
{
    // An operator has one row, in the category where it has the most time.
    OperatorTotals totals;
    std::map<std::string_view, std::map<OperatorCategory, DurationNs>> categories;
    for (const OperatorLaunches& each : launches) {
        accumulate(totals.allGpuNs, each.sum.totalNs);
        accumulate(categories[each.inputs.name][each.category], each.sum.totalNs);
    }
    std::vector<std::pair<OperatorCategory, const OperatorLaunches*>> named;
    for (const OperatorLaunches& each : launches) {
        if (each.inputs.name.empty())
            continue;
        accumulate(totals.namedNs, each.sum.totalNs);
        accumulate(totals.carriedNs, each.isCarried ? each.sum.totalNs : 0);
        named.emplace_back(
            std::ranges::max_element(categories[each.inputs.name], {}, [](const auto& e) { return e.second; })->first,
            &each);
    }
    totals.categories = totalsAt(0, run, named, totals.allGpuNs);
    return totals;
}

std::optional<Roofline> roofsOf(const Run& run, std::span<const OperatorTotal> rows)
{
    Roofline chart;
    for (const OperatorTotal& row : rows) {
        const Hardware& hardware = Hardware::of(run, run[row.main.type].device);
        const double peak = row.peakFlopsPerSecond;
        if (peak <= 0 || !hardware.bytesPerSecond() ||
            std::ranges::count(chart.roofs, peak, &Roofline::Roof::operationsPerSecond) > 0)
            continue;
        chart.bytesPerSecond = hardware.bytesPerSecond().value_or(1);
        std::string name(matrixType(row.inputs));
        std::ranges::transform(name, name.begin(), [](unsigned char c) { return static_cast<char>(std::toupper(c)); });
        const bool isPlain = peak == hardware.flopsPerSecond(std::nullopt);
        chart.roofs.push_back(
            {isPlain ? "FP32" : "Tensor " + (name == "FP32" ? "TF32" : name), peak, peak / chart.bytesPerSecond});
    }
    return chart.roofs.empty() ? std::nullopt : std::optional(chart);
}

std::optional<FlopsUtilisation> flopsUtilisation(const Model& model)
{
    const Run& run = model.run();
    const Worker* busiest = model.coverage().busiest();
    if (!busiest || !hasOperators(run))
        return std::nullopt;
    const Steps& steps = model.steps();
    const TimeRange range = steps.steadyRange;
    double flops = 0;
    double peakNs = 0;
    double allNs = 0;
    double uncountedNs = 0;
    bool knowsPeaks = true;
    for (const OperatorLaunches& each : operatorLaunches(run, range)) {
        if (run[each.type].device != busiest->device || run[run[each.type].lane].process != busiest->process)
            continue;
        flops += each.work.flops.value_or(0);
        peakNs += peakComputeNsOf(each);
        knowsPeaks = knowsPeaks && (!each.work.flops || each.peakFlopsPerSecond);
        allNs += static_cast<double>(each.sum.totalNs);
        if (hasUnknownFlops(each))
            uncountedNs += static_cast<double>(each.sum.totalNs);
    }
    const auto timeNs = static_cast<double>(range.length() - steps.paused.lengthWithin(range));
    if (flops <= 0 || timeNs <= 0 || allNs <= 0)
        return std::nullopt;
    return FlopsUtilisation{flops / static_cast<double>(steps.countInSteadyRange()), flops / timeNs * second,
                            knowsPeaks ? std::optional(peakNs / timeNs) : std::nullopt, uncountedNs / allNs};
}

} // namespace wg
