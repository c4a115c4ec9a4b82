#include "core/analysis/hotspots/listing.h"
#include "tests/support/text_run.h"
#include "tests/support/tiny_code.h"

#include <gmock/gmock.h>

namespace wg::test {
namespace {

using testing::ElementsAre;

ListingPtr listingOf(std::string_view sass, const std::string& samples)
{
    const RunPtr run = runFromText("kernel k 0 1ms\n" + samples);
    return makeListing(*run, hotspots(*run).functions.at(0), codeFromText(sass));
}

/// The samples that each instruction is blamed for.
std::vector<std::uint64_t> blamed(std::string_view sass, const std::string& samples)
{
    std::vector<std::uint64_t> counts;
    const ListingPtr listing = listingOf(sass, samples);
    for (const ListedInstruction& instruction : listing->instructions)
        counts.push_back(instruction.cost.caused.samples);
    return counts;
}

constexpr std::string_view twoLoads = R"(
    LDG.E R0, [R2.64] | write=0
    LDS R1, [R4]      | write=1
    FADD R5, R0, R1   | wait=0 wait=1)";

TEST(Blame, EachScoreboardStallGoesToItsOwnKindOfProducer)
{
    EXPECT_THAT(blamed(twoLoads, "samples k 32 long_scoreboard 70\nsamples k 32 short_scoreboard 20"),
                ElementsAre(70, 20, 0));
}

TEST(Blame, ThrottlesAndIssuesStayWhereTheyAre)
{
    EXPECT_THAT(blamed(twoLoads, "samples k 16 mio_throttle 9\nsamples k 32 selected 4\nsamples k 32 novel 1"),
                ElementsAre(0, 9, 5));
}

TEST(Blame, LinksBothEndsAndKeepsNotIssuedApart)
{
    const ListingPtr listing = listingOf(twoLoads, "samples k 32 long_scoreboard 70 not_issued=50");
    EXPECT_EQ(listing->instructions[2].cost.waits.samples, 70U);
    EXPECT_EQ(listing->instructions[0].cost.caused.notIssued, 50U);
    EXPECT_EQ(mainCause(*listing, 2), 0U);
    EXPECT_FALSE(mainCause(*listing, 0));
    const std::uint32_t load = 0;
    EXPECT_EQ(partnersOf(*listing, {&load, 1}, Side::Caused).at(0).instruction, 2U);
}

TEST(Blame, AnEarlierWaitClearsWhatCameBeforeIt)
{
    EXPECT_THAT(blamed(R"(
        LDG.E R0, [R2.64] | write=0
        FADD R5, R0, R0   | wait=0
        LDG.E R1, [R2.64] | write=0
        FADD R5, R1, R0   | wait=0)",
                       "samples k 48 long_scoreboard 10"),
                ElementsAre(0, 0, 10, 0));
}

TEST(Blame, FollowsALoopBackAndWeighsByHowOftenEachLoadRan)
{
    const auto counts = blamed(R"(
        LDG.E R0, [R2.64] | write=0
        FADD R5, R5, R0   | wait=0
        LDG.E R0, [R2.64] | write=0
        @P0 BRA #1)",
                               "samples k 0 selected 10\nsamples k 48 selected 270\nsamples k 16 long_scoreboard 100");
    EXPECT_THAT(counts, ElementsAre(10 + 10, 0, 90, 270));
}

TEST(Blame, FindsALoadThatSharesALaterOnesBarrier)
{
    EXPECT_THAT(blamed("LDS R0, [R4]\nLDS R7, [R4]\nLDS R1, [R4] | write=1\nFADD R5, R0, R1 | wait=1",
                       "samples k 48 short_scoreboard 10"),
                ElementsAre(5, 0, 5, 0));
}

TEST(Blame, PassesThroughACommitToItsAsynchronousCopies)
{
    EXPECT_THAT(
        blamed("LDGSTS.E [R1], [R2.64]\nLDGDEPBAR | write=0\nDEPBAR.LE SB0, 0x0", "samples k 32 long_scoreboard 10"),
        ElementsAre(10, 0, 0));
}

TEST(Blame, FixedLatencyFollowsRegistersAndPredicates)
{
    constexpr std::string_view code = R"(
        ISETP.GE.AND P0, PT, R3, R4, PT
        FMUL R1, R2, R2
        MOV R9, RZ        | stall=4
        FADD R5, R1, R2   | stall=5
        @P0 EXIT          | stall=5
        MOV R8, RZ)";
    EXPECT_THAT(blamed(code, "samples k 48 wait 7\nsamples k 64 wait 3\nsamples k 80 wait 1"),
                ElementsAre(3, 7, 0, 0, 1, 0));
}

TEST(Blame, BarriersAndDrainsGoBackToTheirInstruction)
{
    EXPECT_THAT(blamed("BAR.SYNC 0x0\nSTG.E [R2.64], R0\nEXIT\nBRA #3", "samples k 16 barrier 8\nsamples k 48 drain 5"),
                ElementsAre(8, 5, 0, 0));
}

TEST(Blame, AStallWithNoProducerAndAPcOutsideTheCodeAreKept)
{
    EXPECT_THAT(blamed("FADD R5, R0, R1 | wait=3", "samples k 0 long_scoreboard 4\nsamples k 4096 wait 2"),
                ElementsAre(4, 2));
}

TEST(Blame, DividingLosesNoSample)
{
    std::mt19937 random(2); // NOLINT(bugprone-random-generator-seed): the test must repeat
    for (int round = 0; round < 500; ++round) {
        StallCounts::Count whole{ReasonId(0), random() % 1000};
        whole.notIssued = random() % (whole.samples + 1);
        std::vector<double> weights(1 + random() % 9);
        for (double& weight : weights)
            weight = 0.001 + static_cast<double>(random() % 100);
        StallCounts sum;
        for (const StallCounts::Count& part : divideSamples(whole, weights)) {
            ASSERT_LE(part.notIssued, part.samples);
            sum.add(part);
        }
        ASSERT_EQ(sum.samples, whole.samples);
        ASSERT_EQ(sum.notIssued, whole.notIssued);
    }
}

} // namespace
} // namespace wg::test
