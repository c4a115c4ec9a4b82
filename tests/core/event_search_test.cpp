#include "core/analysis/screen/event_search.h"

#include "tests/support/test_files.h"
#include "tests/support/text_run.h"

#include <gmock/gmock.h>

namespace wg {
namespace {

RunPtr example()
{
    return test::runFromText(R"(
        kernel _Z4gemmIfEvPT_ 100 10 repeat=30000 every=100
        kernel relu 150 10 repeat=30000 every=100
        kernel rare 1000000 20 stream=8
        kernel rare 1000000 30 stream=9
        range RarePhase 2000000 5
        call cudaMalloc 50 10)");
}

TEST(EventSearch, MatchesShortAndFullNamesInEitherCase)
{
    const RunPtr run = example();
    const auto count = [&](std::string_view text) {
        return matchProfile(*run, TypeFilter::named(*run, text), 4).count;
    };
    EXPECT_EQ(count("GEMM"), 30000U);
    EXPECT_EQ(count("float*"), 30000U);
    EXPECT_EQ(count("rare"), 3U);
    EXPECT_EQ(count("cudam"), 1U);
    EXPECT_EQ(count("absent"), 0U);
}

TEST(EventSearch, ProfileSaysWhereAndHowLong)
{
    const RunPtr run = example();
    const MatchProfile profile = matchProfile(*run, TypeFilter::named(*run, "rare"), 4);
    EXPECT_THAT(profile.starts, testing::ElementsAre(0, 2, 1, 0));
    EXPECT_EQ(profile.totalNs, 55);
}

TEST(EventSearch, StepsThroughEveryMatchAndGoesRound)
{
    const RunPtr run = example();
    const TypeFilter filter = TypeFilter::named(*run, "rare");
    for (const Direction direction : {Direction::Forward, Direction::Backward}) {
        std::vector<std::pair<DurationNs, std::uint64_t>> seen;
        Event at{.startNs = 1'500'000};
        for (int step = 0; step < 4; ++step) {
            at = nextMatch(*run, filter, at, direction).value();
            seen.emplace_back(at.durationNs, matchesBefore(*run, filter, at));
        }
        using Seen = decltype(seen);
        EXPECT_EQ(seen, (direction == Direction::Forward ? Seen{{5, 2}, {30, 0}, {20, 1}, {5, 2}}
                                                         : Seen{{20, 1}, {30, 0}, {5, 2}, {20, 1}}));
    }
    EXPECT_FALSE(nextMatch(*run, TypeFilter::named(*run, "absent"), {}, Direction::Forward));
}

TEST(EventSearch, FindsOneKernelAcrossBlocks)
{
    const RunPtr run = example();
    const TypeFilter filter = TypeFilter::ofKernel(*run, test::kernelNamed(*run, "relu"));
    for (std::int64_t index = 4090; index < 4102; ++index) {
        const Event found = nextMatch(*run, filter, {.startNs = 150 + 100 * index}, Direction::Forward).value();
        EXPECT_EQ(found.startNs, 150 + 100 * index);
        EXPECT_EQ(matchesBefore(*run, filter, found), static_cast<std::uint64_t>(index));
        EXPECT_EQ(nextMatch(*run, filter, found, Direction::Backward).value().startNs, found.startNs - 100);
    }
}

} // namespace
} // namespace wg
