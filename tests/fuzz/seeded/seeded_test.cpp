#include "tests/fuzz/target.h"

#include <gtest/gtest.h>

namespace wg::fuzz {

void PrintTo(const Target& target, std::ostream* out) // NOLINT(readability-identifier-naming): GoogleTest's name
{
    *out << target.name;
}

namespace {

using Fuzz = testing::TestWithParam<Target>;

TEST_P(Fuzz, SeededChangesAreReadOrRefused)
{
    constexpr int rounds = 300;
    constexpr int generations = 4;
    const Target& target = GetParam();
    const std::vector<std::string> seeds = target.seeds();
    for (const std::string& seed : seeds)
        ASSERT_TRUE(target.read(seed));

    // With --gtest_shuffle, each run tries other inputs.
    const bool varied = GTEST_FLAG_GET(shuffle);
    Random random(varied ? testing::UnitTest::GetInstance()->random_seed() : 0);
    int accepted = 0;
    std::string input;
    for (int round = 0; round < rounds; ++round) {
        input = target.mutate(round % generations == 0 ? seeds[random() % seeds.size()] : input, random);
        ASSERT_NO_THROW(accepted += target.read(input) ? 1 : 0) << "round " << round;
    }
    // Otherwise the changes stop at the first check, or change nothing that matters.
    EXPECT_GT(accepted, rounds / 8);
    EXPECT_LT(accepted, rounds);
}

INSTANTIATE_TEST_SUITE_P(, Fuzz, testing::ValuesIn(allTargets()), testing::PrintToStringParamName());

} // namespace
} // namespace wg::fuzz
