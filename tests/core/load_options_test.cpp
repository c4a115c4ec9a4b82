#include "core/analysis/time/summary.h"
#include "core/base/system/file.h"
#include "core/load/run_loader.h"
#include "tests/support/text_run.h"

#include <gmock/gmock.h>

namespace wg {
namespace {

using testing::HasSubstr;

class LargeRecording : public testing::Test {
protected:
    /// A kernel every 10 µs for 12 s: enough for the loader to read ahead and to index in the background.
    static void SetUpTestSuite()
    {
        folder.emplace(*TemporaryFolder::create());
        test::writeRunFromText(R"(
            point nvml.power 1s 100
            point nvml.power 5s 200
            point nvml.power 9s 300
            pause replay 1s 1us
            range whole 0 12s
            kernel k 1us 4us repeat=1200000 every=10us)",
                               path());
    }
    static void TearDownTestSuite() { folder.reset(); }
    static std::string path() { return folder->file("large.wgp"); }

    static inline std::optional<TemporaryFolder> folder;
};

TEST(TimeRangeOption, TakesSecondsWithEitherEndOpen)
{
    EXPECT_EQ(*parseTimeRange("1.5:2"), (TimeRange{1500 * millisecond, 2 * second}));
    EXPECT_EQ(*parseTimeRange("3:"), (TimeRange{3 * second, TimeRange::all().end}));
    EXPECT_EQ(*parseTimeRange(":1e-3"), (TimeRange{TimeRange::all().begin, millisecond}));
    EXPECT_EQ(*parseTimeRange(":"), TimeRange::all());
    for (const char* bad : {"", "5", "2:1", "1:1", ":0", "-1:2", "a:b", "1:2:3", "nan:2", "1:inf", "1s:2s"})
        EXPECT_THAT(parseTimeRange(bad).error().message, HasSubstr("BEGIN:END")) << bad;
}

TEST_F(LargeRecording, OpensWholeWithExactBusyTime)
{
    const RunPtr run = *loadRun(path());
    EXPECT_EQ(run->state, RunState::Complete);
    EXPECT_EQ(summarize(*run).kernels, 1'200'000U);
    for (TimeNs end = second; end <= 12 * second; end += second)
        EXPECT_EQ(run->busyTime(DeviceId(0), {0, end}).anyNs, end / 10 * 4);
}

TEST_F(LargeRecording, ARangeHoldsWhatTouchesItAndSaysSo)
{
    const RunPtr run = *loadRun(path(), {.range = {4 * second, 6 * second}});
    EXPECT_EQ(run->span, (TimeRange{4 * second, 6 * second}));
    EXPECT_EQ(run->eventCount, 200'001U);
    EXPECT_EQ(summarize(*run).wallNs, 2 * second);
    EXPECT_TRUE(run->pauses.empty());
    const AppendOnly<TrackPoint>& power = run->tracks.at(0).points;
    ASSERT_EQ(power.size(), 2U);
    EXPECT_EQ(std::pair(power[0].timeNs, power[0].value), std::pair(4 * second, 100.0F));
    EXPECT_THAT(run->notices.back().message, HasSubstr("from 4.00 s to 6.00 s of this run of 12.0 s"));
}

TEST_F(LargeRecording, ARangeAfterTheEndSaysWhereTheEndIs)
{
    const RunPtr run = *loadRun(path(), {.range = {20 * second, 30 * second}});
    EXPECT_EQ(run->eventCount, 0U);
    EXPECT_THAT(run->notices.back().message, HasSubstr("after the run's end, at 12.0 s"));
}

TEST_F(LargeRecording, TooLargeIsRefusedWithARangeThatFits)
{
    constexpr std::uint64_t limit = 12 << 20;
    EXPECT_THAT(loadRun(path(), {.memoryBytes = limit}).error().message,
                testing::AllOf(HasSubstr("large.wgp is too large"), HasSubstr("--range 0:")));

    RunLoader loader = *RunLoader::open(path(), {.memoryBytes = limit});
    while (loader.advance(second) != RunLoader::Progress::Finished) {
    }
    EXPECT_EQ(loader.snapshot()->state, RunState::Cut);
    const auto part = loadRun(path(), {loader.refusal().value().fitting, limit});
    ASSERT_TRUE(part) << part.error().message;
    EXPECT_GT((*part)->eventCount, 200'000U);
}

} // namespace
} // namespace wg
