#include "core/analysis/hotspots/hot_places.h"
#include "core/analysis/hotspots/hotspot_notes.h"
#include "tests/support/text_run.h"

#include <gmock/gmock.h>

namespace wg::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

std::vector<std::string> codesOf(const std::vector<NoticeRecord>& notes)
{
    std::vector<std::string> codes;
    for (const NoticeRecord& note : notes)
        codes.push_back(note.code);
    return codes;
}

TEST(Hotspots, RankByTimeAndNotBySamples)
{
    // A kernel on few SMs gets few samples for its time.
    const RunPtr run = runFromText(R"(
        kernel narrow 0 9ms
        kernel wide 10ms 1ms
        samples narrow 0 wait 10
        samples narrow 16 wait 20
        samples wide 0 wait 5000)");
    const Hotspots all = hotspots(*run);
    CodeLibrary library(std::nullopt);
    const auto places = hotInstructions(*run, functionsMatching(*run, all, ""), Side::Waits, library);
    ASSERT_EQ(places.size(), 3U);
    EXPECT_DOUBLE_EQ(*places[0].estimate.timeNs, 6e6);
    EXPECT_DOUBLE_EQ(*places[0].estimate.ofRun, 0.6);
    EXPECT_DOUBLE_EQ(*places[1].estimate.timeNs, 3e6);
    EXPECT_EQ(places[2].estimate.samples, 5000U);
    EXPECT_THAT(codesOf(functionNotes(*run, all, all.functions[0])), ElementsAre("few-samples"));
    EXPECT_THAT(codesOf(functionNotes(*run, all, all.functions[1])), ElementsAre("coarse-period"));
}

TEST(Hotspots, TheMarginIsWilsonsInterval)
{
    const HotFunction function{.profile = {.stalls = {.samples = 100}}};
    EXPECT_NEAR(estimate(function, 50).margin, 0.0962, 1e-4);
    EXPECT_NEAR(estimate(function, 100).margin, 0.0370, 1e-4);
    EXPECT_FALSE(estimate(function, 50).timeNs);
}

TEST(Hotspots, ADeviceFunctionTakesItsTimeFromTheKernelsOfItsCubin)
{
    const RunPtr run = runFromText(R"(
        kernel caller 0 8ms cubin=1
        kernel other 10ms 1ms cubin=2
        samples caller 0 wait 25 cubin=1
        samples callee 0 wait 75 cubin=1
        samples other 0 wait 5 cubin=2)");
    const Hotspots all = hotspots(*run);
    ASSERT_EQ(all.functions.size(), 3U);
    EXPECT_EQ((*run)[all.functions[0].names.name], "callee");
    EXPECT_DOUBLE_EQ(all.functions[0].timeNs, 6e6);
    EXPECT_DOUBLE_EQ(all.functions[1].timeNs, 2e6);
    EXPECT_DOUBLE_EQ(all.functions[2].timeNs, 1e6);
}

TEST(Hotspots, ARangeIsWidenedToDrainIntervalsAndSaysSo)
{
    const RunPtr run = runFromText(R"(
        kernel k 10ms 10ms
        kernel k 60ms 10ms grid=7
        kernel k 150ms 10ms
        samples k 0 wait 500 begin=0 end=100ms
        samples k 0 wait 9 begin=100ms end=200ms)");
    const Hotspots part = hotspots(*run, {10 * millisecond, 20 * millisecond});
    EXPECT_EQ(part.samples, 500U);
    EXPECT_EQ(part.functions.at(0).launches, 2U);
    EXPECT_THAT(codesOf(sampleNotes(*run, part)), ElementsAre("range-widened"));
    EXPECT_THAT(codesOf(functionNotes(*run, part, part.functions[0])), ElementsAre("launches-merged"));
    EXPECT_THAT(sampleNotes(*run, hotspots(*run)), IsEmpty());
}

TEST(Hotspots, KernelsWithoutSamplesAreListedAndTheRefusalIsQuoted)
{
    wg::Run run = *runFromText("kernel k 0 1ms");
    run.notices.push_back({"hotspots-unavailable", "Only the host's owner can allow it."});
    const Hotspots all = hotspots(run);
    EXPECT_EQ(all.functions.at(0).samples(), 0U);
    EXPECT_EQ(sampleNotes(run, all).at(0).message, "Only the host's owner can allow it.");
}

TEST(Hotspots, DroppedSamplesAreCounted)
{
    const RunPtr run = runFromText("kernel k 0 1ms\nsamples k 0 wait 900");
    Hotspots all = hotspots(*run);
    all.dropped = 100;
    EXPECT_THAT(sampleNotes(*run, all).at(0).message, HasSubstr("100 samples (10.0%)"));
}

TEST(Hotspots, AWholeNameOrAnIdBeatsAPartOfAName)
{
    const RunPtr run = runFromText("kernel gather1 0 2ms\nkernel gather 3ms 1ms");
    const Hotspots all = hotspots(*run);
    EXPECT_THAT(functionsMatching(*run, all, "gather"), ElementsAre(&all.functions[1]));
    EXPECT_THAT(functionsMatching(*run, all, "1"), ElementsAre(&all.functions[1]));
    EXPECT_EQ(functionsMatching(*run, all, "ath").size(), 2U);
    EXPECT_THAT(functionsMatching(*run, all, "scatter"), IsEmpty());
}

} // namespace
} // namespace wg::test
