#include "core/analysis/counters/tensor_reading.h"

#include "core/analysis/kernels/occupancy.h"
#include "core/analysis/operators/operator_launches.h"
#include "core/base/text.h"
#include "core/base/units.h"

#include <cmath>
#include <fmt/format.h>

namespace wg {
namespace {

/// Kernels without a matrix instruction use the pipe a little, for FP16 arithmetic.
constexpr double leastPipeShare = 0.02;

constexpr double notableLoss = 0.1;
constexpr double busyPipeShare = 0.8;
constexpr double busyFeedShare = 0.6;

std::optional<double> neededOperations(const Run& run, KernelId kernel)
{
    std::optional<double> needed;
    for (const OperatorLaunches& launches : operatorLaunches(run)) {
        if (run[launches.type].kernel != kernel || launches.inputs.shapes.empty())
            continue;
        const std::optional<double> each = workOf(launches.inputs).flops;
        if (launches.category != OperatorCategory::MatrixProduct || !each || (needed && each != needed))
            return std::nullopt;
        needed = each;
    }
    return needed;
}

} // namespace

std::string TensorReading::describe() const
{
    std::vector<std::pair<double, std::string>> parts; // With the share of the tensor cores' time that each loses.
    const std::string busy = "The tensor pipe is " + formatPercent(pipeShare) + " busy";
    if (pipeShare >= busyPipeShare || !feed)
        parts.emplace_back(0, busy + '.');
    else if (feed->share >= busyFeedShare)
        parts.emplace_back(1 - pipeShare, fmt::format("{}, and waits for its operands: {} is at {}.", busy, feed->name,
                                                      formatPercent(feed->share)));
    else
        parts.emplace_back(1 - pipeShare,
                           fmt::format("{}, and no memory is near its limit ({} is at {}), so the time goes to latency "
                                       "and to the work around the main loop.",
                                       busy, feed->name, formatPercent(feed->share)));
    if (waves && waveFill && 1 - *waveFill >= notableLoss)
        parts.emplace_back(1 - *waveFill,
                           fmt::format("Its grid is {:.2f} waves, so SMs have no block for {} of the time.", *waves,
                                       formatPercent(1 - *waveFill)));
    if (tileFill && 1 - *tileFill >= notableLoss)
        parts.emplace_back(1 - *tileFill,
                           fmt::format("The matrices do not fill its tiles: {} of the operations are padding.",
                                       formatPercent(1 - *tileFill)));
    std::ranges::stable_sort(parts, std::greater(), [](const auto& part) { return part.first; });
    std::vector<std::string> sentences;
    for (auto& part : parts)
        sentences.push_back(std::move(part.second));
    return join(sentences, " ");
}

std::optional<TensorReading> tensorReading(const Run& run, const MetricTable& table, const KernelMetrics& kernel)
{
    const double pipeShare = table.value(kernel, "tensor_pipe").value_or(0) / 100;
    const double executed = tensorOperationsOf(table, kernel);
    if (pipeShare <= 0 || (executed == 0 && (pipeShare < leastPipeShare || table.value(kernel, "tensor_fp16"))))
        return std::nullopt;
    TensorReading reading{kernel.kernel, pipeShare};
    if (const std::optional<Occupancy> occupancy = occupancyOf(run, kernel.kernel); occupancy && occupancy->waves > 0) {
        // Blocks share their SM's tensor cores, so what counts is how evenly they spread over the SMs.
        const double blocksForEachSm = occupancy->waves * occupancy->blocksPerSm;
        reading.waves = occupancy->waves;
        reading.waveFill = blocksForEachSm / std::ceil(blocksForEachSm - 1e-9);
    }
    if (const std::optional<double> needed = neededOperations(run, kernel.kernel);
        needed && *needed <= 1.001 * executed)
        reading.tileFill = std::min(*needed / executed, 1.0);
    if (const std::optional<SpeedOfLight> speed = speedOfLight(table, kernel); speed && !speed->memories.empty()) {
        reading.feed = std::ranges::max(speed->memories, {}, &UnitLoad::share);
        if (reading.feed->name == std::string_view("L1"))
            reading.feed->name = "shared memory with L1";
    }
    return reading;
}

} // namespace wg
