#include "core/analysis/time/idle_breakdown.h"
#include "tests/support/text_run.h"

#include <gtest/gtest.h>

namespace wg {
namespace {

SteadyWork steadyOf(std::string_view text)
{
    return steadyWork(*test::runFromText(text), DeviceId(0));
}

TEST(SteadyWork, AStepIsThePeriodOfTheRarestKernel)
{
    const SteadyWork steady = steadyOf("kernel layer 0 1ms repeat=80 every=2500us\n"
                                       "kernel loss 1200us 1ms repeat=20 every=10ms");
    EXPECT_EQ(steady.allSteps, 20U);
    EXPECT_EQ(steady.steps, 19U);
    EXPECT_EQ(steady.range.length(), 190 * millisecond);
}

TEST(SteadyWork, SetUpAndSlowFirstStepsAreWarmUp)
{
    const RunPtr run = test::runFromText("kernel initialise 0 10us repeat=6 every=1ms\n"
                                         "kernel step 1s 1ms repeat=2 every=2s\n"
                                         "kernel step 4s 1ms repeat=20 every=2ms\n"
                                         "copy d2h 9s 1ms");
    const SteadyWork steady = steadyWork(*run, DeviceId(0));
    EXPECT_EQ(steady.range, (TimeRange{4 * second, 4 * second + 38 * millisecond}));
    EXPECT_EQ(steady.steps, 19U);
    EXPECT_EQ(steady.allSteps, 22U);

    const IdleBreakdown idle = idleBreakdown(*run, DeviceId(0));
    EXPECT_DOUBLE_EQ(idle.of(GapCause::HostCode), 19.0 * millisecond);
    EXPECT_GT(idle.startUpNs, 8.9 * second);
}

TEST(SteadyWork, PhasesThatFollowEachOtherAreNoLoop)
{
    const SteadyWork steady = steadyOf("kernel first 0 1ms repeat=10 every=1ms\n"
                                       "kernel second 50ms 1ms repeat=10 every=1ms");
    EXPECT_EQ(steady.steps, 0U);
    EXPECT_EQ(steady.range, (TimeRange{0, 60 * millisecond}));
    EXPECT_TRUE(steady.isOneOffGap(50 * millisecond));
    EXPECT_FALSE(steady.isOneOffGap(51 * millisecond));
}

TEST(SteadyWork, CopiesAloneCanBeALoop)
{
    EXPECT_EQ(steadyOf("copy h2d 0 1ms bytes=1000000 repeat=9 every=2ms").steps, 8U);
}

} // namespace
} // namespace wg
