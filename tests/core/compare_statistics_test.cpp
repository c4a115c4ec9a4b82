#include "core/compare/statistics.h"

#include <gtest/gtest.h>

#include <cmath>
#include <random>

namespace wg {
namespace {

constexpr Standard oneTest{.smallestEffect = 0.02, .assumedNoise = 0.007};

/// Made-up launches of 100 µs, with noise that each launch passes on to the next, and an offset for each run.
struct Simulation {
    double launchNoise = 0.02;
    double memory = 0;
    double runNoise = 0;
    std::size_t recordings = 1;
    std::mt19937_64 random{std::size_t{7} + recordings};

    std::vector<Reading> side(double factor)
    {
        std::normal_distribution<double> normal;
        std::vector<Reading> readings;
        for (std::size_t i = 0; i < recordings; ++i) {
            const double offset = runNoise * normal(random);
            double noise = launchNoise * normal(random);
            std::vector<float> values;
            for (int launch = 0; launch < 200; ++launch) {
                noise = memory * noise + std::sqrt(1 - memory * memory) * launchNoise * normal(random);
                values.push_back(static_cast<float>(1e5 * factor * std::exp(offset + noise)));
            }
            readings.push_back(medianReading(values));
        }
        return readings;
    }

    /// The share of intervals that hold the true ratio.
    double coverage(const Standard& standard)
    {
        constexpr int trials = 1000;
        int held = 0;
        for (int trial = 0; trial < trials; ++trial) {
            const std::vector<Reading> base = side(1);
            const Interval interval = judge(base, side(1.1), standard).interval.value();
            held += interval.low <= 1.1 && interval.high >= 1.1 ? 1 : 0;
        }
        return static_cast<double>(held) / trials;
    }
};

Verdict verdictOf(double ratio, double error, const Standard& standard = oneTest)
{
    return judge(std::array{Reading{1e5, error, 9}}, std::array{Reading{1e5 * ratio, error, 9}}, standard).verdict;
}

TEST(CompareStatistics, CriticalValuesMatchTheTables)
{
    EXPECT_NEAR(criticalValue(0.05, 0), 1.960, 1e-3);
    EXPECT_NEAR(criticalValue(0.05, 1), 12.706, 1e-3);
    EXPECT_NEAR(criticalValue(0.05, 2), 4.303, 1e-3);
    EXPECT_NEAR(criticalValue(0.01, 9), 3.250, 1e-3);
    EXPECT_NEAR(criticalValue(0.001, 20), 3.850, 1e-3);
}

TEST(CompareStatistics, IntervalsHoldWhenLaunchesDependOnEachOther)
{
    const Standard withinOnly{.smallestEffect = 0.02};
    EXPECT_NEAR(Simulation{}.coverage(withinOnly), 0.965, 0.03);
    EXPECT_GE(Simulation{.memory = 0.9}.coverage(withinOnly), 0.92);
}

TEST(CompareStatistics, IntervalsHoldAtTheAssumedNoiseAndAtAnyMeasuredNoise)
{
    EXPECT_NEAR((Simulation{.launchNoise = 0.001, .runNoise = 0.007}.coverage(oneTest)), 0.95, 0.025);
    EXPECT_NEAR((Simulation{.runNoise = 0.05, .recordings = 3}.coverage(oneTest)), 0.95, 0.025);
    EXPECT_LT(Simulation{.runNoise = 0.05}.coverage(oneTest), 0.5) << "one recording cannot know";
}

TEST(CompareStatistics, DriftWidensTheError)
{
    std::vector<float> drifting;
    std::vector<float> shuffled;
    for (int i = 0; i < 100; ++i) {
        const int batch = i / 10;
        drifting.push_back(static_cast<float>(1000 + 10 * batch));
        shuffled.push_back(static_cast<float>(1000 + 10 * (batch * 7 % 10)));
    }
    EXPECT_GT(medianReading(drifting).error, 2 * medianReading(shuffled).error);
}

TEST(CompareStatistics, AChangeMustBeCertainAndLargeEnough)
{
    EXPECT_EQ(verdictOf(1.05, 0.001), Verdict::Slower);
    EXPECT_EQ(verdictOf(0.95, 0.001), Verdict::Faster);
    EXPECT_EQ(verdictOf(1.01, 0.001), Verdict::Same);
    EXPECT_EQ(verdictOf(1.01, 0, {.smallestEffect = 0.02}), Verdict::Same);
    EXPECT_EQ(verdictOf(1.05, 0.03), Verdict::Inconclusive);
    EXPECT_EQ(verdictOf(1.00, 0.03), Verdict::Inconclusive);
}

TEST(CompareStatistics, ManyTestsRaiseTheBar)
{
    EXPECT_EQ(verdictOf(1.025, 0.001), Verdict::Slower);
    EXPECT_EQ(verdictOf(1.025, 0.001, {0.02, 0.007, 100}), Verdict::Inconclusive);
}

TEST(CompareStatistics, ThinDataNeedsRepeatedRecordings)
{
    const std::array base{Reading{1000}, Reading{1002}, Reading{999}};
    const std::array next{Reading{2000}, Reading{2003}, Reading{1998}};
    const Change once = judge(std::span(base).first(1), std::span(next).first(1), oneTest);
    EXPECT_EQ(once.verdict, Verdict::Inconclusive);
    EXPECT_EQ(once.ratio, 2);
    EXPECT_FALSE(once.interval);
    EXPECT_EQ(judge(base, next, oneTest).verdict, Verdict::Slower);
}

TEST(CompareStatistics, OneStalledBatchDoesNotMoveAStep)
{
    std::vector<std::size_t> kept;
    const Reading reading = trimmedReading(std::array<double, 10>{10, 10, 10, 90, 10, 10, 10, 10, 10, 10}, kept);
    EXPECT_DOUBLE_EQ(reading.valueNs, 10);
    EXPECT_LT(reading.error, 1e-9);
    EXPECT_EQ(kept.size(), 6U);
}

} // namespace
} // namespace wg
