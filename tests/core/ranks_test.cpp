#include "core/analysis/ranks/rank_table.h"
#include "tests/support/text_job.h"
#include "tests/support/text_run.h"

#include <gmock/gmock.h>

namespace wg::test {
namespace {

using testing::HasSubstr;

RankTable tableOf(const std::string& text, TimeRange range = TimeRange::all())
{
    const RunPtr run = runFromText(text);
    return rankTable(*run, JobModel::within(*run, range));
}

std::string namedIn(const RankTable& table)
{
    return table.straggler() ? table.straggler()->label : "nobody";
}

DurationNs rankTwoIsSlow(int rank, int /*step*/)
{
    return rank == 2 ? 3 * millisecond : 0;
}

TEST(Ranks, OneRankHasNoTable)
{
    EXPECT_TRUE(tableOf("kernel a 0 1ms\nprocess 200\nrange only-host 0 1ms").rows.empty());
}

TEST(Ranks, TimeIsDividedWithoutRemainder)
{
    const std::string text = R"(
        kernel gemm 10 40
        kernel gemm 30 30 stream=8
        kernel ncclKernel_AllReduce 50 30 stream=9
        copy h2d 75 15 stream=10
        pause replay 95 15
        kernel gemm 105 15
        kernel far 0 7 device=1)";
    const RankTable table = tableOf(text);
    ASSERT_EQ(table.rows.size(), 2U);
    const RankTime& t = table.rows[0].time;
    EXPECT_EQ(table.rows[0].label, "pid 100 on GPU 0");
    EXPECT_EQ(t.span, (TimeRange{10, 120}));
    EXPECT_EQ(std::tuple(t.computeNs, t.communicationNs, t.overlapNs, t.exposedNs(), t.copyNs, t.idleNs, t.pausedNs),
              std::tuple(65, 30, 10, 20, 10, 5, 10));
    EXPECT_FALSE(table.rows[1].overlapShare());
    EXPECT_EQ(table.verdict.balance, Balance::NoCollectives);

    const RankTime part = tableOf(text, {55, 100}).rows.at(0).time;
    EXPECT_EQ(std::tuple(part.computeNs, part.communicationNs, part.overlapNs, part.idleNs, part.pausedNs),
              std::tuple(5, 25, 5, 5, 5));
}

TEST(Ranks, AgreeWithCountingEveryNanosecond)
{
    for (unsigned seed = 0; seed < 30; ++seed) {
        std::mt19937 random(seed);
        std::string text = "kernel other 0 1 device=1\nkernel gemm 0 1\nkernel gemm 1099 1\n";
        std::vector<unsigned> kinds(1100);
        kinds.front() = kinds.back() = 1;
        for (int i = 0; i < 60; ++i) {
            const std::size_t kind = random() % 3;
            const std::size_t start = random() % 1000;
            const std::size_t length = random() % 40;
            text += fmt::format("{} {} {} stream={}\n", std::array{"kernel gemm", "kernel nccl", "copy d2d"}.at(kind),
                                start, length, random() % 3);
            for (std::size_t at = start; at < start + length; ++at)
                kinds[at] |= 1U << kind;
        }
        const auto count = [&](unsigned mask, unsigned value) {
            return std::ranges::count_if(kinds, [&](unsigned kind) { return (kind & mask) == value; });
        };
        const RankTable table = tableOf(text);
        const RankTime& t = table.rows.at(1).time;
        EXPECT_EQ(std::tuple(t.computeNs, t.communicationNs, t.overlapNs, t.copyNs, t.idleNs),
                  std::tuple(count(1, 1), count(2, 2), count(3, 3), count(7, 4), count(7, 0)));
    }
}

TEST(Straggler, IsNamedWithItsCostAndCause)
{
    const RankTable table = tableOf(TextJob{.extraNs = rankTwoIsSlow}.text());
    ASSERT_EQ(namedIn(table), "pid 202");
    EXPECT_EQ(table.straggler()->waits->causedNs, 120 * millisecond);
    EXPECT_EQ(table.straggler()->waits->timesLast, 40U);
    EXPECT_EQ(table.rows[0].waits->waitedNs, 120 * millisecond);
    EXPECT_NEAR(table.costShare(), 3.0 / 14, 0.005);
    EXPECT_DOUBLE_EQ(table.verdict.chance, 4 * std::pow(0.25, 20));
    EXPECT_THAT(table.evidence, HasSubstr("Its GPU computes 120 ms longer"));
}

TEST(Straggler, DoesNotDependOnTheClocks)
{
    TextJob job{.steps = 300, .jitterNs = millisecond, .extraNs = rankTwoIsSlow};
    const RankTable agreeing = tableOf(job.text());
    // The straggler's clock is the earliest, so by the clocks it would seem to come first.
    job.clock = [](int rank, TimeNs time) {
        return rank == 2 ? time : time + time / 10'000 * (rank - 1) + 37 * second;
    };
    const RankTable apart = tableOf(job.text());
    ASSERT_EQ(namedIn(apart), "pid 202");
    EXPECT_EQ(apart.verdict.matched, 300U);
    EXPECT_EQ(apart.straggler()->waits->causedNs, agreeing.straggler()->waits->causedNs);

    job.clock = [](int rank, TimeNs time) { return time + (rank == 1 && time > 2 * second ? 500 * millisecond : 0); };
    const RankTable stepped = tableOf(job.text());
    EXPECT_EQ(namedIn(stepped), "pid 202");
    EXPECT_GT(stepped.verdict.matched, 250U);
}

TEST(Straggler, IsFoundWhenCapturesBeginAtDifferentSteps)
{
    for (const int late : {0, 3}) {
        TextJob job{.steps = 300, .jitterNs = 2 * millisecond, .extraNs = rankTwoIsSlow};
        job.captured = [late](int rank, int step) { return rank != late || step >= 37; };
        const RankTable table = tableOf(job.text());
        ASSERT_EQ(namedIn(table), "pid 202");
        EXPECT_LE(table.verdict.matched, 263U);
        EXPECT_GT(table.verdict.matched, 220U);
        EXPECT_EQ(table.straggler()->waits->timesLast, table.verdict.matched);
    }
}

TEST(Straggler, EqualRanksAreHardlyEverBlamed)
{
    EXPECT_EQ(tableOf(TextJob{.jitterNs = 50 * microsecond}.text()).verdict.balance, Balance::Even);
    int blamed = 0;
    for (unsigned seed = 0; seed < 200; ++seed) {
        const TextJob job{.ranks = 2 + static_cast<int>(seed % 3), .jitterNs = 8 * millisecond, .seed = seed};
        const RankTable table = tableOf(job.text());
        EXPECT_EQ(table.verdict.matched, 40U);
        EXPECT_NE(table.verdict.balance, Balance::Even);
        blamed += table.straggler() ? 1 : 0;
    }
    EXPECT_LE(blamed, 2); // The stated chance is 1 in 100.
}

TEST(Straggler, OneStallIsNoStragglerAndHidesNone)
{
    TextJob job{.extraNs = [](int rank, int step) { return rank == 1 && step == 20 ? 5 * second : 0; }};
    const RankTable stalled = tableOf(job.text());
    EXPECT_EQ(stalled.verdict.balance, Balance::Unclear);
    EXPECT_EQ(stalled.rows[1].waits->causedNs, 5 * second);

    job.extraNs = [](int rank, int step) { return rank == 1 && step == 7 ? second : rankTwoIsSlow(rank, step); };
    EXPECT_EQ(namedIn(tableOf(job.text())), "pid 202");
}

TEST(Straggler, AWaitInTheWarmUpIsLeftOut)
{
    const RankTable table =
        tableOf(TextJob{.extraNs = [](int rank, int step) { return rank == 1 && step == 0 ? 5 * second : 0; }}.text());
    EXPECT_EQ(std::pair(table.verdict.balance, table.verdict.matched), std::pair(Balance::Even, std::size_t{39}));
}

TEST(Straggler, NeitherOfTwoEquallySlowRanksIsNamed)
{
    const TextJob job{.jitterNs = 50 * microsecond, .extraNs = [](int rank, int) { return rank / 2 * millisecond; }};
    EXPECT_EQ(tableOf(job.text()).verdict.balance, Balance::Unclear);
}

TEST(Straggler, ThinOrUnrelatedDataNamesNobody)
{
    const RankTable thin = tableOf(TextJob{.steps = 9, .extraNs = rankTwoIsSlow}.text());
    EXPECT_EQ(std::pair(thin.verdict.balance, thin.verdict.matched), std::pair(Balance::TooFew, std::size_t{9}));
    EXPECT_FALSE(thin.rows[0].waits);

    const TextJob one{.ranks = 1, .steps = 500, .jitterNs = 8 * millisecond};
    const TextJob other{.ranks = 1, .steps = 500, .firstPid = 300, .jitterNs = 8 * millisecond, .seed = 2};
    EXPECT_EQ(tableOf(one.text() + other.text()).verdict.balance, Balance::TooFew);
}

TEST(Straggler, EachGroupIsJudgedByItself)
{
    const TextJob even{.jitterNs = 50 * microsecond};
    const TextJob uneven{.firstPid = 300, .jitterNs = millisecond, .extraNs = rankTwoIsSlow};
    const RankTable table = tableOf(even.text() + uneven.text());
    EXPECT_EQ(namedIn(table), "pid 302");
    EXPECT_EQ(std::pair(table.rows[3].waits->group, table.rows[4].waits->group), std::pair(0UL, 1UL));
    EXPECT_THAT(table.evidence, HasSubstr("2 groups"));
}

TEST(Straggler, AWaitThatComputeHidesCostsNothing)
{
    const std::string early = "kernel nccl 0 4ms stream=9 repeat=40 every=10ms\n";
    const std::string late = "process 200\nkernel nccl 3ms 1ms device=1 repeat=40 every=10ms\n";
    EXPECT_EQ(tableOf(early + "kernel gemm 0 9ms repeat=40 every=10ms\n" + late).verdict.balance, Balance::Even);
    const RankTable partly = tableOf(early + "kernel gemm 0 2ms repeat=40 every=10ms\n" + late);
    ASSERT_EQ(namedIn(partly), "pid 200");
    EXPECT_EQ(partly.straggler()->waits->causedNs, 40 * millisecond);
}

TEST(Straggler, RanksAreNotCalledEvenWhileUnmatchedCollectivesCouldHideAWait)
{
    const std::string first = "kernel ncclSmall 0 100us repeat=40 every=10ms\n"
                              "kernel ncclSmall 1ms 100us repeat=40 every=10ms\n";
    const std::string other = "process 200\nkernel ncclSmall 0 100us device=1 repeat=40 every=10ms\n"
                              "kernel ncclSmall 1ms 100us device=1 repeat=40 every=10ms\n";
    EXPECT_EQ(tableOf(first + other).verdict.balance, Balance::Even);

    // These end 1 ms apart, which is too far to match.
    const std::string waits = "kernel ncclLarge 2ms 5ms repeat=39 every=10ms\n";
    const std::string late = "kernel ncclLarge 7ms 1ms device=1 repeat=39 every=10ms\n";
    const RankTable table = tableOf(first + waits + other + late);
    EXPECT_EQ(table.verdict.balance, Balance::Unclear);
    EXPECT_EQ(table.verdict.unmatchedNs, 195 * millisecond);
    EXPECT_THAT(table.headline, HasSubstr("may hide one"));
}

TEST(Straggler, ARankThatTheProfilerHeldUpIsNotBlamed)
{
    const std::string text = "kernel nccl 0 4ms repeat=40 every=10ms\n"
                             "process 200\nkernel nccl 3ms 1ms device=1 repeat=40 every=10ms\n";
    EXPECT_EQ(namedIn(tableOf(text)), "pid 200");
    EXPECT_EQ(namedIn(tableOf(text + "pause replay 0 3ms repeat=40 every=10ms")), "nobody");
}

} // namespace
} // namespace wg::test
