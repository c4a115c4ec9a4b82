#include "tests/standin/cupti/cupti.h"

#include <cupti_sass_metrics.h>

#include <algorithm>
#include <cstdlib>
#include <mutex>

// SASS metrics. Each warp executes the instructions at 0x10 and 0x40 once. The second touches 32 sectors where 4 would
// do, and takes 2 wavefronts for 1.

using namespace standin;

namespace {

constexpr auto metrics = std::to_array<std::pair<std::string_view, std::uint64_t>>({
    {"smsp__sass_inst_executed", 1},
    {"smsp__sass_thread_inst_executed", 32},
    {"smsp__sass_sectors_mem_global", 32},
    {"smsp__sass_sectors_mem_global_ideal", 4},
    {"smsp__sass_l1tex_pipe_lsu_wavefronts_mem_shared", 2},
    {"smsp__sass_l1tex_pipe_lsu_wavefronts_mem_shared_ideal", 1},
});

struct Row {
    const char* function;
    std::uint32_t offset;
    CUpti_SassMetrics_InstanceValue value;
};

struct Counter {
    std::mutex mutex;
    std::vector<std::uint32_t> configuredDevices;
    bool isConfigured = false;
    CUcontext context = nullptr;
    std::vector<Row> rows;
};

} // namespace

bool standin::countInstructions(const Work& kernel)
{
    auto& counter = everlasting<Counter>();
    const std::scoped_lock lock(counter.mutex);
    if (counter.context != kernel.context)
        return false;
    checkMeasurable(kernel);
    const std::uint64_t warps =
        isTracingSerially() && !hasFault("no-instructions") ? kernel.grid[0] * kernel.block[0] / 32 : 0;
    for (std::size_t id = 0; id < metrics.size(); ++id) {
        counter.rows.push_back({kernel.function->name.c_str(), 0x40, {id, warps * metrics.at(id).second}});
        if (id < 2)
            counter.rows.push_back({kernel.function->name.c_str(), 0x10, {id, warps * metrics.at(id).second}});
    }
    return true;
}

CUptiResult cuptiSassMetricsGetProperties(CUpti_SassMetrics_GetProperties_Params* params)
{
    const auto* found =
        std::ranges::find(metrics, params->pMetricName, [](const auto& metric) { return metric.first; });
    params->metric.metricId = found - metrics.begin();
    return found != metrics.end() ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_METRIC_NAME;
}

CUptiResult cuptiSassMetricsSetConfig(CUpti_SassMetricsSetConfig_Params* params)
{
    auto& counter = everlasting<Counter>();
    const std::scoped_lock lock(counter.mutex);
    if (std::ranges::count(counter.configuredDevices, params->deviceIndex) > 0)
        return CUPTI_ERROR_OUT_OF_MEMORY;
    counter.configuredDevices.push_back(params->deviceIndex);
    counter.isConfigured = true;
    std::atexit([] {
        if (everlasting<Counter>().isConfigured && !hasContext())
            misuse("SASS metrics are still configured at the exit, and their context is gone");
    });
    return CUPTI_SUCCESS;
}

CUptiResult cuptiSassMetricsUnsetConfig(CUpti_SassMetricsUnsetConfig_Params* /*params*/)
{
    everlasting<Counter>().isConfigured = false;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiSassMetricsEnable(CUpti_SassMetricsEnable_Params* params)
{
    auto& counter = everlasting<Counter>();
    const std::scoped_lock lock(counter.mutex);
    counter.context = counterAccess() == CUPTI_SUCCESS ? params->ctx : nullptr;
    return counterAccess();
}

CUptiResult cuptiSassMetricsDisable(CUpti_SassMetricsDisable_Params* /*params*/)
{
    auto& counter = everlasting<Counter>();
    const std::scoped_lock lock(counter.mutex);
    counter.context = nullptr;
    counter.rows.clear();
    return CUPTI_SUCCESS;
}

CUptiResult cuptiSassMetricsGetDataProperties(CUpti_SassMetricsGetDataProperties_Params* params)
{
    params->numOfPatchedInstructionRecords = everlasting<Counter>().rows.size();
    params->numOfInstances = 1;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiSassMetricsFlushData(CUpti_SassMetricsFlushData_Params* params)
{
    CUpti_SassMetrics_Data* data = params->pMetricsData;
    for (const Row& row : everlasting<Counter>().rows) {
        data->functionName = row.function;
        data->pcOffset = row.offset;
        *data++->pInstanceValues = row.value;
    }
    return CUPTI_SUCCESS;
}
