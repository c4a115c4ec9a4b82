#include "core/analysis/kernels/launch_durations.h"
#include "core/analysis/time/busy_slices.h"
#include "tests/support/test_files.h"
#include "tests/support/text_run.h"

#include <gtest/gtest.h>

namespace wg::test {
namespace {

double countedIn(const LaunchDurations& durations, double fromNs = 0, double toNs = 1e18)
{
    double sum = 0;
    for (const LaunchDurations::Bin& bin : durations.histogram)
        sum += bin.toNs > fromNs && bin.fromNs < toNs ? bin.launches : 0;
    return sum;
}

TEST(LaunchDurations, SeparatesTwoModesAndSetsAnOutlierAside)
{
    const RunPtr run = runFromText(R"(
        kernel a 0 50ms
        kernel a 100ms 10us repeat=300 every=1ms
        kernel other 100500us 15us repeat=300 every=1ms
        kernel a 500ms 20us repeat=100 every=1ms
        kernel a 700ms 90ms replayed)");
    const LaunchDurations durations = launchDurations(*run, kernelNamed(*run, "a"));
    EXPECT_EQ(durations.launches, 401);
    EXPECT_EQ(countedIn(durations, 9'000, 11'000), 300);
    EXPECT_EQ(countedIn(durations, 19'000, 21'000), 100);
    EXPECT_EQ(durations.outliers, 1);
    EXPECT_FALSE(durations.estimated);
    EXPECT_EQ(durations.longest->range(), (TimeRange{0, 50 * millisecond}));
    EXPECT_EQ(durations.overTime.back().meanNs, 20'000);
}

TEST(LaunchDurations, TakesTheLaunchesThatStartInTheRange)
{
    const RunPtr run = runFromText("kernel a 0 500us repeat=10 every=1ms");
    const KernelId kernel = kernelNamed(*run, "a");
    EXPECT_EQ(launchDurations(*run, kernel, {100 * microsecond, 3 * millisecond}).launches, 2);
    EXPECT_FALSE(launchDurations(*run, kernel, {second, 2 * second}).longest);
}

TEST(LaunchDurations, UsesReplayedLaunchesOnlyIfThereIsNoOther)
{
    const RunPtr run = runFromText("kernel a 0 0 replayed");
    EXPECT_EQ(countedIn(launchDurations(*run, kernelNamed(*run, "a"))), 1);
}

TEST(LaunchDurations, GrowsItsBinsOverAWideRange)
{
    const RunPtr run = runFromText("kernel a 0 1us repeat=50 every=1ms\nkernel a 1s 900us repeat=50 every=1ms");
    const LaunchDurations durations = launchDurations(*run, kernelNamed(*run, "a"));
    EXPECT_TRUE(durations.logarithmic);
    EXPECT_EQ(countedIn(durations, 0, 1'300), 50);
    EXPECT_EQ(countedIn(durations), 100);
}

TEST(LaunchDurations, OverItsBudgetStillCoversEveryLaunch)
{
    const RunPtr run = runFromText(R"(
        kernel a 0 2us repeat=100000 every=10us
        kernel a 1000ms 7ms
        kernel a 1010ms 4us repeat=100000 every=10us)");
    const LaunchDurations durations = launchDurations(*run, kernelNamed(*run, "a"), TimeRange::all(), 50'000);
    EXPECT_TRUE(durations.estimated);
    EXPECT_NEAR(countedIn(durations, 0, 3'000), 100'000, 20'000);
    std::uint64_t launches = 0;
    for (const LaunchDurations::Slice& slice : durations.overTime)
        launches += slice.launches;
    EXPECT_EQ(launches, 200'001);
    EXPECT_EQ(durations.longest->startNs, second);
}

TEST(BusySlices, TellKernelsFromCopiesAndLeavePausesOutOfTheShare)
{
    const RunPtr run = runFromText("kernel a 0 5ms\ncopy h2d 4ms 4ms stream=8\npause replay 10ms 4ms\nend 20ms");
    const std::vector<BusySlice> slices = busySlices(*run, TimeRange::all(), 2);
    ASSERT_EQ(slices.size(), 2);
    EXPECT_DOUBLE_EQ(slices[0].kernels, 0.5);
    EXPECT_DOUBLE_EQ(slices[0].transfers, 0.3);
    EXPECT_EQ(slices[1].kernels, 0);
    EXPECT_DOUBLE_EQ(busyShare(summarize(*run)), 0.5);
    EXPECT_TRUE(busySlices(*run, {second, 2 * second}, 2).empty());
}

} // namespace
} // namespace wg::test
