#include "core/analysis/counters/kernel_limits.h"
#include "core/analysis/kernels/gpu_load.h"
#include "core/capture/counters/metric_request.h"
#include "tests/support/test_files.h"
#include "tests/support/text_run.h"

#include <gmock/gmock.h>

namespace wg {
namespace {

using testing::ElementsAre;

std::optional<double> valueOf(const Run& run, const char* kernel, const char* metric)
{
    const MetricTable table = metricTable(run);
    return table.value(*table.find(test::kernelNamed(run, kernel)), metric);
}

TEST(MetricRequest, TakesTheChipsOwnNameAndReportsWhatItLacks)
{
    const auto blackwell = [](const std::string& name) {
        const bool has = name.starts_with("gpu__time") || name.starts_with("dram__bytes_op_");
        return has ? std::optional(MetricRecord{name}) : std::nullopt;
    };
    const MetricRequest request =
        resolveMetrics({"dram_read_bytes", "ipc", "dram_read_bytes", "control flow"}, blackwell);
    EXPECT_THAT(request.names(), ElementsAre("gpu__time_duration.sum", "dram__bytes_op_read.sum"));
    EXPECT_THAT(request.missing, ElementsAre("ipc"));
}

TEST(MetricRequest, OverheadComesOffTimesAndRatesButNotOffCountsOrClocks)
{
    const MetricRequest request =
        resolveMetrics({"sm__cycles_elapsed.max", "dram_throughput", "dram_read_throughput", "dram_read_bytes",
                        "sm_clock", "achieved_occupancy", "dram__bytes.sum.peak_sustained_elapsed.per_second"},
                       [](const std::string& name) { return MetricRecord{name}; });
    std::vector<double> values{8000, 16000, 30, 3e11, 2400, 2e9, 50, 3e12};
    request.subtractOverhead(values, 2000);
    EXPECT_THAT(values, testing::Pointwise(testing::FloatEq(), {6e3, 12e3, 40.0, 4e11, 2400.0, 2e9, 50.0, 3e12}));
}

TEST(MetricTable, TheL2HitRateComesFromHitsAndMissesWhereARecordingHasThem)
{
    const RunPtr run = test::runFromText(
        "kernel varies 0 10\nkernel older 20 10\nmeasure older 20 lts__t_sector_hit_rate.pct=80\nmeasure varies 0 "
        "lts__t_sector_hit_rate.pct=103 lts__t_sectors_lookup_hit.sum=950 lts__t_sectors_lookup_miss.sum=50");
    EXPECT_EQ(valueOf(*run, "varies", "l2_hit_rate"), 95);
    EXPECT_EQ(valueOf(*run, "varies", "lts__t_sector_hit_rate.pct"), 103);
    EXPECT_EQ(valueOf(*run, "older", "l2_hit_rate"), 80);

    const auto chip = [](const std::string& name) { return MetricRecord{name}; };
    EXPECT_THAT(resolveMetrics({"l2_hit_rate"}, chip).names(), testing::Contains("lts__t_sectors_lookup_miss.sum"));
}

TEST(MetricTable, WorksOutNamedMetricsFromWarmLaunches)
{
    const RunPtr run = test::runFromText(R"(
        kernel k 0 10
        kernel once 20 10
        measure k 0 launch=0 smsp__thread_inst_executed.sum=3200 smsp__inst_executed.sum=100
        measure k 1 launch=1 smsp__thread_inst_executed.sum=800 smsp__inst_executed.sum=100
        measure once 20 smsp__thread_inst_executed.sum=0 smsp__inst_executed.sum=0)");
    EXPECT_EQ(valueOf(*run, "k", "warp_execution_efficiency"), 25);
    EXPECT_EQ(valueOf(*run, "once", "instructions"), 0);
    EXPECT_EQ(valueOf(*run, "once", "warp_execution_efficiency"), std::nullopt);
    EXPECT_EQ(valueOf(*run, "k", "ipc"), std::nullopt);
}

TEST(MetricTable, ASeriesHasMeanVarianceAndDrift)
{
    const RunPtr run = test::runFromText(R"(
        measure k 0 launch=0 a__b.sum=90
        measure k 1 launch=1 a__b.sum=100
        measure k 2 launch=2 a__b.sum=110)");
    const MetricSeries series = metricSeries(*run, KernelId(0), "a__b.sum");
    EXPECT_DOUBLE_EQ(series.mean, 100);
    EXPECT_DOUBLE_EQ(series.variance.value(), 100);
    EXPECT_DOUBLE_EQ(series.drift.value(), 0.2);
}

TEST(MetricTable, ASampleCountsOnlyForAKernelThatHadItAlone)
{
    const RunPtr run = test::runFromText(R"(
        kernel long 0 2500us
        kernel short 2500us 300us
        point pm.dram_read 0 80
        point pm.dram_read 1ms 60
        point pm.dram_read 2ms 10
        point pm.dram_read 3ms 0)");
    EXPECT_EQ(valueOf(*run, "long", "pm.dram_read"), 70);
    EXPECT_EQ(valueOf(*run, "short", "pm.dram_read"), std::nullopt);
}

TEST(Roofline, PlacesAKernelUnderTheRoofThatHoldsItBack)
{
    const RunPtr run = test::runFromText(
        "kernel k 0 1ms\n"
        "measure k 0 gpu__time_duration.sum=1e6 sm__cycles_elapsed.avg.per_second=1e9 dram__bytes_read.sum=1e8 "
        "dram__bytes.sum.peak_sustained=1000 dram__cycles_elapsed.avg.per_second=1e9 "
        "sm__sass_thread_inst_executed_op_ffma_pred_on.sum=1e9 "
        "sm__sass_thread_inst_executed_op_ffma_pred_on.sum.peak_sustained=1e4 "
        "sm__sass_thread_inst_executed_op_dfma_pred_on.sum=1e8 "
        "sm__sass_thread_inst_executed_op_dfma_pred_on.sum.peak_sustained=200");
    const Roofline chart = roofline(metricTable(*run)).value();
    const Roofline::Point& point = chart.points.at(0);
    EXPECT_EQ(chart.roofs.at(point.roof).name, "FP64");
    EXPECT_DOUBLE_EQ(point.intensity, 2);
    EXPECT_DOUBLE_EQ(point.shareOfRoof, 0.5);
}

TEST(GpuLoad, NvmlsAveragesSayNothingOfShortStretchesBetweenPauses)
{
    const GpuLoad load = gpuLoads(*test::runFromText(R"(
        kernel k 0 30ms
        pause Reading 30ms 1s
        kernel k 1030ms 30ms
        point nvml.utilisation 0 3
        point nvml.sm_activity 0 3)"))
                             .at(0);
    EXPECT_EQ(load.kernelShare, 1);
    EXPECT_EQ(load.utilisation, std::nullopt);
    EXPECT_EQ(load.smActivity, std::nullopt);
}

TEST(GpuLoad, LeavesOutPausesAndSetsCommunicationApart)
{
    const GpuLoad load = gpuLoads(*test::runFromText(R"(
        kernel half 0 1s grid=66
        pause Replaying 1s 5s
        kernel ncclDevKernel_AllReduce 6s 1s
        point nvml.utilisation 0 100
        point nvml.utilisation 1s 0
        point nvml.utilisation 6s 100
        point nvml.throttle_reasons 2s 5)"))
                             .at(0);
    EXPECT_EQ(load.utilisation, 1);
    EXPECT_EQ(load.kernelShare, 1);
    EXPECT_EQ(load.realLoad, 0.25);
    EXPECT_EQ(load.communicationShare, 0.5);
    EXPECT_EQ(load.smActivity, std::nullopt);
    EXPECT_THAT(load.throttleReasons, ElementsAre("power cap"));
}

} // namespace
} // namespace wg
