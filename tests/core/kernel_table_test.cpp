#include "core/analysis/kernels/kernel_table.h"
#include "core/analysis/kernels/occupancy.h"
#include "core/analysis/time/summary.h"
#include "core/model/hardware.h"
#include "core/store/launch_links.h"
#include "tests/support/test_files.h"
#include "tests/support/text_run.h"

#include <gtest/gtest.h>

namespace wg {
namespace {

TEST(Summary, BusyTimeIsAUnionAndThePartsAddUp)
{
    const Summary summary = summarize(*test::runFromText(R"(
        kernel a 100 100
        kernel b 150 100 stream=8
        copy h2d 200 100 bytes=64 stream=9
        pause Replaying 400 200
        kernel a 550 50 replayed
        kernel a 700 100
        end 1000)"));
    EXPECT_EQ(summary.kernels, 4U);
    EXPECT_EQ(summary.kernelTimeNs, 350);
    EXPECT_EQ(summary.memcpys, 1U);
    const GpuTime& gpu = summary.gpus.at(0);
    EXPECT_EQ(gpu.kernelNs, 300);
    EXPECT_EQ(gpu.transferNs, 50);
    EXPECT_EQ(gpu.pausedNs, 150);
    EXPECT_EQ(gpu.idleNs, 200);
    EXPECT_EQ(gpu.outsideNs, 300);
}

TEST(KernelTable, RanksVariantsAndKeepsReplaysOutOfTheSpread)
{
    const RunPtr run = test::runFromText(R"(
        kernel gemm 0 900 replayed
        kernel gemm 1000 10
        kernel gemm 2000 30
        kernel gemm 3000 100 grid=8
        kernel once 4000 7 replayed)");
    const std::vector<KernelRow> rows = kernelTable(*run).rows;
    ASSERT_EQ(rows.size(), 3U);
    EXPECT_EQ(std::tuple(rows[0].count, rows[0].totalNs, rows[0].medianNs, rows[0].maxNs), std::tuple(3U, 940, 20, 30));
    EXPECT_EQ(rows[1].totalNs, 100);
    EXPECT_EQ(rows[2].medianNs, 7);
    EXPECT_EQ(kernelTable(*run, {1005, 3000}).rows.at(0).totalNs, 30);
}

TEST(KernelTable, ALargeRunGetsAQuickMedianAndSaysSo)
{
    const RunPtr run =
        test::runFromText("kernel k 0 10 repeat=700000 every=100\nkernel k 70ms 50 repeat=400000 every=100");
    const KernelTable quick = kernelTable(*run);
    EXPECT_FALSE(quick.mediansAreExact);
    EXPECT_EQ(quick.rows.at(0).medianNs, 10);
    EXPECT_TRUE(kernelTable(*run, TimeRange::all(), Medians::Exact).mediansAreExact);
}

TEST(Occupancy, NamesItsLimiter)
{
    const RunPtr run = test::runFromText(R"(
        kernel full 0 1 grid=2112
        kernel registers 1 1 regs=128
        kernel shared 2 1 shared=102400
        kernel narrow 3 1 block=32 grid=1)");
    const auto of = [&](const char* name) { return occupancyOf(*run, test::kernelNamed(*run, name)).value(); };
    EXPECT_EQ(std::tuple(of("full").theoretical, of("full").waves, of("full").limiter),
              std::tuple(1.0, 2.0, OccupancyLimiter::None));
    EXPECT_EQ(std::tuple(of("registers").theoretical, of("registers").limiter),
              std::tuple(0.25, OccupancyLimiter::Registers));
    EXPECT_EQ(std::tuple(of("shared").blocksPerSm, of("shared").limiter),
              std::tuple(2, OccupancyLimiter::SharedMemory));
    EXPECT_EQ(of("narrow").limiter, OccupancyLimiter::BlockSize);
    EXPECT_DOUBLE_EQ(of("narrow").fill, 1.0 / 132 / 64);
}

TEST(Occupancy, SaysWhatMustGoForTheNextStep)
{
    const RunPtr run = test::runFromText(R"(
        kernel full 0 1
        kernel registers 1 1 regs=56
        kernel shared 2 1 shared=102400
        kernel both 3 1 regs=128 shared=102400
        kernel narrow 4 1 block=32)");
    const auto of = [&](const char* name) {
        const Kernel& kernel = (*run)[test::kernelNamed(*run, name)];
        const std::optional<OccupancyStep> step = nextOccupancyStep(gpuOf(*run, kernel), kernel.shape);
        return step ? describeOccupancyStep(kernel.shape, *step) : "";
    };
    EXPECT_EQ(of("full"), "");
    // Five blocks of 256 threads share 65,536 registers, in units of 8. Three share 228 KiB, and each needs 1 KiB more.
    EXPECT_EQ(of("registers"), "For 62.5%, 8 registers must go (48 at most).");
    EXPECT_EQ(of("shared"), "For 37.5%, 25,600 bytes of shared memory must go (76,800 at most).");
    EXPECT_EQ(
        of("both"),
        "For 37.5%, 48 registers must go (80 at most) and 25,600 bytes of shared memory must go (76,800 at most).");
    EXPECT_EQ(of("narrow"), "For 100%, a block must have 64 threads.");
}

TEST(LaunchLinks, GoBothWaysAndStayInTheirProcess)
{
    const RunPtr run = test::runFromText(R"(
        call cudaLaunchKernel 0 5 corr=1 repeat=30000 every=10
        call cudaGraphLaunch 1ms 5 corr=40000
        kernel k 2ms 5 corr=1 repeat=30000 every=10
        kernel node 3ms 5 corr=40000 graph
        kernel node 4ms 5 corr=40000 graph stream=50
        process 200
        kernel other 5ms 5 corr=40000)");
    const Row& stream = *run->gpuRows(DeviceId(0)).at(0);
    EXPECT_EQ(launchOf(*run, stream.from(2 * millisecond + 70).event()).value().startNs, 70);
    const Event graphLaunch = launchOf(*run, stream.from(3 * millisecond).event()).value();
    EXPECT_EQ(workOf(*run, graphLaunch).size(), 2U);
    EXPECT_FALSE(launchOf(*run, run->lanes.back().rows.at(0).from(0).event()));
}

} // namespace
} // namespace wg
