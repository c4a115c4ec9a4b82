#include "core/analysis/time/idle_breakdown.h"
#include "core/analysis/time/step_times.h"
#include "tests/support/simulated_program.h"

#include <gmock/gmock.h>

namespace wg::test {
namespace {

using testing::ElementsAre;

Steps stepsOf(std::string_view text, const StepChoice& choice = {})
{
    return Model::of(*runFromText(text), choice).steps();
}

std::vector<std::uint64_t> levelCounts(std::string_view text)
{
    std::vector<std::uint64_t> counts;
    const RunPtr run = runFromText(text);
    for (const StepLevel& level : StepLevels::of(*run).all)
        counts.push_back(level.count());
    return counts;
}

void repeat(int count, const auto& body)
{
    for (int i = 0; i < count; ++i)
        body(i);
}

void layers(SimulatedProgram& p, int count)
{
    repeat(count, [&](int) {
        p.launch("attention", 50);
        p.launch("mlp", 50);
    });
}

TEST(PatternSteps, AreThePeriodOfTheWholeLoopNotOfALayerOrOfLogging)
{
    std::string text = "kernel initialise 0 20us repeat=12 every=30us\n"
                       "kernel embed 1ms 100us repeat=40 every=2ms\n"
                       "kernel adam_update 2500us 200us repeat=40 every=2ms\n"
                       "kernel log 2800us 2us repeat=8 every=10ms\n";
    for (int step = 0; step < 40; ++step)
        text += fmt::format("kernel layer {}us 100us repeat=12 every=105us\n", 1200 + 2000 * step);
    const Steps steps = stepsOf(text);
    EXPECT_EQ(steps.size(), 40U);
    EXPECT_EQ(steps.warmUpCount, 1U);
    EXPECT_EQ(steps.bounds[0], (TimeRange{millisecond, 2700 * microsecond}));
    EXPECT_EQ(steps.steadyRange, (TimeRange{2700 * microsecond, 80'700 * microsecond}));
    EXPECT_STREQ(steps.level->source(), "pattern");
}

TEST(PatternSteps, NeedNoKernelThatRunsOnceAStep)
{
    SimulatedProgram p;
    repeat(30, [&](int) {
        repeat(20, [&](int) { p.launch("forward", 50); });
        repeat(40, [&](int) { p.launch("backward", 50); });
    });
    EXPECT_EQ(stepsOf(p.text()).size(), 30U);
}

TEST(PatternSteps, AreNotThePhasesOfABenchmark)
{
    const auto benchmark = [](int kernels) {
        SimulatedProgram p;
        repeat(8, [&](int phase) {
            repeat(20, [&](int) { p.launch(fmt::format("version{}", phase % kernels), 50); });
            p.syncDevice();
        });
        return p.text();
    };
    EXPECT_TRUE(stepsOf(benchmark(8)).empty());
    EXPECT_THAT(levelCounts(benchmark(8)), testing::Contains(8));
    EXPECT_FALSE(stepsOf(benchmark(2)).empty());
}

TEST(PatternSteps, SurviveShapesThatChangeEveryStep)
{
    std::string text;
    for (int step = 0; step < 20; ++step)
        text +=
            fmt::format("kernel first {0}ms 100us grid={1}\nkernel second {0}.5ms 100us grid={1}\n", step, 50 + step);
    EXPECT_EQ(stepsOf(text).size(), 20U);
}

TEST(PatternSteps, HoldTheirMicroBatchesAndOfferThemAsLevels)
{
    SimulatedProgram p;
    repeat(10, [&](int) {
        repeat(4, [&](int) {
            p.launch("embed", 20);
            layers(p, 12);
        });
        p.launch("update", 30);
    });
    EXPECT_EQ(stepsOf(p.text()).size(), 10U);
    EXPECT_THAT(levelCounts(p.text()), ElementsAre(10, 40, 480));
    EXPECT_EQ(stepsOf(p.text(), {.level = 1}).size(), 40U);
    EXPECT_FALSE(check(*p.run(), {.level = 3}));
}

TEST(PatternSteps, AreTheTokensOfAFewRequests)
{
    SimulatedProgram p;
    for (const int tokens : {20, 55, 31, 14}) {
        p.launch("prefill", 900);
        repeat(tokens, [&](int) {
            layers(p, 8);
            p.launch("sample", 10);
            p.syncDevice();
        });
    }
    EXPECT_EQ(stepsOf(p.text()).size(), 120U);
}

TEST(PatternSteps, MayBeOfUnevenLength)
{
    SimulatedProgram p;
    repeat(25, [&](int step) {
        p.launch("assemble", 200);
        repeat(10 + step * 7 % 15, [&](int) { p.launch("sweep", 40); });
    });
    p.launch("checksum", 5000);
    const Steps steps = stepsOf(p.text());
    EXPECT_EQ(steps.size(), 25U);
    EXPECT_LT(steps.durationNs(24), 1500 * microsecond);
}

TEST(PatternSteps, LeaveOutValidationBetweenEpochs)
{
    SimulatedProgram p;
    repeat(3, [&](int) {
        repeat(20, [&](int) {
            layers(p, 4);
            p.launch("fused_adam", 50);
        });
        repeat(10, [&](int) { layers(p, 4); });
    });
    const Steps steps = stepsOf(p.text());
    EXPECT_EQ(steps.size(), 60U);
    EXPECT_EQ(steps.streaks.size(), 3U);
    EXPECT_LT(steps.durationNs(steps.slowest), 470 * microsecond);
}

TEST(PatternSteps, AreThoseOfTheLargestPhaseAndSayWhatIsLeftOut)
{
    const RunPtr run = runFromText("kernel a 0 1ms repeat=40 every=1ms\nkernel b 40ms 1ms repeat=60 every=1ms");
    EXPECT_EQ(Model::of(*run).steps().size(), 60U);
    EXPECT_THAT(Model::of(*run).limits(),
                ElementsAre(testing::HasSubstr("40.0% of the kernel time lies before or after")));
}

TEST(PatternSteps, AreFoundOnTheBusiestGpuAndAmongCopiesAlone)
{
    EXPECT_EQ(stepsOf("kernel light 0 1us repeat=50 every=1ms\nkernel heavy 0 1ms repeat=10 every=5ms device=1").size(),
              10U);
    EXPECT_EQ(stepsOf("copy h2d 0 1ms bytes=1000000 repeat=9 every=2ms").size(), 9U);
}

TEST(PatternSteps, AShortRunHasNone)
{
    const RunPtr run = runFromText("kernel a 0 1ms repeat=3 every=2ms\nkernel b 50ms 1ms");
    const Model& model = Model::of(*run);
    EXPECT_TRUE(model.steps().empty());
    EXPECT_EQ(model.steps().steadyRange, (TimeRange{0, 51 * millisecond}));
    EXPECT_TRUE(model.isOneOffGap(50 * millisecond));
    EXPECT_FALSE(model.isOneOffGap(2 * millisecond));
}

TEST(PatternSteps, AreAllCountedInARunTooLargeToSearchWhole)
{
    const std::string text = "kernel a 0 2us repeat=400000 every=10us\nkernel b 4us 2us repeat=400000 every=10us";
    const Steps steps = stepsOf(text);
    EXPECT_TRUE(steps.level->countIsEstimate());
    EXPECT_EQ(steps.size(), 400'000U);
}

TEST(MarkedSteps, OneProfilerStepIsOneStep)
{
    SimulatedProgram p;
    p.inRange("ProfilerStep#7", [&] { layers(p, 33); });
    const Steps steps = stepsOf(p.text());
    ASSERT_EQ(steps.size(), 1U);
    EXPECT_EQ(steps.steadyCount, 1U);
    EXPECT_STREQ(steps.level->source(), "marks");
    EXPECT_EQ(steps.bounds[0].end, p.gpuEnd() * microsecond);
}

TEST(MarkedSteps, ALibrarysRangeInsideTheStepIsNoMark)
{
    SimulatedProgram p;
    repeat(12, [&](int) {
        layers(p, 3);
        p.inRange("CCCL:cub::DeviceRadixSort", [&] { p.launch("sort", 50); });
        p.launch("update", 50);
    });
    const Steps steps = stepsOf(p.text());
    ASSERT_EQ(steps.size(), 12U);
    EXPECT_STREQ(steps.level->source(), "pattern");
}

TEST(MarkedSteps, FollowTheGpuWhenTheHostRunsAhead)
{
    SimulatedProgram p;
    repeat(12, [&](int step) { p.inRange(fmt::format("iteration_{}", step), [&] { p.launch("work", 999); }); });
    const Steps steps = stepsOf(p.text());
    ASSERT_EQ(steps.size(), 12U);
    EXPECT_EQ(steps.durationNs(6), millisecond);
}

TEST(MarkedSteps, ComeFromAServerOrAnOptimiser)
{
    SimulatedProgram server;
    for (const char* name : {"step[EXTEND]", "step[DECODE]", "step[DECODE]"})
        server.inRange(name, [&] { layers(server, 10); });
    EXPECT_EQ(stepsOf(server.text()).size(), 3U);

    SimulatedProgram training;
    repeat(5, [&](int) {
        layers(training, 10);
        training.inRange("Optimizer.step#SGD.step", [&] { training.launch("mlp", 50); });
    });
    const Steps steps = stepsOf(training.text());
    EXPECT_EQ(steps.size(), 5U);
    EXPECT_STREQ(steps.level->source(), "framework");
}

TEST(MarkedSteps, ALayersOrAnEpochsRangeIsNoStepUnlessItIsChosen)
{
    SimulatedProgram p;
    repeat(10, [&](int) {
        p.inRange("epoch", [&] {
            repeat(9, [&](int) {
                repeat(6, [&](int) { p.inRange("block", [&] { layers(p, 1); }); });
                p.launch("adam", 50);
            });
        });
    });
    EXPECT_EQ(stepsOf(p.text()).size(), 90U);
    EXPECT_EQ(stepsOf(p.text(), {.range = "block"}).size(), 540U);
    EXPECT_EQ(stepsOf(p.text(), {.range = "^ep"}).size(), 10U);
    EXPECT_FALSE(check(*p.run(), {.range = "absent"}));
}

TEST(Steps, NeverHoldTheProfilersStartUp)
{
    const Steps steps =
        stepsOf("range step 0 201ms\ncall cudaLaunchKernel 1ms 199ms corr=1\nkernel work 200ms 900us corr=1\n"
                "range step 201ms 1ms repeat=9 every=1ms\n"
                "call cudaLaunchKernel 201ms 5us corr=2 repeat=9 every=1ms\n"
                "kernel work 201010us 900us corr=2 repeat=9 every=1ms");
    EXPECT_EQ(steps.bounds[0], (TimeRange{200 * millisecond, 201 * millisecond}));
}

TEST(Steps, WarmUpLastsUntilTheLastVerySlowEarlyStep)
{
    const RunPtr run = runFromText("kernel work 0 500us repeat=3 every=1ms\n"
                                   "kernel work 900ms 500us repeat=2 every=1500us\n"
                                   "kernel work 903ms 500us repeat=30 every=1ms\n"
                                   "copy d2h 9s 1ms");
    const Model& model = Model::of(*run);
    EXPECT_EQ(model.steps().warmUpCount, 6U);
    const IdleBreakdown idle = idleBreakdown(model, DeviceId(0));
    EXPECT_DOUBLE_EQ(idle.of(GapCause::HostCode), 29 * 500.0 * microsecond);
    EXPECT_GT(idle.startUpNs, 8.9 * second);
}

TEST(Steps, ThoseWithAPauseOrALossAreNotSteady)
{
    const Steps steps = stepsOf("kernel work 0 500us repeat=10 every=1ms\npause replay 9600us 50ms\n"
                                "kernel work 60ms 500us repeat=10 every=1ms\nloss some 65600us 100us");
    EXPECT_EQ(steps.kinds[10], StepKind::Interrupted);
    EXPECT_EQ(steps.durationNs(10), millisecond);
    EXPECT_EQ(steps.kinds[16], StepKind::Interrupted);
    EXPECT_EQ(steps.steadyCount, 17U);
}

TEST(StepTimes, SplitAStepIntoItsPhases)
{
    SimulatedProgram p;
    p.add("thread 101 pt_autograd_0");
    repeat(8, [&](int step) {
        p.inRange("step", [&] {
            p.launch("gemm", step == 5 ? 900 : 200);
            p.onThread(101, [&] { p.launch("gemm", 400); });
            p.launch("ncclDevKernel_AllReduce", 70);
            p.launch("scale", 30);
            p.launch("fused_adam", 50);
            p.syncDevice();
        });
    });
    const RunPtr run = p.run();
    const Model& model = Model::of(*run);
    EXPECT_THAT(splitSteps(model, 100).typical.timeNs, ElementsAre(0, 200e3, 400e3, 80e3, 70e3, 13e3, 0));
    EXPECT_THAT(busyBySteps(model, 6), ElementsAre(750'000, 750'000, 750'000, 750'000, 750'000, 1'450'000));
    EXPECT_EQ(splitSteps(model, 2).steps.at(1).step, 5U);
    const StepDifference largest = compareWithTypical(model, model.steps().slowest).front();
    EXPECT_EQ(largest.name, "gemm");
    EXPECT_EQ(largest.extraNs(), 700 * microsecond);
}

} // namespace
} // namespace wg::test
