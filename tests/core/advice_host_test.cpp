#include "core/advice/advice.h"
#include "tests/support/text_run.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

// Loops whose savings can be worked out by hand.

namespace wg {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

Advice adviceOn(const std::string& text)
{
    return advise(Model::of(*test::runFromText(text)));
}

auto rule(const char* name)
{
    return Field(&Finding::rule, name);
}

/// Each step launches a kernel, waits for it, and then works on the host for the rest of the step.
std::string takingTurns(int kernelUs, int stepUs, int steps = 50, const char* shape = "")
{
    return fmt::format("call cudaLaunchKernel 0 4us corr=1 repeat={2} every={1}us\n"
                       "kernel work 6us {0}us corr=1 repeat={2} every={1}us {4}\n"
                       "call cudaDeviceSynchronize 5us {3}us repeat={2} every={1}us\n",
                       kernelUs, stepUs, steps, kernelUs + 4, shape);
}

/// Launches that do not wait.
std::string launching(int kernelNs, int everyNs, int count, const char* shape = "")
{
    return fmt::format("call cudaLaunchKernel 0 3us corr=1 repeat={2} every={1}\n"
                       "kernel work 6us {0} corr=1 repeat={2} every={1} {3}\n",
                       kernelNs, everyNs, count, shape);
}

TEST(HostAdvice, HostWorkBetweenStepsIsIdleTime)
{
    const Advice advice = adviceOn(takingTurns(1000, 4000));
    ASSERT_THAT(advice.findings, ElementsAre(rule("gpu-idle")));
    EXPECT_NEAR(advice.findings[0].steadyShare, 0.75, 0.01);
    EXPECT_NEAR(static_cast<double>(*advice.findings[0].savingNs), 50 * 3e6, 1e6);
    EXPECT_THAT(advice.findings[0].fix, HasSubstr("overlapping the two is not enough"));
    EXPECT_NEAR(advice.stepNs(), 4e6, 1e4);
    EXPECT_THAT(adviceOn(takingTurns(3000, 4000)).findings.at(0).fix, HasSubstr("while the GPU is busy"));
}

TEST(HostAdvice, HostWorkOnADownloadMovesToTheGpuAndSavesTheCopyToo)
{
    const auto downloading = [](int bytes) {
        return adviceOn(fmt::format("call cudaLaunchKernel 0 4us corr=1 repeat=50 every=5ms\n"
                                    "kernel work 6us 1ms corr=1 repeat=50 every=5ms\n"
                                    "call cudaMemcpy 5us 2005us corr=101 repeat=50 every=5ms\n"
                                    "copy d2h 1008us 1ms corr=101 bytes={} repeat=50 every=5ms",
                                    bytes))
            .findings.at(0);
    };
    const Finding large = downloading(50'000'000);
    EXPECT_EQ(large.rule, "gpu-idle");
    EXPECT_THAT(large.fix, HasSubstr("follows a large download"));
    EXPECT_NEAR(large.steadyShare, 0.8, 0.02);
    EXPECT_LT(large.steadyShareOf(large.lowNs), 0.62) << "the copy may have to stay";
    EXPECT_THAT(downloading(4).fix, Not(HasSubstr("download")));
}

TEST(HostAdvice, StartUpAndPausesAreNotIdleTime)
{
    const Advice advice = adviceOn("kernel initialise 0 10us\n"
                                   "kernel work 5s 1ms repeat=50 every=1001us\n"
                                   "pause Replaying 5050050us 999950us\n"
                                   "kernel work 6050ms 1ms repeat=50 every=1001us");
    EXPECT_THAT(advice.findings, IsEmpty());
    EXPECT_NEAR(static_cast<double>(advice.steadyNs), 99e6, 1e6);
}

TEST(HostAdvice, ShortWaitsAreExcessSynchronisation)
{
    const Advice advice = adviceOn(takingTurns(20, 32, 500));
    ASSERT_THAT(advice.findings, ElementsAre(rule("excess-sync")));
    EXPECT_NEAR(advice.findings[0].steadyShare, 11.0 / 32, 0.01);
    EXPECT_THAT(advice.findings[0].evidence, HasSubstr("cudaDeviceSynchronize"));
    EXPECT_THAT(adviceOn(takingTurns(5000, 5012)).findings, IsEmpty());
}

TEST(HostAdvice, TheOneWaitWithWhichABenchmarkTimesAStepIsNoFinding)
{
    const Advice advice = adviceOn(takingTurns(200, 212, 500));
    EXPECT_THAT(advice.findings, IsEmpty());
    EXPECT_THAT(advice.minor, IsEmpty());
}

TEST(HostAdvice, TheCostOfTracingDoesNotMakeAProgramLaunchBound)
{
    EXPECT_GT(adviceOn(launching(4000, 6500, 5000)).findings.at(0).steadyShare, 0.3);

    wg::Run run = *test::runFromText(launching(4000, 6500, 5000));
    run.start.producer = "warpglass 1.0";
    const Advice advice = advise(Model::of(run));
    EXPECT_NEAR(static_cast<double>(advice.tracingNs), 5000 * 1500.0, 5000 * 600.0);
    EXPECT_LT(advice.findings.empty() ? 0 : advice.findings[0].steadyShare, 0.15);
}

TEST(HostAdvice, AFasterKernelSavesNothingWhileTheGpuWaitsForTheHost)
{
    const Advice advice = adviceOn(launching(50'000, 100'000, 1000, "grid=4"));
    ASSERT_THAT(advice.findings, ElementsAre(rule("launch-bound")));
    ASSERT_THAT(advice.minor, ElementsAre(rule("small-grid")));
    EXPECT_THAT(describeSaving(advice, advice.minor[0]), HasSubstr("once the findings above it are fixed"));
    EXPECT_TRUE(whatIf(advice, advice.minor[0], 10).isCapped);
}

TEST(HostAdvice, AWaitThatTheTraceDoesNotShowIsNotHostWork)
{
    const Advice advice = adviceOn(launching(5'000'000, 5'040'000, 40, "grid=4"));
    ASSERT_THAT(advice.findings, ElementsAre(rule("small-grid")));
    EXPECT_GT(advice.findings[0].steadyShare, 0.9);
}

TEST(HostAdvice, SavingsAddUpToNoMoreThanTheRun)
{
    const Advice advice = adviceOn(takingTurns(2000, 4000, 50, "grid=2 block=8"));
    ASSERT_GE(advice.findings.size(), 2U);
    double share = 0;
    double aloneNs = 0;
    for (const std::vector<Finding>& list : {advice.findings, advice.minor}) {
        for (const Finding& finding : list) {
            share += finding.steadyShare;
            aloneNs += static_cast<double>(finding.aloneNs);
        }
    }
    EXPECT_LE(share, 1);
    EXPECT_GT(aloneNs, 1.2 * static_cast<double>(advice.runNs));
}

TEST(HostAdvice, PinningSavesTheDifferenceInRate)
{
    const Advice advice = adviceOn("process 7 framework=pytorch\n"
                                   "call cudaMemcpy 0 10010us corr=1 repeat=20 every=10020us\n"
                                   "copy h2d 6us 10ms corr=1 bytes=100000000 pageable repeat=20 every=10020us");
    ASSERT_THAT(advice.findings, ElementsAre(rule("pageable-copy")));
    EXPECT_NEAR(advice.findings[0].steadyShare, 0.8, 0.01);
    EXPECT_THAT(advice.findings[0].fix, HasSubstr("pin_memory"));
}

TEST(HostAdvice, SmallCopiesCostWhatTheirBytesDoNot)
{
    const auto uploads = [](int bytes) {
        std::string text;
        for (int step = 0; step < 20; ++step)
            text += fmt::format("call cudaMemcpyAsync {0}us 3us corr={1} repeat=50 every=10us\n"
                                "copy h2d {2}us 3us corr={1} bytes={3} repeat=50 every=10us\n"
                                "call cudaLaunchKernel {4}us 3us corr={5}\n"
                                "kernel work {6}us 480us corr={5}\n"
                                "call cudaDeviceSynchronize {7}us 485us\n",
                                1000 * step, 100 * step + 1, 1000 * step + 6, bytes, 1000 * step + 500, 100 * step + 60,
                                1000 * step + 506, 1000 * step + 504);
        return adviceOn(text);
    };
    const Finding top = uploads(1000).findings.at(0);
    EXPECT_EQ(top.rule, "small-copies");
    EXPECT_NEAR(top.steadyShare, 0.5, 0.02);
    EXPECT_THAT(top.evidence, HasSubstr("50 small copies a step"));
    EXPECT_THAT(uploads(150'000).findings, Not(Contains(rule("small-copies"))));
}

TEST(HostAdvice, AllocatingInTheLoopCostsItsCallsUnlessTheyTakeFromAPool)
{
    const auto allocating = [](const char* suffix) {
        return adviceOn(fmt::format("call cudaMalloc{0} 0 150us repeat=50 every=1ms\n"
                                    "call cudaLaunchKernel 151us 4us corr=1 repeat=50 every=1ms\n"
                                    "kernel work 157us 700us corr=1 repeat=50 every=1ms\n"
                                    "call cudaFree{0} 156us 843us repeat=50 every=1ms",
                                    suffix));
    };
    const Advice advice = allocating("");
    ASSERT_THAT(advice.findings, ElementsAre(rule("allocation-churn")));
    EXPECT_NEAR(advice.findings[0].steadyShare, 0.3, 0.01);
    EXPECT_THAT(allocating("Async").findings, Not(Contains(rule("allocation-churn"))));
}

TEST(HostAdvice, APythonStackCostsMoreThanANativeOne)
{
    const auto tracingNsPerCall = [](const char* stack) {
        wg::Run run =
            *test::runFromText(fmt::format("call cudaLaunchKernel 0 10us corr=1 repeat=1000 every=40us stack={}\n"
                                           "kernel work 12us 2us corr=1 repeat=1000 every=40us",
                                           stack));
        run.start.producer = "warpglass 1.0";
        run.start.collectors = {"trace", "stacks"};
        return static_cast<double>(advise(Model::of(run)).tracingNs) / 1000;
    };
    EXPECT_NEAR(tracingNsPerCall("main/step"), 3200, 50);
    EXPECT_NEAR(tracingNsPerCall("train.py/step"), 4200, 50);
}

TEST(HostAdvice, OnlyCopiesThatKernelsDoNotYetHideCanOverlap)
{
    const std::string kernels = "kernel work 0 3ms repeat=20 every=4ms\n";
    const Advice serial = adviceOn(kernels + "copy h2d 3ms 1ms bytes=50000000 repeat=20 every=4ms");
    ASSERT_THAT(serial.findings, ElementsAre(rule("no-overlap")));
    EXPECT_NEAR(serial.findings[0].steadyShareOf(serial.findings[0].highNs), 0.25, 0.01);
    EXPECT_NEAR(serial.findings[0].steadyShareOf(serial.findings[0].lowNs), 0.125, 0.01) << "in two pieces";
    EXPECT_THAT(adviceOn("kernel work 0 3ms repeat=20 every=3ms\n"
                         "copy h2d 1ms 1ms bytes=50000000 stream=8 repeat=20 every=3ms")
                    .findings,
                IsEmpty());
    EXPECT_THAT(adviceOn(kernels + "kernel ncclDevKernel_AllReduce 3ms 1ms grid=8 repeat=20 every=4ms").findings,
                ElementsAre(Field(&Finding::title, HasSubstr("Collectives"))));
}

TEST(HostAdvice, ALongRunIsJudgedFromWindowsAndKeepsItsRareGaps)
{
    const Advice even = adviceOn(takingTurns(1000, 4000, 100'000));
    EXPECT_NEAR(even.findings.at(0).steadyShare, 0.75, 0.01);
    EXPECT_NEAR(static_cast<double>(*even.findings[0].savingNs), 300e9, 3e9);

    const Advice rare = adviceOn("kernel work 0 100us repeat=100000 every=101us\n"
                                 "kernel work 10500ms 100us repeat=100000 every=101us");
    ASSERT_THAT(rare.findings, ElementsAre(rule("gpu-idle")));
    EXPECT_NEAR(static_cast<double>(*rare.findings[0].savingNs), 400e6, 10e6);
}

TEST(HostAdvice, ARunTooShortToJudgeSaysSo)
{
    const Advice advice = adviceOn("kernel once 1s 30us grid=1");
    EXPECT_THAT(advice.findings, IsEmpty());
    EXPECT_THAT(advice.verdict, HasSubstr("too little"));
    EXPECT_THAT(adviceOn("call cudaMalloc 0 1ms").verdict, HasSubstr("no GPU work"));
}

TEST(HostAdvice, WhatIfFollowsAmdahlsLaw)
{
    const Advice advice = adviceOn("kernel narrow 0 1ms grid=4 repeat=100 every=4ms\n"
                                   "kernel wide 1ms 3ms repeat=100 every=4ms");
    const WhatIf twice = whatIf(advice, advice.findings.at(0), 2);
    EXPECT_NEAR(twice.runNs, 350e6, 1e5);
    EXPECT_NEAR(twice.stepNs, 3.5e6, 1e4);
    EXPECT_FALSE(twice.isCapped);
    EXPECT_NEAR(expectedSpeedUp(advice.findings[0]), 1 / (1 - *advice.findings[0].kernelGain), 0.01);
}

} // namespace
} // namespace wg
