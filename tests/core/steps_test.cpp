#include "core/analysis/time/steps.h"

#include "tests/support/test_files.h"
#include "tests/support/text_run.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

namespace wg::test {
namespace {

TEST(Steps, AreThePeriodOfTheWholeLoopNotOfALayerOrOfLogging)
{
    std::string text = "kernel initialise 0 20us repeat=12 every=30us\n"
                       "kernel embed 1ms 100us repeat=40 every=2ms\n"
                       "kernel update 2500us 200us repeat=40 every=2ms\n"
                       "kernel log 2800us 2us repeat=8 every=10ms\n";
    for (int step = 0; step < 40; ++step)
        text += fmt::format("kernel layer {}us 100us repeat=12 every=105us\n", 1200 + 2000 * step);
    const RunPtr run = runFromText(text);
    const auto steps = findSteps(*run);
    ASSERT_TRUE(steps);
    EXPECT_EQ(steps->anchor, kernelNamed(*run, "embed"));
    EXPECT_EQ(steps->starts.size(), 40U);
    EXPECT_EQ(steps->warmUp, 1U);
    EXPECT_EQ(steps->steady(), (TimeRange{3 * millisecond, 79 * millisecond}));
}

TEST(Steps, WarmUpLastsUntilTheLastVerySlowEarlyStep)
{
    const auto steps = findSteps(*runFromText("kernel work 0 500us repeat=3 every=1ms\n"
                                              "kernel work 900ms 500us repeat=2 every=1500us\n"
                                              "kernel work 903ms 500us repeat=30 every=1ms"));
    ASSERT_TRUE(steps);
    EXPECT_EQ(steps->warmUp, 5U);
    EXPECT_EQ(steps->steady().begin, 903 * millisecond);
}

TEST(Steps, SurviveShapesThatChangeEveryStep)
{
    std::string text;
    for (int step = 0; step < 20; ++step)
        text +=
            fmt::format("kernel first {0}ms 100us grid={1}\nkernel second {0}.5ms 100us grid={1}\n", step, 50 + step);
    const auto steps = findSteps(*runFromText(text));
    ASSERT_TRUE(steps);
    EXPECT_EQ(steps->starts.size(), 20U);
}

TEST(Steps, AreFoundOnTheBusiestGpu)
{
    const auto steps = findSteps(*runFromText("kernel light 0 1us repeat=50 every=1ms\n"
                                              "kernel heavy 0 1ms repeat=10 every=5ms device=1"));
    ASSERT_TRUE(steps);
    EXPECT_EQ(steps->starts.size(), 10U);
}

TEST(Steps, PhasesAndShortRunsHaveNone)
{
    EXPECT_FALSE(findSteps(*runFromText("kernel a 0 1ms repeat=50 every=1ms\nkernel b 50ms 1ms repeat=50 every=1ms")));
    EXPECT_FALSE(
        findSteps(*runFromText("kernel a 0 5ms repeat=50 every=5ms\nkernel a 250ms 1ms repeat=50 every=1ms grid=7")));
    EXPECT_FALSE(findSteps(*runFromText("kernel a 0 1ms repeat=3 every=1ms")));
    EXPECT_FALSE(findSteps(*runFromText("copy h2d 0 1ms repeat=30 every=1ms")));
}

} // namespace
} // namespace wg::test
