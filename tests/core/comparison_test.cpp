#include "core/compare/alignment.h"
#include "core/compare/flame_difference.h"
#include "core/compare/histograms.h"
#include "core/compare/wording.h"
#include "core/export/comparison_report.h"
#include "tests/support/text_run.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

namespace wg::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsSupersetOf;
using testing::Not;

Comparison compared(const std::string& base, const std::string& next)
{
    return *compareRuns({{runFromText(base)}, {runFromText(next)}});
}

/// A step of a copy, two kernels and 10 µs of idleness, from 1 s on.
std::string loop(int steps, int smallUs = 100, int idleUs = 10, const std::string& smallOptions = "")
{
    return fmt::format("kernel large 1s 800us repeat={0} every={1}us stack=main/forward\n"
                       "kernel small 1000800us {2}us repeat={0} every={1}us stack=main/backward {3}\n"
                       "copy d2h {4}us 20us repeat={0} every={1}us\n",
                       steps, 820 + smallUs + idleUs, smallUs, smallOptions, 1'000'800 + smallUs);
}

std::vector<std::string> codesOf(const Comparison& comparison)
{
    std::vector<std::string> codes;
    for (const NoticeRecord& notice : comparison.notices)
        codes.push_back(notice.code);
    return codes;
}

TEST(Comparison, StepCountsAndWarmUpDoNotMatter)
{
    const Comparison comparison = compared(loop(30), "kernel large 0 5ms\nkernel small 6ms 3ms\n" + loop(90));
    EXPECT_EQ(comparison.basis, Basis::Step);
    EXPECT_EQ(comparison.change.verdict, Verdict::Same);
    EXPECT_NEAR(comparison.change.newNs, 930'000, 1e-3);
    EXPECT_EQ(countVerdicts(comparison), "2 same");
    EXPECT_THAT(codesOf(comparison), ElementsAre("noise-assumed"));
}

TEST(Comparison, SplitsTheChangeIntoKernelsCopiesAndIdle)
{
    const Comparison comparison = compared(loop(30), loop(40, 200, 60));
    const auto& [base, next] = comparison.split;
    EXPECT_NEAR(next.kernelNs - base.kernelNs, 100'000, 1e-3);
    EXPECT_NEAR(next.copyNs - base.copyNs, 0, 1e-3);
    EXPECT_NEAR(next.idleNs - base.idleNs, 50'000, 1e-3);
    EXPECT_EQ(headline(comparison), "Slower by 16.1%");
    EXPECT_EQ(labelOf(comparison.kernels[0]), "small");
    EXPECT_NEAR(comparison.kernels[0].lostNs.value(), 100'000, 1e-3);
    EXPECT_TRUE(isRegression(comparison.change, 0.15));
    EXPECT_FALSE(isRegression(comparison.change, 0.17));
}

TEST(Comparison, ASlowerKernelIsToldEvenIfTheRunIsTheSame)
{
    EXPECT_EQ(headline(compared(loop(30), loop(30, 106))), "Same overall, but 1 kernel is slower");
}

TEST(Comparison, ARealChangeRanksAboveLargerNoise)
{
    const Comparison comparison =
        compared("kernel large 0 1000us repeat=30 every=2ms\nkernel small 1500us 20us repeat=30 every=2ms",
                 "kernel large 0 1010us repeat=30 every=2ms\nkernel small 1500us 22us repeat=30 every=2ms");
    EXPECT_EQ(labelOf(comparison.kernels[0]), "small");
}

TEST(Comparison, MoreLaunchesInAStepCountAsTimeLost)
{
    const Comparison comparison =
        compared(loop(30, 100, 200), loop(30, 100, 200) + "kernel small 1000950us 100us repeat=30 every=1120us");
    const ComparedKernel& first = comparison.kernels[0];
    EXPECT_EQ(first.change.verdict, Verdict::Same);
    EXPECT_NEAR(first.lostNs.value(), 100'000, 1e-3);
    EXPECT_THAT(Explainer(comparison).explain(first).whatMoved(), ElementsAre("launches a step 1 → 2"));
}

TEST(Comparison, WithoutStepsItComparesLaunches)
{
    // Five phases, none of which is large enough to stand for the program.
    const auto phases = [](int launches, int lastUs) {
        std::string text;
        for (int phase = 0; phase < 5; ++phase)
            text += fmt::format("kernel k{} {}ms {}us repeat={} every=1ms\n", phase, 50 * phase,
                                phase == 4 ? lastUs : 1000, launches);
        return text;
    };
    const Comparison comparison = compared(phases(50, 1000), phases(20, 500));
    EXPECT_EQ(comparison.basis, Basis::Launches);
    EXPECT_EQ(headline(comparison), "Faster by 10.0%");
    EXPECT_EQ(comparison.kernels[0].lostNs, -25e6);
}

TEST(Comparison, SingleLaunchesNeedSeveralRecordings)
{
    const Comparison once = compared("kernel a 0 1ms", "kernel a 0 3ms");
    EXPECT_EQ(once.change.verdict, Verdict::Inconclusive);
    EXPECT_THAT(headlineEvidence(once), HasSubstr("too few launches"));

    BothSides<Recordings> runs;
    for (const int extraUs : {0, 2, 5}) {
        runs.base.push_back(runFromText(fmt::format("kernel a 0 {}us", 1000 + extraUs)));
        runs.next.push_back(runFromText(fmt::format("kernel a 0 {}us", 3000 + extraUs)));
    }
    const Comparison repeated = *compareRuns(runs);
    EXPECT_EQ(repeated.basis, Basis::WholeRun);
    EXPECT_EQ(repeated.noise, RunNoise::Measured);
    EXPECT_EQ(repeated.change.verdict, Verdict::Slower);
}

TEST(Comparison, ARecordingGivenThriceMeasuresNoNoise)
{
    const Comparison comparison =
        *compareRuns({{runFromText(loop(9)), runFromText(loop(9)), runFromText(loop(9))}, {runFromText(loop(10))}});
    EXPECT_EQ(comparison.noise, RunNoise::Assumed);
    EXPECT_THAT(codesOf(comparison), Contains("repeated-recording"));
}

TEST(Comparison, ANoisyRecordingIsStillTheSameAsItself)
{
    const auto noisy = [](int start) {
        std::string text;
        for (int step = start; step < start + 12; ++step)
            text += fmt::format("kernel a {}ms {}us\n", 10 * step + step * step % 7, 100 + step * 37 % 50);
        return text;
    };
    EXPECT_EQ(compared(noisy(0), noisy(0)).kernels[0].change.verdict, Verdict::Same);
    EXPECT_EQ(compared(noisy(0), noisy(1)).kernels[0].change.verdict, Verdict::Inconclusive);
}

TEST(Comparison, NamesakesShowTheirShapes)
{
    const std::string run = "kernel a 0 2us repeat=9 every=1ms grid=5\nkernel a 5us 1us repeat=9 every=1ms grid=7";
    EXPECT_EQ(labelOf(compared(run, run).kernels[0]), "a [5 of 256]");
}

TEST(Comparison, ReplayedLaunchesAreNotHeldAgainstNormalOnes)
{
    const Comparison comparison = compared(loop(30), loop(30, 150, 10, "replayed"));
    EXPECT_EQ(countVerdicts(comparison), "1 same, 1 inconclusive");
}

TEST(Comparison, RunsWithNothingInCommonSaySo)
{
    for (const char* other : {"kernel other 0 1us repeat=40 every=2us", "copy h2d 0 1ms", "end 1s"}) {
        const Comparison comparison = compared(loop(30), other);
        EXPECT_EQ(comparison.change.verdict, Verdict::Inconclusive);
        EXPECT_EQ(comparison.count(Verdict::Removed), 2U);
        EXPECT_THAT(writeComparisonText({comparison, {}}), HasSubstr("no kernel in common"));
    }
    EXPECT_EQ(headline(compared("end 1s", "end 2s")), "Nothing in common");
}

TEST(Comparison, WarnsOfOtherConditions)
{
    auto other = std::make_shared<wg::Run>(*runFromText(loop(31) + "point nvml.sm_clock 0 1.4e9"));
    other->devices[0].name = "NVIDIA A100";
    other->start.driver = "550.54";
    other->start.collectors = {"trace"};
    other->state = RunState::Cut;
    auto base = std::make_shared<wg::Run>(*runFromText(loop(30) + "point nvml.sm_clock 0 1.98e9"));
    base->start.driver = "580.95";
    EXPECT_THAT(codesOf(*compareRuns({{base}, {other}})),
                IsSupersetOf({"gpu-differs", "driver-differs", "clocks-differ", "collectors-differ", "recording-cut"}));
}

TEST(Comparison, SaysWhatMovedInAKernel)
{
    const Comparison comparison =
        compared(loop(30) + "samples small 0 wait 900\nsamples small 16 long_scoreboard 100\n"
                            "measure small 1s sm__a.sum=100 sm__b.sum=7",
                 loop(30, 200, 10, "regs=128") + "samples small 0 wait 300\nsamples small 16 long_scoreboard 700\n"
                                                 "measure small 1s regs=128 sm__a.sum=400");
    const KernelExplanation explanation = Explainer(comparison).explain(comparison.kernels[0]);
    EXPECT_THAT(explanation.whatMoved(),
                ElementsAre("registers 32 → 128", "occupancy 100% → 25.0%", "sm__a.sum 100 → 400",
                            "wait samples 90.0% → 30.0%", "long_scoreboard samples 10.0% → 70.0%"));
    EXPECT_EQ(explanation.metrics.back().value, (BothSides<std::optional<double>>{7, std::nullopt}));
}

TEST(Comparison, FewSamplesOrNoneMoveNothing)
{
    for (const char* samples : {"samples small 0 wait 2\nsamples small 0 barrier 3", ""}) {
        const Comparison comparison = compared(loop(30) + "samples small 0 wait 6", loop(30, 200) + samples);
        const KernelExplanation explanation = Explainer(comparison).explain(comparison.kernels[0]);
        EXPECT_THAT(explanation.whatMoved(), ElementsAre());
        EXPECT_EQ(explanation.stalls[0].value.next.has_value(), *samples != 0);
    }
}

TEST(Comparison, FindingsAreResolvedOrNew)
{
    const auto statuses = [](const std::string& base, const std::string& next) {
        std::vector<std::string> found;
        const Comparison comparison = compared(base, next);
        for (const FindingChange& change : findingChanges(comparison))
            found.push_back(change.finding.rule + ' ' + statusName(change.status));
        return found;
    };
    const std::string narrow = loop(30, 900, 10, "grid=2");
    EXPECT_THAT(statuses(narrow, loop(30)), Contains("small-grid resolved"));
    EXPECT_THAT(statuses(loop(30), narrow), Contains("small-grid new"));
    EXPECT_THAT(statuses(narrow, narrow), Contains("small-grid remains"));
}

TEST(Comparison, ARenamedKernelIsPairedWithTheOneInItsPlace)
{
    const auto program = [](const std::string& middle) {
        return "kernel first 0 300us repeat=30 every=1ms\nkernel last 700us 300us repeat=30 every=1ms\n" + middle;
    };
    const std::string base = program("kernel naive 300us 400us repeat=30 every=1ms");
    const Comparison renamed = compared(base, program("kernel tiled 300us 100us repeat=30 every=1ms"));
    EXPECT_EQ(labelOf(renamed.kernels.at(0)), "naive → tiled");
    EXPECT_EQ(renamed.kernels[0].match.how, MatchedBy::Position);
    EXPECT_EQ(countVerdicts(renamed), "1 faster, 2 same");

    const Comparison split = compared(base, program("kernel load 300us 100us repeat=30 every=1ms\n"
                                                    "kernel store 400us 100us repeat=30 every=1ms"));
    EXPECT_EQ(countVerdicts(split), "2 same, 2 added, 1 removed");
}

TEST(Comparison, SaysWhenNoLoopIsInBothRuns)
{
    const Comparison comparison = compared(loop(30), "kernel other 0 1ms repeat=70 every=1ms");
    EXPECT_NE(comparison.basis, Basis::Step);
    EXPECT_THAT(codesOf(comparison), Contains("steps-differ"));
}

TEST(Comparison, MarkdownKeepsNamesAsText)
{
    const std::string run = "kernel a|b<img>*@team 0 1ms repeat=20 every=1ms";
    const Comparison comparison = compared(run, run);
    const std::string markdown = writeComparisonMarkdown({comparison, {}});
    EXPECT_THAT(markdown, HasSubstr("a\\|b"));
    EXPECT_THAT(markdown, Not(HasSubstr("<img>")));
    EXPECT_THAT(markdown, Not(HasSubstr("@team")));
}

TEST(Comparison, HistogramsShareTheirBins)
{
    const Comparison comparison = compared(loop(30), loop(60, 200));
    const PairedHistogram histogram = pairedHistogram(comparison, comparison.kernels[0], 40);
    EXPECT_EQ(histogram.launches, (BothSides<std::uint64_t>{29, 59}));
    EXPECT_LE(histogram.shares.base.size(), 40U);
    EXPECT_NEAR(histogram.shares.base.front(), 1, 1e-9);
    EXPECT_NEAR(histogram.shares.next.back(), 1, 1e-9);
}

TEST(Comparison, TheFlameShowsWhereAStepChanged)
{
    const Comparison comparison = compared(loop(30), loop(60, 50));
    const FlameDifference difference = flameDifference(comparison, {.detail = FlameDetail::Everything});
    const Flame& flame = difference.flame;
    const std::uint32_t backward = flame.follow({"main", "backward"});
    ASSERT_EQ(flame.nodes[backward].depth, 2U);
    EXPECT_NEAR(difference.shift(backward), -0.5, 1e-9);
    EXPECT_EQ(flame.nodes[backward].totalNs, 100'000);
    EXPECT_NEAR(difference.shift(flame.follow({"main", "forward"})), 0, 1e-9);
}

TEST(Comparison, AlignsOnAStepOrAKernel)
{
    const Comparison comparison = compared(loop(30), loop(60, 200));
    EXPECT_EQ(align(comparison, Alignment::Step, 2, nullptr)->timeNs,
              (BothSides<TimeNs>{1'002'780'000, 1'003'080'000}));
    EXPECT_EQ(align(comparison, Alignment::Kernel, 0, comparison.kernels.data())->timeNs,
              (BothSides<TimeNs>{1'001'730'000, 1'001'830'000}));
    EXPECT_FALSE(align(comparison, Alignment::Step, 29, nullptr));
}

} // namespace
} // namespace wg::test
