#include "core/capture/counters/instruction_counter.h"

#include "core/capture/counters/metric_host.h"

#include <algorithm>
#include <array>
#include <mutex>

namespace wg::instruction_counter {
namespace {

using Record = InstructionCountsRecord;

constexpr auto metrics = std::to_array<std::pair<const char*, std::vector<std::uint64_t> Record::*>>({
    {"smsp__sass_inst_executed", &Record::executed},
    {"smsp__sass_thread_inst_executed", &Record::threadsExecuted},
    {"smsp__sass_sectors_mem_global", &Record::sectors},
    {"smsp__sass_sectors_mem_global_ideal", &Record::idealSectors},
    {"smsp__sass_l1tex_pipe_lsu_wavefronts_mem_shared", &Record::wavefronts},
    {"smsp__sass_l1tex_pipe_lsu_wavefronts_mem_shared_ideal", &Record::idealWavefronts},
});

using Configs = std::array<CUpti_SassMetrics_Config, metrics.size()>;

struct Configured {
    std::mutex mutex;
    std::map<std::uint32_t, Configs> byDevice;
    bool wasUndone = false;
};

Configured& configured()
{
    static auto& state = *new Configured; // Exit handlers use it.
    return state;
}

Result<Configs> configure(const Cupti& cupti, std::uint32_t device)
{
    Configured& state = configured();
    const std::scoped_lock lock(state.mutex);
    if (state.byDevice.contains(device))
        return state.byDevice[device];
    const auto chip = MetricHost::chipOf(cupti, device);
    WG_TRY(chip);
    Configs configs{};
    for (std::size_t i = 0; i < metrics.size(); ++i) {
        CUpti_SassMetrics_GetProperties_Params params{structSize<CUpti_SassMetrics_GetProperties_Params>, nullptr,
                                                      chip->c_str(), metrics.at(i).first};
        WG_TRY(cupti.check(cupti.cuptiSassMetricsGetProperties(&params), "looking up the instruction counts"));
        configs.at(i) = {params.metric.metricId, CUPTI_SASS_METRICS_OUTPUT_GRANULARITY_GPU};
    }
    CUpti_SassMetricsSetConfig_Params params{structSize<CUpti_SassMetricsSetConfig_Params>, nullptr, configs.size(),
                                             configs.data(), device};
    const CUptiResult result = cupti.cuptiSassMetricsSetConfig(&params);
    if (result != CUPTI_SUCCESS && state.wasUndone)
        return Error{"CUPTI counts them only in a process's first capture with counters, and until a context ends"};
    WG_TRY(cupti.check(result, "setting up the instruction counts"));
    return state.byDevice[device] = configs;
}

Result<Counts> read(const Cupti& cupti, CUcontext context, const Configs& configs)
{
    constexpr const char* action = "reading the instruction counts";
    CUpti_SassMetricsGetDataProperties_Params size{structSize<CUpti_SassMetricsGetDataProperties_Params>, nullptr,
                                                   context};
    WG_TRY(cupti.check(cupti.cuptiSassMetricsGetDataProperties(&size), action));
    std::vector<CUpti_SassMetrics_Data> rows(size.numOfPatchedInstructionRecords);
    std::vector<CUpti_SassMetrics_InstanceValue> values(rows.size() * size.numOfInstances);
    if (values.empty())
        return Counts();
    for (std::size_t i = 0; i < rows.size(); ++i)
        rows[i].pInstanceValues = &values[i * size.numOfInstances];
    CUpti_SassMetricsFlushData_Params flush{
        structSize<CUpti_SassMetricsFlushData_Params>, nullptr, context, rows.size(), size.numOfInstances, rows.data()};
    WG_TRY(cupti.check(cupti.cuptiSassMetricsFlushData(&flush), action));

    std::map<std::string_view, std::map<std::uint32_t, std::array<std::uint64_t, metrics.size()>>> sums;
    for (const CUpti_SassMetrics_Data& row : rows) {
        for (const CUpti_SassMetrics_InstanceValue& value : std::span(row.pInstanceValues, size.numOfInstances)) {
            const auto* metric = std::ranges::find(configs, value.metricId, &CUpti_SassMetrics_Config::metricId);
            if (value.value != 0 && row.functionName && metric != configs.end())
                sums[row.functionName][row.pcOffset].at(metric - configs.begin()) += value.value;
        }
    }
    Counts counts;
    for (const auto& [symbol, byOffset] : sums) {
        Record& record = counts[std::string(symbol)];
        for (const auto& [offset, sum] : byOffset) {
            record.pcOffsets.push_back(offset);
            for (std::size_t i = 0; i < metrics.size(); ++i)
                (record.*metrics.at(i).second).push_back(sum.at(i));
        }
    }
    return counts;
}

} // namespace

Status begin(const Cupti& cupti, CUcontext context, std::uint32_t device)
{
    if (!cupti.cuptiSassMetricsEnable)
        return Error{"CUPTI " + cupti.release() + " cannot count them. " + cuptiRemedy(12)};
    WG_TRY(configure(cupti, device));
    CUpti_SassMetricsEnable_Params params{structSize<CUpti_SassMetricsEnable_Params>, nullptr, context, 1};
    return cupti.check(cupti.cuptiSassMetricsEnable(&params), "starting the instruction counts");
}

Result<Counts> end(const Cupti& cupti, CUcontext context, std::uint32_t device)
{
    const Result<Configs> configs = configure(cupti, device);
    WG_TRY(configs);
    Result<Counts> counts = read(cupti, context, *configs);
    CUpti_SassMetricsDisable_Params params{structSize<CUpti_SassMetricsDisable_Params>, nullptr, context};
    WG_TRY(cupti.check(cupti.cuptiSassMetricsDisable(&params), "stopping the instruction counts"));
    return counts;
}

void unconfigure(const Cupti& cupti)
{
    Configured& state = configured();
    const std::scoped_lock lock(state.mutex);
    for (const auto& entry : std::exchange(state.byDevice, {})) {
        CUpti_SassMetricsUnsetConfig_Params params{structSize<CUpti_SassMetricsUnsetConfig_Params>, nullptr,
                                                   entry.first};
        cupti.cuptiSassMetricsUnsetConfig(&params);
        state.wasUndone = true;
    }
}

} // namespace wg::instruction_counter
