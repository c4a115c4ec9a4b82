#include "core/analysis/time/busy_slices.h"
#include "core/model/job/rank_reader.h"
#include "core/model/model.h"
#include "tests/support/text_run.h"

#include <gmock/gmock.h>
#include <random>

namespace wg::test {
namespace {

const std::string busyAFifth = "kernel work 0 2ms repeat=10 every=10ms\n";

GpuTime firstGpu(const std::string& text)
{
    return summarize(*runFromText(text)).gpus.at(0);
}

TEST(Coverage, AProcessWithoutWorkOnAGpuChangesNothingThere)
{
    for (const char* other : {"pause off 0 92ms", "loss all 0 92ms", "kernel k 0 1us device=1\npause off 1ms 90ms"}) {
        const GpuTime gpu = firstGpu(busyAFifth + "process 200\n" + other);
        EXPECT_EQ(gpu.idleNs, 72 * millisecond) << other;
        EXPECT_EQ(gpu.pausedNs + gpu.unknownNs, 0) << other;
    }
}

TEST(Coverage, OnASharedGpuOnePauseMakesTheGpuUnknownAndLeavesTheOtherProcessIdle)
{
    const RunPtr run = runFromText(busyAFifth + "process 200\nkernel k 0 1us stream=9\npause off 1ms 91ms");
    const Summary summary = summarize(*run);
    EXPECT_EQ(summary.gpus.at(0).unknownNs, 72 * millisecond);
    EXPECT_EQ(summary.gpus.at(0).idleNs, 0);
    EXPECT_EQ(summary.pausedNs, 0);
    EXPECT_NEAR(busyShare(summary), 20.0 / 92, 1e-6);
    EXPECT_EQ(readRanks(*run, run->span).at(0)->time.idleNs, 72 * millisecond);
    EXPECT_NEAR(Model::of(*run).perStep(Model::of(*run).times().bareNs), 10e6, 1);
}

TEST(Coverage, PausedAndLostTimeIsNeverIdle)
{
    const GpuTime gpu = firstGpu(busyAFifth + "pause replay 1ms 4ms\nloss some 12ms 8ms\nloss all 22ms 5ms");
    EXPECT_EQ(gpu.pausedNs, 3 * millisecond);
    EXPECT_EQ(gpu.unknownNs, 13 * millisecond);
    EXPECT_EQ(gpu.unobservedNs, 8 * millisecond);
    EXPECT_EQ(gpu.idleNs, 56 * millisecond);
}

TEST(Coverage, ALauncherIsNoCudaProcess)
{
    EXPECT_EQ(summarize(*runFromText(busyAFifth + "process 200\nrange launching 0 1ms")).processes, 1U);
}

TEST(IntervalSet, AgreesWithASetOfPoints)
{
    constexpr std::size_t size = 200;
    std::minstd_rand random(7); // NOLINT(bugprone-random-generator-seed): the test must repeat
    const auto anyRange = [&] {
        const auto begin = static_cast<TimeNs>(random() % (size - 30));
        return TimeRange{begin, begin + static_cast<TimeNs>(random() % 30)};
    };
    const auto anySet = [&] {
        std::vector<TimeRange> ranges(random() % 10);
        std::ranges::generate(ranges, anyRange);
        return ranges;
    };
    const auto holds = [](const std::vector<TimeRange>& ranges, TimeNs time) {
        return std::ranges::any_of(ranges, [&](TimeRange range) { return range.contains(time); });
    };
    for (int round = 0; round < 500; ++round) {
        const std::vector<TimeRange> a = anySet();
        const std::vector<TimeRange> b = anySet();
        const TimeRange range = anyRange();
        std::array<DurationNs, 3> expected{};
        for (TimeNs time = range.begin; time < range.end; ++time) {
            expected[0] += holds(a, time) ? 1 : 0;
            expected[1] += holds(a, time) || holds(b, time) ? 1 : 0;
            expected[2] += holds(a, time) && !holds(b, time) ? 1 : 0;
        }
        EXPECT_THAT(expected, testing::ElementsAre(IntervalSet(a).within(range).length(),
                                                   IntervalSet(a).united(IntervalSet(b)).lengthWithin(range),
                                                   IntervalSet(a).without(IntervalSet(b)).lengthWithin(range)));
    }
}

} // namespace
} // namespace wg::test
