#include "core/analysis/stacks/callers.h"
#include "core/analysis/stacks/flame.h"
#include "core/analysis/stacks/range_paths.h"
#include "core/export/folded.h"
#include "tests/support/test_files.h"
#include "tests/support/text_run.h"

#include <gmock/gmock.h>
#include <random>

namespace wg {
namespace {

using test::runFromText;
using testing::ElementsAre;

constexpr std::string_view withStacks = R"(
    kernel gemm 0 100 repeat=3 every=1000 stack=main/forward
    kernel gemm 200 400 grid=8 stack=main/backward
    kernel relu 700 50 stack=main/forward/std::invoke/cudaLaunchKernel
    copy h2d 800 20 stack=main
    kernel stray 900 30
)";

constexpr std::string_view withRanges = R"(
    range step 0 100
    range forward 10 20 depth=1
    call cudaLaunchKernel 15 1 corr=1
    call cudaLaunchKernel 50 1 corr=2
    call cudaLaunchKernel 120 1 corr=3
    call cudaLaunchKernel 16 1 corr=4 thread=101
    kernel gemm 200 10 corr=1
    kernel gemm 210 20 corr=2
    kernel gemm 230 40 corr=3
    kernel other 270 80 corr=4
)";

TEST(Flame, TopDownSumsWorkByStackAndHidesPlumbing)
{
    const Flame flame = flameOf(*runFromText(withStacks), {});
    EXPECT_EQ(foldedText(flame), "(no stack);stray 30\n"
                                 "main;Copy to GPU 20\n"
                                 "main;backward;gemm 400\n"
                                 "main;forward;gemm 300\n"
                                 "main;forward;relu 50\n");
    EXPECT_EQ(flame.root().totalNs, 800);
    EXPECT_EQ(flame.root().count, 7U);
    EXPECT_EQ(flame.attributedNs, 770);
    const std::uint32_t forward = flame.follow({"main", "forward"});
    EXPECT_EQ(flame.nodes[forward].offsetNs, 400);
    EXPECT_THAT(flame.pathOf(forward), ElementsAre("main", "forward"));
    EXPECT_EQ(flame.follow({"main", "forward", "gone"}), forward);
}

TEST(Flame, EveryFrameCanBeShown)
{
    EXPECT_THAT(foldedText(flameOf(*runFromText(withStacks), {.detail = FlameDetail::Everything})),
                testing::HasSubstr("main;forward;std::invoke;cudaLaunchKernel;relu 50\n"));
}

TEST(Flame, OwnCodeDropsLibrariesUnlessNothingElseIsThere)
{
    const RunPtr run = runFromText(R"(
        kernel gemm 0 10 stack=train.py/at::_ops::mm::call/at::_ops::mm::call
        kernel gemm 10 20 stack=train.py/torch::autograd::generated::MmBackward0::apply/at::_ops::mm::call
        kernel fill 30 5 stack=at::_ops::fill::call
    )");
    EXPECT_EQ(foldedText(flameOf(*run, {.detail = FlameDetail::OwnCode})),
              "aten::fill;fill 5\ntrain.py (train.py:1);MmBackward0;gemm 20\ntrain.py (train.py:1);gemm 10\n");
    EXPECT_THAT(foldedText(flameOf(*run, {})), testing::HasSubstr("(train.py:1);aten::mm;gemm 10\n"));
}

TEST(Flame, BottomUpStartsFromKernelsAndMergesTheirVariants)
{
    const Flame flame = flameOf(*runFromText(withStacks), {.bottomUp = true});
    const std::uint32_t first = flame.root().children.front();
    EXPECT_EQ(flame.itemOf(first).label, "gemm");
    EXPECT_EQ(flame.nodes[first].totalNs, 700);
    EXPECT_EQ(flame.nodes[flame.follow({"gemm", "forward", "main"})].totalNs, 300);
}

TEST(Flame, FollowsATimeRange)
{
    EXPECT_EQ(foldedText(flameOf(*runFromText(withStacks), {.range = {850, 1500}})),
              "(no stack);stray 30\nmain;forward;gemm 100\n");
}

TEST(Flame, ProcessesWithTheSameCodeMerge)
{
    const RunPtr run = runFromText("kernel k 0 10 stack=main/f\nprocess 200\nkernel k 0 5 stack=main/f");
    EXPECT_EQ(foldedText(flameOf(*run, {})), "main;f;k 15\n");
}

TEST(Flame, RangesAreThoseOpenAtTheLaunchOnItsThread)
{
    const Flame flame = flameOf(*runFromText(withRanges), {.grouping = FlameGrouping::Ranges});
    EXPECT_EQ(foldedText(flame), "(outside any range);gemm 40\n"
                                 "(outside any range);other 80\n"
                                 "step;forward;gemm 10\n"
                                 "step;gemm 20\n");
    EXPECT_FALSE(flame.estimated);
    EXPECT_DOUBLE_EQ(flame.attributedShare(), 0.2);
}

TEST(Flame, NumberedStepsMergeButNumberedLayersDoNot)
{
    std::string text =
        "call cudaLaunchKernel 1 1 corr=1 repeat=100 every=10\nkernel k 5 2 corr=1 repeat=100 every=10\n";
    for (int i = 0; i < 10; ++i) {
        text += "range step" + std::to_string(i + 5) + ' ' + std::to_string(100 * i) + " 100\n";
        text += "range layer" + std::to_string(i) + ' ' + std::to_string(10 * i) + " 9 depth=1 repeat=10 every=100\n";
    }
    const Flame flame = flameOf(*runFromText(text), {.grouping = FlameGrouping::Ranges});
    EXPECT_EQ(flame.nodes[flame.follow({"step#"})].children.size(), 10U);
    EXPECT_EQ(flame.nodes[flame.follow({"step#", "layer3"})].totalNs, 20);

    const RunPtr two =
        runFromText("call cudaLaunchKernel 1 1 corr=1 repeat=2 every=10\nkernel k 5 2 corr=1 repeat=2 every=10\n"
                    "range ProfilerStep#8 0 10\nrange ProfilerStep#9 10 10");
    EXPECT_EQ(foldedText(flameOf(*two, {.grouping = FlameGrouping::Ranges})), "ProfilerStep#;k 4\n");
}

TEST(Flame, PyTorchsBackwardThreadTakesTheRangesOfTheThreadThatWaitsForIt)
{
    auto run = *runFromText(withRanges);
    run.processes.at(0).threadNames[101] = "pt_autograd_0";
    EXPECT_THAT(foldedText(flameOf(run, {.grouping = FlameGrouping::Ranges})),
                testing::HasSubstr("step;forward;other 80\n"));
}

TEST(Flame, ASampleKeepsTotalsExactFindsRareKernelsAndSplitsFairly)
{
    // A stride of two would see only one of the two ranges.
    const RunPtr run = runFromText(R"(
        range even 0 40 repeat=20000 every=100
        range odd 50 40 repeat=20000 every=100
        call cudaLaunchKernel 10 5 corr=1 repeat=40000 every=50
        kernel common 20 10 corr=1 repeat=40000 every=50
        kernel rare 1000035 7
    )");
    const RangeShares split = splitByRanges(*run, TimeRange::all(), sumGpuWork(*run, TimeRange::all()), 4001);
    EXPECT_TRUE(split.estimated);
    ASSERT_EQ(split.shares.size(), 3U);
    EXPECT_EQ(split.shares[0].totalNs + split.shares[1].totalNs, 400000);
    EXPECT_EQ(split.shares[0].count + split.shares[1].count, 40000U);
    EXPECT_NEAR(static_cast<double>(split.shares[0].totalNs), 200000, 15000);
    EXPECT_EQ(split.shares[2].totalNs, 7);
}

TEST(Flame, AnExampleIsALaunchUnderThatNode)
{
    const RunPtr run = runFromText(withRanges);
    const Flame flame = flameOf(*run, {.grouping = FlameGrouping::Ranges});
    EXPECT_EQ(exampleOf(*run, flame.nodes[flame.follow({"step", "forward"})], TimeRange::all()).value().startNs, 200);
}

TEST(Flame, TheLongestLaunchOfATypeIsThatOfAPlainScan)
{
    auto run = *runFromText("kernel a 0 1\nkernel b 1 1");
    std::mt19937 random(1); // NOLINT(bugprone-random-generator-seed): the test must repeat
    std::vector<Event> events;
    std::vector<Row::Part> parts;
    for (TimeNs i = 0; i < 2000; ++i) {
        events.push_back({1000 * i, static_cast<DurationNs>(random() % 1000), TypeId(random() % 2)});
        if (i % 100 == 99)
            parts.push_back(Row::Part::of(std::span(events).last(100)));
    }
    run.lanes.at(0).rows = {Row(parts)};
    for (int i = 0; i < 200; ++i) {
        const auto begin = static_cast<TimeNs>(random() % 2'000'000);
        const TimeRange range{begin, begin + static_cast<TimeNs>(random() % 900'000)};
        DurationNs longestNs = -1;
        for (const Event& event : events) {
            if (event.type == TypeId(1) && range.contains(event.startNs))
                longestNs = std::max(longestNs, event.durationNs);
        }
        ASSERT_EQ(longestOfType(run, TypeId(1), range).value_or(Event{.durationNs = -1}).durationNs, longestNs);
    }
}

TEST(Flame, SearchAndTotalsCountRecursionOnce)
{
    const Flame flame = flameOf(*runFromText("kernel k 0 30 stack=main/Walk/Walk\nkernel k 40 10 stack=main"), {});
    const FlameMatches matches = searchFlame(flame, "wALK");
    EXPECT_THAT(matches.nodes, ElementsAre(flame.follow({"main", "Walk"})));
    EXPECT_DOUBLE_EQ(matches.share, 0.75);
    EXPECT_TRUE(searchFlame(flame, "").nodes.empty());

    std::vector<std::pair<std::string, DurationNs>> totals;
    for (const FlameTotal& total : flameTotals(flame))
        totals.emplace_back(flame.items[total.item].label, total.totalNs);
    EXPECT_THAT(totals, ElementsAre(std::pair("main", 40), std::pair("k", 40), std::pair("Walk", 30)));
}

TEST(Flame, ARealTrainingLoopBelongsToPythonLinesAndAutogradNodes)
{
    const Flame flame = flameOf(*test::openRecording("tests/fixtures/train-stacks.wgp"), {});
    EXPECT_GE(searchFlame(flame, "(train.py:").share, 0.95);
    const double backward = searchFlame(flame, "_engine_run_backward").share;
    EXPECT_GT(backward, 0.3);
    EXPECT_GE(searchFlame(flame, "Backward0").share + searchFlame(flame, " gradients)").share, 0.95 * backward);
}

TEST(Callers, ComeFromStacksOrElseRanges)
{
    const RunPtr stacks = runFromText(withStacks);
    const std::vector<Caller> forward = callersOf(*stacks, test::kernelNamed(*stacks, "gemm"));
    ASSERT_EQ(forward.size(), 1U); // The other variant is another kernel.
    EXPECT_THAT(forward[0].path, ElementsAre("main", "forward"));
    EXPECT_EQ(forward[0].count, 3U);

    const RunPtr ranges = runFromText(withRanges);
    std::vector<std::string> names;
    for (const Caller& caller : callersOf(*ranges, test::kernelNamed(*ranges, "gemm")))
        names.push_back(caller.name);
    EXPECT_THAT(names, ElementsAre("(outside any range)", "step", "forward"));

    const RunPtr neither = runFromText("kernel gemm 0 10");
    EXPECT_TRUE(callersOf(*neither, test::kernelNamed(*neither, "gemm")).empty());
}

TEST(Folded, NamesCannotBreakALineOrAPath)
{
    const std::string text = foldedText(flameOf(*runFromText("kernel a;b\x1b 0 10 stack=x;y\rz"), {}));
    EXPECT_THAT(text, testing::MatchesRegex("x,y[ -:<-~]+z;a,b[ -:<-~]+ 10\n"));
}

} // namespace
} // namespace wg
