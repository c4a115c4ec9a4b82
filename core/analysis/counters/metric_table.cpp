#include "core/analysis/counters/metric_table.h"

#include "core/analysis/kernels/kernel_table.h"
#include "core/analysis/kernels/kernel_throughput.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/format/names/named_metrics.h"
#include "core/format/names/track_names.h"
#include "core/model/hardware.h"

#include <cmath>
#include <fmt/format.h>

namespace wg {
namespace {

/// How to get a metric from a measurement.
struct Formula {
    MetricInfo info;
    std::vector<MetricId> source; ///< Alternatives: GPUs of different chips may share a run.
    std::vector<MetricId> divisor;
    double scale = 1;
    std::vector<double> densePeaks; ///< By GPU, for the peak of a tensor type; NaN where that is not known.
    std::vector<MetricId> hits;
    std::vector<MetricId> misses;

    double of(const Measurement& measurement) const
    {
        const auto read = [&](const std::vector<MetricId>& ids) -> double {
            for (const MetricValue& value : measurement.values) {
                if (std::find(ids.begin(), ids.end(), value.metric) != ids.end())
                    return value.value;
            }
            return NAN;
        };
        if (const double lookups = misses.empty() ? 0 : read(hits) + read(misses); lookups > 0)
            return 100 * read(hits) / lookups;
        const double value = scale * read(source) / (divisor.empty() ? 1 : read(divisor));
        if (!std::isfinite(value))
            return NAN;
        if (!densePeaks.empty())
            return std::min(densePeaks[measurement.device.index()], value);
        // The parts of a ratio can come from different passes, so with little traffic it can pass 100%.
        return info.kind == MetricInfo::Kind::Named && info.unit == "%" ? std::min(value, 100.0) : value;
    }
};

/// The hardware's own figure is that of sparse matrices for most types, even under the name `sparsity_off`.
std::vector<double> densePeaksOf(const Run& run, std::string_view metric)
{
    constexpr std::array types{"fp16", "bf16", "tf32", "fp8", "fp4", "int8", "fp16_sums"}; // By TensorType.
    std::vector<double> peaks;
    for (std::size_t type = 0; type < types.size(); ++type) {
        for (std::size_t i = 0;
             i < run.devices.size() && metric == fmt::format("tensor_{}_peak_per_cycle", types.at(type)); ++i) {
            const Hardware& hardware = Hardware::of(run, DeviceId(i));
            const double perSm = hardware.chip ? hardware.chip->tensorOperations.at(type) : 0;
            peaks.push_back(perSm > 0 ? perSm * hardware.gpu.smCount : NAN);
        }
    }
    return peaks;
}

std::vector<Formula> formulasOf(const Run& run)
{
    std::map<std::string, MetricId> ids;
    for (std::size_t i = 0; i < run.metrics.size(); ++i)
        ids.emplace(run.metrics[i].name, i);
    const auto present = [&](std::string_view alternatives) {
        std::vector<MetricId> found;
        for (const std::string& name : split(alternatives, '|')) {
            if (const auto id = ids.find(name); id != ids.end())
                found.push_back(id->second);
        }
        return found;
    };

    std::vector<Formula> formulas;
    for (const NamedMetric& named : namedMetrics()) {
        Formula formula{
            {std::string(named.name), std::string(named.title), std::string(named.unit), std::string(named.meaning)},
            present(named.source),
            present(named.divisor),
            named.scale,
            densePeaksOf(run, named.name),
            present(named.hits),
            present(named.misses)};
        if (!formula.source.empty() && formula.divisor.empty() == named.divisor.empty())
            formulas.push_back(std::move(formula));
    }
    for (const auto& [name, id] : ids)
        formulas.push_back({{name, name, run[id].unit, run[id].description, MetricInfo::Kind::Hardware}, {id}});
    return formulas;
}

double meanOf(const Formula& formula, const std::vector<const Measurement*>& measurements)
{
    double sum = 0;
    double count = 0;
    for (const Measurement* measurement : measurements) {
        if (const double value = formula.of(*measurement); !std::isnan(value)) {
            sum += value;
            ++count;
        }
    }
    return count > 0 ? sum / count : NAN;
}

std::string whyNotMeasured(const Run& run, const KernelRow& row, const std::map<StringId, std::string>& reasons)
{
    if (!run.asked("counters"))
        return {};
    if (row.graphCount == row.count)
        return "it runs only inside a CUDA graph, where CUPTI cannot measure one kernel";
    if (const auto reason = reasons.find(run[row.kernel].symbol); reason != reasons.end())
        return reason->second;
    if (std::any_of(run.notices.begin(), run.notices.end(),
                    [](const NoticeRecord& n) { return n.code == "counters-unavailable"; }))
        return "counters were not available; see the notices";
    return "it was not replayed, and did not repeat in a steady loop";
}

/// Short kernels vary by a microsecond or two, and one slightly slow pass says little.
bool differsByStep(const Measurement& measurement)
{
    std::vector<DurationNs> times = measurement.stepDurationsNs;
    if (times.size() < 2)
        return false;
    std::ranges::sort(times);
    const DurationNs longest = times[times.size() - (times.size() > 4 ? 2 : 1)];
    constexpr DurationNs noiseNs = 3 * microsecond;
    return longest - times.front() > times.front() / 4 + noiseNs ||
           times.back() - times.front() > times.front() + noiseNs;
}

/// Values from different methods are never mixed. The best are those of a whole round in a loop, then those of
/// replays, and then those of the longest round that ended early.
void keepBest(std::vector<const Measurement*>& measurements)
{
    const auto merit = [](const Measurement* m) {
        if (m->isReplay())
            return std::pair(m->launch > 0 ? 3 : 2, 0U);
        return std::pair(m->steps < m->passes ? 0 : (differsByStep(*m) ? 1 : 4), m->steps);
    };
    if (measurements.empty())
        return;
    const auto best = merit(std::ranges::max(measurements, {}, merit));
    std::erase_if(measurements, [&](const Measurement* m) { return merit(m) != best; });
}

} // namespace

std::optional<std::size_t> MetricTable::indexOf(std::string_view name) const
{
    const auto found =
        std::find_if(metrics.begin(), metrics.end(), [&](const MetricInfo& info) { return info.name == name; });
    return found == metrics.end() ? std::nullopt : std::optional<std::size_t>(found - metrics.begin());
}

const KernelMetrics* MetricTable::find(KernelId kernel) const
{
    const auto found =
        std::find_if(kernels.begin(), kernels.end(), [&](const KernelMetrics& k) { return k.kernel == kernel; });
    return found == kernels.end() ? nullptr : &*found;
}

std::optional<double> MetricTable::value(const KernelMetrics& kernel, std::string_view name) const
{
    const std::optional<std::size_t> index = indexOf(name);
    return index && !std::isnan(kernel.values[*index]) ? std::optional(kernel.values[*index]) : std::nullopt;
}

MetricTable metricTable(const Run& run, TimeRange range)
{
    std::map<KernelId, std::vector<const Measurement*>> byKernel;
    for (const Measurement& measurement : run.measurements)
        byKernel[measurement.kernel].push_back(&measurement);
    std::map<StringId, std::string> reasons;
    for (const UnmeasuredKernel& kernel : run.unmeasured)
        reasons[kernel.symbol] = kernel.reason;

    MetricTable table;
    const std::vector<Formula> formulas = run.measurements.empty() ? std::vector<Formula>() : formulasOf(run);
    const KernelThroughput sampled = kernelThroughput(run, range);
    for (const std::string_view name : sampled.tracks) {
        const track::Description about = track::describe(name);
        table.metrics.push_back(
            {std::string(name), std::string(about.title) + " (sampled)", std::string(about.unit),
             std::string(about.meaning) + " Averaged over the samples that this kernel had to itself.",
             MetricInfo::Kind::Sampled});
    }
    for (const Formula& formula : formulas)
        table.metrics.push_back(formula.info);

    for (const KernelRow& row : kernelTable(run, range).rows) {
        std::vector<const Measurement*>& measurements = byKernel[row.kernel];
        keepBest(measurements);
        KernelMetrics kernel{row.kernel, row.totalNs, measurements.size()};
        const auto averages = sampled.averages.find(row.kernel);
        kernel.values =
            averages != sampled.averages.end() ? averages->second : std::vector<double>(sampled.tracks.size(), NAN);
        for (const Formula& formula : formulas)
            kernel.values.push_back(meanOf(formula, measurements));
        if (measurements.empty()) {
            kernel.whyNot = whyNotMeasured(run, row, reasons);
        } else {
            const Measurement& last = *measurements.back();
            kernel.cold = last.launch == 0;
            kernel.passes = last.passes;
            kernel.steps = last.steps;
            kernel.stepsDiffer =
                std::ranges::any_of(measurements, [](const Measurement* m) { return differsByStep(*m); });
            kernel.runsInGraph = row.graphCount > 0;
        }
        table.kernels.push_back(std::move(kernel));
    }
    return table;
}

std::string describeMeasurement(const KernelMetrics& kernel)
{
    if (kernel.launches == 0)
        return "Not measured: " + kernel.whyNot + '.';
    std::string text =
        kernel.cold ? "Measured by a replay of its first launch, which may be cold."
                    : "Measured by a replay of " + formatCounted(kernel.launches, "warm launch", "warm launches") + '.';
    if (kernel.steps > 0 && !kernel.isPartial())
        text = "Measured over " + formatCounted(kernel.steps, "step") + ", with no replay.";
    else if (kernel.steps > 0)
        text = fmt::format("Some metrics are missing, because its loop gave only {} of the {} steps that they need.",
                           kernel.steps, kernel.passes);
    if (kernel.stepsDiffer)
        text += " Its time changed from step to step, so values from different passes may not fit together.";
    if (kernel.runsInGraph)
        text += " That was outside the CUDA graph in which it also runs.";
    return text;
}

MetricSeries metricSeries(const Run& run, KernelId kernel, std::string_view metric)
{
    MetricSeries series;
    const std::vector<Formula> formulas = formulasOf(run);
    const auto formula =
        std::find_if(formulas.begin(), formulas.end(), [&](const Formula& f) { return f.info.name == metric; });
    for (const Measurement& measurement : run.measurements) {
        if (const double value =
                formula != formulas.end() && measurement.kernel == kernel ? formula->of(measurement) : NAN;
            !std::isnan(value))
            series.points.push_back({measurement.timeNs, measurement.launch, value});
    }
    std::stable_sort(series.points.begin(), series.points.end(),
                     [](const auto& a, const auto& b) { return a.launch < b.launch; });

    const auto count = static_cast<double>(series.points.size());
    double meanLaunch = 0;
    for (const MetricSeries::Point& point : series.points) {
        series.mean += point.value / count;
        meanLaunch += static_cast<double>(point.launch) / count;
    }
    double valueSquares = 0;
    double launchSquares = 0;
    double products = 0;
    for (const MetricSeries::Point& point : series.points) {
        const double offset = static_cast<double>(point.launch) - meanLaunch;
        valueSquares += (point.value - series.mean) * (point.value - series.mean);
        launchSquares += offset * offset;
        products += offset * (point.value - series.mean);
    }
    if (count >= 2)
        series.variance = valueSquares / (count - 1);
    if (count >= 3 && launchSquares > 0 && series.mean != 0)
        series.drift = products / launchSquares *
                       static_cast<double>(series.points.back().launch - series.points.front().launch) / series.mean;
    return series;
}

AskedValues askedValues(const Run& run)
{
    AskedValues asked{.values = std::vector<std::vector<double>>(run.measurements.size())};
    const std::vector<Formula> formulas = formulasOf(run);
    for (const std::string& name : run.start.metrics) {
        const MetricSet* set = findMetricSet(name);
        for (const Formula& formula : formulas) {
            const NamedMetric* named = findNamedMetric(formula.info.name);
            const bool gotSuffix = !contains(name, ".") && formula.info.name.starts_with(name + '.');
            if (set ? !named || !isInSet(*named, *set) : formula.info.name != name && !gotSuffix)
                continue;
            asked.names.push_back(set ? formula.info.name : name);
            for (std::size_t i = 0; i < asked.values.size(); ++i)
                asked.values[i].push_back(formula.of(run.measurements[i]));
            if (!set)
                break;
        }
    }
    return asked;
}

std::string counterConditions(const Run& run)
{
    if (run.measurements.empty())
        return {};
    const std::vector<Formula> formulas = formulasOf(run);
    const auto clock =
        std::find_if(formulas.begin(), formulas.end(), [](const Formula& f) { return f.info.name == "sm_clock"; });
    std::vector<double> clocks;
    for (const Measurement& measurement : run.measurements) {
        if (const double hertz = clock != formulas.end() ? clock->of(measurement) : NAN; !std::isnan(hertz))
            clocks.push_back(hertz);
    }
    std::sort(clocks.begin(), clocks.end());
    const auto replays = static_cast<std::size_t>(
        std::count_if(run.measurements.begin(), run.measurements.end(), std::mem_fn(&Measurement::isReplay)));
    return fmt::format(
        "Each measured launch ran alone on the GPU, in {}. Caches were not flushed: {}. Clocks were not locked{}.",
        formatCounted(run.measurements.back().passes, "pass", "passes"),
        replays == 0                         ? "they were as the program left them"
        : replays == run.measurements.size() ? "the later passes of a replay find them warm"
                                             : "in a loop they were as the program left them, and in a replay warm",
        clocks.empty() ? "" : " (the SMs ran at about " + formatQuantity(clocks[clocks.size() / 2], "Hz") + ')');
}

} // namespace wg
