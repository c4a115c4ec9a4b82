#include "core/analysis/counters/kernel_limits.h"

namespace wg {
namespace {

constexpr double boundShare = 0.6;
constexpr double limitShare = 0.8;

struct Arithmetic {
    const char* key;
    const char* name;
};

constexpr auto arithmetics = std::to_array<Arithmetic>({{"fp32", "FP32"},
                                                        {"fp64", "FP64"},
                                                        {"tensor_fp16", "Tensor FP16"},
                                                        {"tensor_fp16_sums", "Tensor FP16, FP16 sums"},
                                                        {"tensor_bf16", "Tensor BF16"},
                                                        {"tensor_tf32", "Tensor TF32"},
                                                        {"tensor_fp8", "Tensor FP8"},
                                                        {"tensor_fp4", "Tensor FP4"},
                                                        {"tensor_int8", "Tensor INT8"},
                                                        {"tensor_fp64", "Tensor FP64"}});

/// The metrics of a memory level.
struct Level {
    const char* name;
    const char* peakPerCycle;
    const char* clock;
    const char* bytes;
    const char* moreBytes = "";
};

constexpr auto levels = std::to_array<Level>({
    {"DRAM", "dram_peak_bytes_per_cycle", "dram_clock", "dram_read_bytes", "dram_write_bytes"},
    {"L2", "l2_peak_bytes_per_cycle", "l2_clock", "l2_bytes"},
    {"L1", "l1_peak_bytes_per_cycle", "sm_clock", "l1_bytes"},
});

std::optional<double> shareOf(const MetricTable& table, const KernelMetrics& kernel, std::string_view name)
{
    const std::optional<double> percent = table.value(kernel, name);
    return percent ? std::optional(*percent / 100) : std::nullopt;
}

double operationsOf(const MetricTable& table, const KernelMetrics& kernel, const std::string& key)
{
    const auto count = [&](const char* suffix) { return table.value(kernel, key + suffix).value_or(0); };
    return count("") + count("_add") + count("_mul") + 2 * count("_fma") +
           2 * (count("_add_packed") + count("_mul_packed") + 2 * count("_fma_packed"));
}

/// A peak rate at the median clock: clocks read high or low in kernels of a few microseconds.
double peakRate(const MetricTable& table, const std::string& perCycle, std::string_view clock)
{
    std::vector<double> rates;
    for (const KernelMetrics& kernel : table.kernels) {
        if (const double rate = table.value(kernel, perCycle).value_or(0) * table.value(kernel, clock).value_or(0);
            rate > 0)
            rates.push_back(rate);
    }
    std::sort(rates.begin(), rates.end());
    return rates.empty() ? 0 : rates[rates.size() / 2];
}

} // namespace

const char* className(KernelClass kind)
{
    constexpr std::array names{"latency-bound", "compute-bound", "memory-bound", "near the compute limit",
                               "near the memory limit"};
    return names.at(static_cast<std::size_t>(kind));
}

std::string describeLimit(KernelClass kind, const std::string& limit)
{
    if (limit.empty())
        return className(kind);
    return kind >= KernelClass::NearComputeLimit ? "near the " + limit + " limit" : "bound by " + limit;
}

KernelClass classify(double compute, double memory)
{
    if (std::max(compute, memory) >= limitShare)
        return compute > memory ? KernelClass::NearComputeLimit : KernelClass::NearMemoryLimit;
    if (std::max(compute, memory) >= boundShare)
        return compute > memory ? KernelClass::ComputeBound : KernelClass::MemoryBound;
    return KernelClass::LatencyBound;
}

std::optional<SpeedOfLight> speedOfLight(const MetricTable& table, const KernelMetrics& kernel)
{
    const std::optional<double> compute = shareOf(table, kernel, "compute_throughput");
    const std::optional<double> memory = shareOf(table, kernel, "memory_throughput");
    if (!compute || !memory)
        return std::nullopt;
    const auto measured = [&](std::initializer_list<UnitLoad> units) {
        std::vector<UnitLoad> loads;
        for (const UnitLoad& unit : units) {
            if (const std::optional<double> share = shareOf(table, kernel, unit.metric))
                loads.push_back({unit.name, unit.metric, *share});
        }
        return loads;
    };
    SpeedOfLight speed{*compute, *memory,
                       measured({{"FMA", "fma_pipe"},
                                 {"ALU", "alu_pipe"},
                                 {"FP64", "fp64_pipe"},
                                 {"Tensor", "tensor_pipe"},
                                 {"Special", "special_pipe"},
                                 {"Load, store", "load_store_pipe"}}),
                       measured({{"L1", "l1_throughput"}, {"L2", "l2_throughput"}, {"DRAM", "dram_throughput"}}),
                       classify(*compute, *memory)};
    std::ranges::stable_sort(speed.pipes, std::greater(), &UnitLoad::share);

    const bool isCompute = *compute > *memory;
    const std::vector<UnitLoad>& units = isCompute ? speed.pipes : speed.memories;
    const auto busiest = std::ranges::max_element(units, {}, &UnitLoad::share);
    if (speed.kind == KernelClass::LatencyBound || busiest == units.end() ||
        busiest->share < 0.9 * std::max(*compute, *memory))
        return speed;
    speed.limit = busiest->name + std::string(isCompute ? " pipe" : "");
    // Shared memory is a part of L1. Other accesses take at most a wavefront for each sector.
    double sectors = 0;
    for (const char* name : {"global_load_bytes", "global_store_bytes", "local_load_bytes", "local_store_bytes"})
        sectors += table.value(kernel, name).value_or(0) / 32;
    if (speed.limit == "L1" && table.value(kernel, "shared_wavefronts") > sectors)
        speed.limit = "shared memory";
    return speed;
}

std::optional<MemoryHierarchy> memoryHierarchy(const MetricTable& table, const KernelMetrics& kernel)
{
    const auto value = [&](std::string_view name) { return table.value(kernel, name); };
    MemoryHierarchy memory{value("global_load_bytes"),
                           value("global_store_bytes"),
                           value("local_load_bytes"),
                           value("local_store_bytes"),
                           value("l2_read_bytes"),
                           value("l2_write_bytes"),
                           value("dram_read_bytes"),
                           value("dram_write_bytes"),
                           shareOf(table, kernel, "l1_hit_rate"),
                           shareOf(table, kernel, "l2_hit_rate"),
                           value("shared_wavefronts")};
    if (const auto conflicts = value("shared_bank_conflicts"); conflicts && memory.sharedWavefronts > 0)
        memory.sharedConflictShare = std::min(*conflicts / *memory.sharedWavefronts, 1.0);
    return memory.globalLoad || memory.l2Read || memory.dramRead ? std::optional(memory) : std::nullopt;
}

const char* levelName(MemoryLevel level)
{
    return levels.at(static_cast<std::size_t>(level)).name;
}

double tensorOperationsOf(const MetricTable& table, const KernelMetrics& kernel)
{
    double operations = 0;
    for (const Arithmetic& arithmetic : arithmetics) {
        // Hopper counts those with FP16 sums among the others too.
        const std::string_view key = arithmetic.key;
        if (key.starts_with("tensor") && (key != "tensor_fp16_sums" || operationsOf(table, kernel, "tensor_fp16") == 0))
            operations += operationsOf(table, kernel, arithmetic.key);
    }
    return operations;
}

std::optional<Roofline> roofline(const MetricTable& table, MemoryLevel level)
{
    const Level& memory = levels.at(static_cast<std::size_t>(level));
    Roofline chart{.bytesPerSecond = peakRate(table, memory.peakPerCycle, memory.clock), .level = level};
    std::vector<std::string> keys;
    for (const Arithmetic& arithmetic : arithmetics) {
        const std::string key = arithmetic.key;
        const double peak = peakRate(table, key + "_peak_per_cycle", "sm_clock");
        const auto usesIt = [&](const KernelMetrics& kernel) { return operationsOf(table, kernel, key) > 0; };
        if (peak > 0 &&
            (!key.starts_with("tensor") || std::any_of(table.kernels.begin(), table.kernels.end(), usesIt))) {
            chart.roofs.push_back({arithmetic.name, peak, peak / chart.bytesPerSecond});
            keys.push_back(key);
        }
    }
    if (chart.bytesPerSecond <= 0 || chart.roofs.empty())
        return std::nullopt;

    double allNs = 0;
    for (const KernelMetrics& kernel : table.kernels)
        allNs += static_cast<double>(kernel.totalNs);
    for (const KernelMetrics& kernel : table.kernels) {
        Roofline::Point point{.kernel = kernel.kernel, .timeShare = static_cast<double>(kernel.totalNs) / allNs};
        double operations = 0;
        for (std::size_t roof = 0; roof < keys.size(); ++roof) {
            const double count = operationsOf(table, kernel, keys[roof]);
            if (count / chart.roofs[roof].operationsPerSecond >
                operations / chart.roofs[point.roof].operationsPerSecond) {
                operations = count;
                point.roof = roof;
            }
        }
        const std::optional<double> read = table.value(kernel, memory.bytes);
        const double seconds = table.value(kernel, "duration").value_or(0) / second;
        if (operations <= 0 || seconds <= 0 || !read || kernel.isPartial())
            continue;
        // A kernel whose data stays in L2 may move nothing, and still needs a place on the chart.
        point.intensity = operations / std::max(*read + table.value(kernel, memory.moreBytes).value_or(0), 32.0);
        point.operationsPerSecond = operations / seconds;
        point.shareOfRoof = point.operationsPerSecond / std::min(chart.roofs[point.roof].operationsPerSecond,
                                                                 point.intensity * chart.bytesPerSecond);
        chart.points.push_back(point);
    }
    return chart;
}

} // namespace wg
