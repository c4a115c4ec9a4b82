#include "core/analysis/screen/range_projection.h"

#include "tests/support/text_run.h"

#include <gmock/gmock.h>

namespace wg {
namespace {

using testing::ElementsAre;

/// "GPU row name begin-end" for each projected range.
std::vector<std::string> projected(const Run& run)
{
    std::vector<std::string> lines;
    for (const ProjectedLane& lane : projectRanges(run)) {
        for (std::size_t row = 0; row < lane.rows.size(); ++row) {
            lane.rows[row].forEach(TimeRange::all(), [&](const Event& event) {
                lines.push_back(std::to_string(lane.device.index()) + ' ' + std::to_string(row) + ' ' +
                                run[run[event.type].name] + ' ' + std::to_string(event.startNs) + '-' +
                                std::to_string(event.endNs()));
            });
        }
    }
    return lines;
}

TEST(RangeProjection, ARangeCoversTheWorkLaunchedInsideIt)
{
    EXPECT_THAT(projected(*test::runFromText(R"(
        range step 0 100
        range first 5 20 depth=1
        range empty 30 10 depth=1
        range second 50 40 depth=1
        call cudaLaunchKernel 10 5 corr=1
        call cudaGraphLaunch 60 5 corr=2
        call cudaLaunchKernel 100 5 corr=3
        kernel a 1000 100 corr=1
        kernel b 1200 500 corr=2 stream=20 graph
        kernel c 1300 100 corr=2 stream=21 graph
        kernel outside 2000 100 corr=3)")),
                ElementsAre("0 0 step 1000-1700", "0 1 first 1000-1100", "0 1 second 1200-1700"));
}

TEST(RangeProjection, ALightStepWithTheSameLaunchesGetsTheOperatorsOfADetailedOne)
{
    std::string text = "phase stacks 0 2000\nrange step 0 1000 repeat=9 every=1000\n"
                       "range aten::mm 5 30 operator repeat=2 every=1000\n";
    for (int step = 0; step < 9; ++step) {
        for (int i = 0; i < 3; ++i) {
            const std::string rest = " corr=" + std::to_string(1 + 3 * step + i) + (step < 2 ? " stack=f\n" : "\n");
            text += "call cudaLaunchKernel " + std::to_string(1000 * step + 10 + 15 * i) + " 5" + rest;
            text += std::string("kernel ") + (step == 8 ? "other " : "k ") +
                    std::to_string(1000 * step + 100 + 200 * i) + ' ' + std::to_string(100 + step) + rest;
        }
    }
    std::vector<std::string> lines = projected(*test::runFromText(text));
    std::erase_if(lines, [](const std::string& line) { return line.find("aten::mm") == std::string::npos; });
    ASSERT_EQ(lines.size(), 8U);
    EXPECT_EQ(lines[1], "0 0 aten::mm 1100-1401");
    EXPECT_EQ(lines[7], "0 0 aten::mm 7100-7407");
}

TEST(RangeProjection, OtherThreadsAndProcessesDoNotCount)
{
    EXPECT_THAT(projected(*test::runFromText(R"(
        range mine 0 100
        call cudaLaunchKernel 10 5 corr=1
        call cudaLaunchKernel 20 5 corr=2 thread=101
        call cudaLaunchKernel 30 5 corr=3
        kernel a 1000 100 corr=1
        kernel other 5000 100 corr=2
        kernel a 1200 100 corr=3
        process 200
        kernel stranger 9000 100 corr=1)")),
                ElementsAre("0 0 mine 1000-1300"));
}

TEST(RangeProjection, EachGpuHasItsOwn)
{
    EXPECT_THAT(projected(*test::runFromText(R"(
        range both 0 100
        call cudaLaunchKernel 10 5 corr=1 repeat=2 every=10
        kernel a 1000 100 corr=1
        kernel a 3000 100 corr=2 device=1)")),
                ElementsAre("0 0 both 1000-1100", "1 0 both 3000-3100"));
}

TEST(RangeProjection, ARangeMaySpanManyBatches)
{
    const RunPtr run = test::runFromText(R"(
        range all 0 10ms
        call cudaLaunchKernel 10 5 corr=1 repeat=150000 every=10
        call cudaLaunchKernel 9ms 5 corr=4000000000
        kernel a 1000 10 corr=1 repeat=150000 every=20
        kernel a 20ms 10 corr=4000000000)");
    EXPECT_THAT(projected(*run), ElementsAre("0 0 all 1000-20000010"));
    EXPECT_TRUE(projectRanges(*run, [] { return true; }).empty());
}

TEST(RangeProjection, PyTorchsBackwardPassBelongsToTheRangeThatCalledIt)
{
    wg::Run run = *test::runFromText(R"(
        range backward 0 100
        call cudaLaunchKernel 20 5 corr=1 thread=101
        kernel a 1000 100 corr=1)");
    EXPECT_THAT(projected(run), testing::IsEmpty());
    run.processes.at(0).threadNames[101] = "pt_autograd_0";
    EXPECT_THAT(projected(run), ElementsAre("0 0 backward 1000-1100"));
}

} // namespace
} // namespace wg
