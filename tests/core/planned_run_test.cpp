#include "core/advice/advice.h"
#include "core/analysis/hotspots/missing_samples.h"
#include "core/analysis/hotspots/sampled_work.h"
#include "core/analysis/screen/event_facts.h"
#include "core/analysis/stacks/flame.h"
#include "tests/support/test_files.h"
#include "tests/support/text_run.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

// How a run is read in which the capture plan had the costly collectors on for only a few steps.

namespace wg {
namespace {

using testing::HasSubstr;
using testing::UnorderedElementsAre;

/// Each step loads for 6 ms and then runs `gemm` from two places. The 5 detailed steps take 14 ms, the 3 sampled ones
/// 12 ms, and the light ones 10 ms.
RunPtr plannedRun(int lightSteps, const std::string& more = {})
{
    std::string text = "phase stacks 0 70ms calls=10 cost=30us\nphase hotspots 0 106ms\n" + more + '\n';
    int beginUs = 0;
    for (int step = 0; step < 8 + lightSteps; ++step) {
        const bool isDetailed = step < 5;
        const int loadUs = isDetailed ? 10'000 : step < 8 ? 8000 : 6000;
        const int workUs = beginUs + loadUs;
        text += fmt::format("range step {}us {}us\n", beginUs, loadUs + 4000);
        if (isDetailed)
            text += fmt::format("host train.py/load.py {}us {}us\n", beginUs, loadUs - 20);
        for (const int i : {0, 1}) {
            const std::string stack = !isDetailed ? ""
                                      : i == 0    ? "stack=train.py/forward.py"
                                                  : "stack=train.py/backward.py";
            text += fmt::format("call cudaLaunchKernel {}us 5us corr={} {}\n", workUs - 20 + 10 * i, 2 * step + i + 1,
                                stack);
            text += fmt::format("kernel gemm {}us {}ms corr={} {}\n", workUs + 1000 * i, 1 + 2 * i, 2 * step + i + 1,
                                stack);
        }
        text += fmt::format("call cudaDeviceSynchronize {}us 4ms\n", workUs);
        beginUs = workUs + 4000;
    }
    return test::runFromText(text);
}

/// Ten sampled steps of 4 ms of GPU work. The host takes `hostUs` before each, and its launch is held up for 2 ms.
RunPtr heldUpRun(int hostUs, bool byReading)
{
    std::string text = "profiled\n";
    for (int step = 0, us = 0; step < 10; ++step) {
        text += fmt::format("range step {}us {}us\n", us, hostUs + 6000);
        us += hostUs;
        text += fmt::format("call cudaLaunchKernel {}us 2ms corr={}\n", us, step + 1);
        text += fmt::format("samples gemm 16 wait 10 begin={}us end={}us read={}\n", us - hostUs, us + 2000,
                            byReading ? "2ms" : "0");
        text += fmt::format("kernel gemm {}us 4ms corr={}\n", us + 2000, step + 1);
        text += fmt::format("call cudaDeviceSynchronize {}us 4ms\n", us + 2000);
        us += 6000;
    }
    return test::runFromText(text);
}

bool hasIdleFinding(const Advice& advice)
{
    return std::ranges::count(advice.findings, "gpu-idle", &Finding::rule) > 0;
}

TEST(PlannedRun, DetailedAndSampledStepsAreNotCalledStartUp)
{
    const RunPtr run = plannedRun(30);
    const Advice advice = advise(Model::of(*run));
    EXPECT_EQ(advice.steps, 30U);
    EXPECT_GE(advice.costlyNs, 4 * (14 * millisecond) + 3 * (12 * millisecond));
    EXPECT_LT(advice.oneOffNs(), 2 * (14 * millisecond)) << "the first step is the warm-up";
}

TEST(PlannedRun, TheTimeInWhichSamplesWereReadIsTakenOut)
{
    for (const bool byReading : {true, false}) {
        const RunPtr run = heldUpRun(1000, byReading);
        const Model& model = Model::of(*run);
        EXPECT_NEAR(model.perStep(model.times().bareNs), byReading ? 5e6 : 7e6, 5e4);
    }
}

TEST(PlannedRun, IdleTimeThatOurCostCouldExplainIsNoFinding)
{
    const RunPtr doubtful = heldUpRun(1000, true);
    const Advice advice = advise(Model::of(*doubtful));
    EXPECT_FALSE(hasIdleFinding(advice));
    EXPECT_THAT(advice.limits, testing::Contains(HasSubstr("--collect trace")));
    EXPECT_TRUE(hasIdleFinding(advise(Model::of(*heldUpRun(1000, false)))));
    EXPECT_TRUE(hasIdleFinding(advise(Model::of(*heldUpRun(5000, true)))));
}

TEST(PlannedRun, TheStepIsTimedOnLightStepsAlone)
{
    const RunPtr run = plannedRun(6);
    const Model& model = Model::of(*run);
    const Steps& steps = model.steps();
    ASSERT_EQ(steps.size(), 14U);
    EXPECT_EQ(steps.warmUpCount, 1U);
    EXPECT_EQ(steps.kinds[2], StepKind::Detailed);
    EXPECT_EQ(steps.kinds[6], StepKind::Sampled);
    EXPECT_EQ(steps.steadyCount, 6U);
    EXPECT_NEAR(model.perStep(model.times().recordedNs), 10e6, 1e4);
    EXPECT_THAT(model.limits(), testing::IsEmpty());
}

TEST(PlannedRun, StepsThatTakeTurnsShareTheLightStepsEvenly)
{
    // After the warm-up, the detailed steps are three of one model and two of the other.
    const RunPtr run = test::runFromText(R"(
        phase stacks 0 60ms
        range step 0 10ms repeat=20 every=10ms
        call cudaLaunchKernel 0 5us corr=1 repeat=3 every=20ms
        kernel gemm 1ms 1ms corr=1 repeat=3 every=20ms stack=critic
        call cudaLaunchKernel 10ms 5us corr=4 repeat=3 every=20ms
        kernel gemm 11ms 1ms corr=4 repeat=3 every=20ms stack=generator
        call cudaLaunchKernel 60ms 5us corr=7 repeat=14 every=10ms
        kernel gemm 61ms 1ms corr=7 repeat=14 every=10ms
    )");
    const Flame flame = flameOf(*run, {});
    EXPECT_EQ(flame.nodes[flame.follow({"critic"})].totalNs, 10 * millisecond);
    EXPECT_EQ(flame.nodes[flame.follow({"generator"})].totalNs, 10 * millisecond);
}

TEST(PlannedRun, WithTooFewLightStepsOthersServeAndThatIsSaid)
{
    const RunPtr run = plannedRun(2);
    EXPECT_EQ(Model::of(*run).steps().costliestSteady, StepKind::Sampled);
    EXPECT_EQ(Model::of(*run).steps().steadyCount, 5U);
    EXPECT_THAT(Model::of(*run).limits(), testing::Contains(HasSubstr("Too few steps had only the trace on")));
}

TEST(PlannedRun, LightStepsTakeTheirStacksFromDetailedOnes)
{
    const RunPtr run = plannedRun(12, "kernel late 300ms 2ms");
    const Flame flame = flameOf(*run, {});
    std::vector<std::string> leaves;
    for (std::uint32_t i = 0; i < flame.nodes.size(); ++i) {
        if (const FlameNode& node = flame.nodes[i]; node.children.empty())
            leaves.push_back(fmt::format("{} {}x {}ms", flame.itemOf(node.parent).label.substr(0, 4), node.count,
                                         node.totalNs / millisecond));
    }
    EXPECT_THAT(leaves, UnorderedElementsAre("forw 20x 20ms", "back 20x 60ms", "(no  1x 2ms"));
    EXPECT_EQ(flame.carriedNs, 60 * millisecond);
    EXPECT_EQ(flame.attributedNs, 80 * millisecond);
    EXPECT_EQ(flameOf(*run, {.range = {106 * millisecond, 126 * millisecond}}).carriedShare(), 1);

    const Event light = run->gpuRows(DeviceId(0)).front()->from(110 * millisecond).event();
    const Facts facts = eventFacts(*run, light, false);
    EXPECT_THAT(facts.facts,
                testing::Contains(testing::FieldsAre("In detailed steps", HasSubstr("most from backward.py"))));
}

TEST(PlannedRun, AGapOfLightStepsIsNamedByTheDetailedOnes)
{
    const Advice advice = advise(Model::of(*plannedRun(12)));
    ASSERT_FALSE(advice.findings.empty());
    EXPECT_EQ(advice.findings[0].rule, "gpu-idle");
    EXPECT_NEAR(advice.findings[0].steadyShare, 0.6, 0.01);
    EXPECT_THAT(advice.findings[0].evidence, testing::AllOf(HasSubstr("load.py"), HasSubstr("detailed steps")));
}

TEST(PlannedRun, OnlyWorkThatRanWhileSamplingIsExpectedToHaveSamples)
{
    const RunPtr run = plannedRun(12, "samples gemm 0 wait 9000 end=106ms\nkernel late 300ms 90ms");
    EXPECT_EQ(SampledWork::of(*run)[test::kernelNamed(*run, "gemm")].totalNs, 32 * millisecond);
    EXPECT_FALSE(MissingSamples::of(*run).notice);
    EXPECT_TRUE(
        MissingSamples::of(*plannedRun(12, "samples gemm 0 wait 9000 end=106ms\nkernel early 0 90ms stream=9")).notice);
}

} // namespace
} // namespace wg
