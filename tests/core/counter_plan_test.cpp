#include "core/capture/counters/counter_plan.h"
#include "core/capture/trace/buffer_pool.h"

#include <gmock/gmock.h>

namespace wg {
namespace {

using testing::HasSubstr;

using Action = CounterPlan::Action;

/// Each letter is a launch: 'a' and 'b' are two shapes of one kernel, and each later letter another kernel, of which
/// 'z' takes most of the time. A replay takes a second, and a round has three passes. Gives a sign for each action.
std::string actions(CaptureSettings settings, std::string launches)
{
    static constexpr std::string_view signs = ".?RIP";
    static const std::string letters = "abcdefghijklmnopqrstuvwxyz";
    settings.hotspots = false;
    CounterPlan plan(settings);
    for (char& letter : launches) {
        const std::uint32_t kernel = letter == 'b' ? 0 : letter - 'a';
        const std::string symbol = kernel == 0 ? "_Z4gemmPf" : std::string(1, letter);
        const CounterPlan::Decision decision =
            plan.decide({&letters[kernel], symbol, {static_cast<std::uint32_t>(letter)}, false, nullptr, kernel});
        plan.addTimes({{kernel, {.launches = 1, .timeNs = letter == 'z' ? second : microsecond}}});
        letter = signs.at(static_cast<std::size_t>(decision.action));
        if (decision.action != Action::None)
            plan.succeeded(decision);
        if (decision.action == Action::Replay)
            plan.spend(Action::Replay, second);
        if (decision.action == Action::Pass && decision.turn.pass == 2 &&
            decision.turn.index + 1 == decision.turn.launches)
            plan.endRound(decision.turn.round, true);
    }
    return launches;
}

TEST(CounterPlan, ReplaysFirstLaunchesThenCountsInstructionsThenTakesAPassInEachStep)
{
    EXPECT_EQ(actions({}, "abcabcabcabcabcabc"), "RRRI.IPPPPPPPPP...");
    EXPECT_EQ(actions({.noReplay = true}, "abcabcabcabcabcabc"), "?.?I.IPPPPPPPPP...");
}

TEST(CounterPlan, TakesOnlyAVariantsFirstLaunchInAStep)
{
    EXPECT_EQ(actions({.excludedKernels = "e", .noReplay = true}, "cdecdecdededcdededcdeded"),
              "??.II.PP....PP....PP....");
}

TEST(CounterPlan, KeepsMostOfTheBudgetForKernelsThatAreKnownToTakeTheTime)
{
    const std::string planned = actions({.replayBudgetNs = 6 * second}, "cdefghijklzdefghijklz");
    EXPECT_EQ(planned.substr(0, 11), "RRR????????");
    EXPECT_EQ(planned.back(), 'R');
    EXPECT_EQ(std::ranges::count(planned, 'R'), 4);
}

TEST(CounterPlan, ReplaysOnlyAFewShapesOfAKernel)
{
    CounterPlan plan({});
    int replays = 0;
    for (std::uint32_t grid = 1; grid < 100; ++grid) {
        if (const auto decision = plan.decide({&plan, "scan", {grid}}); decision.action == Action::Replay) {
            plan.succeeded(decision);
            ++replays;
        }
    }
    EXPECT_EQ(replays, 4);
}

TEST(CounterPlan, EndsARoundWhenOnlyGraphsFollow)
{
    CounterPlan plan({.hotspots = false, .noReplay = true});
    for (int step = 0; step < 4; ++step)
        plan.succeeded(plan.decide({&plan, "warmUp"}));
    plan.launchedGraph();
    EXPECT_TRUE(plan.isInRound());
    for (int step = 0; step < 20; ++step)
        plan.launchedGraph();
    EXPECT_FALSE(plan.isInRound());
}

TEST(CounterPlan, FollowsTheOptions)
{
    EXPECT_EQ(actions({.launchSkip = 1, .launchCount = 2}, "aaaaacc"), ".RRI..R");
    EXPECT_EQ(actions({.launchSkip = 2}, "aaaa"), "..RI");
    EXPECT_EQ(actions({.launchCount = UINT64_MAX}, "aaac"), "RRRR");
    EXPECT_EQ(actions({.kernels = "gemm(float"}, "ac"), "R.");
    EXPECT_EQ(actions({.excludedKernels = "^ge"}, "ac"), ".R");
    EXPECT_EQ(actions({.launchCount = UINT64_MAX, .replayBudgetNs = 2 * second}, "aac"), "RR.");
}

TEST(Recurrence, FindsHowManyOfItsLaunchesAStepHas)
{
    const auto periodOf = [](std::initializer_list<std::uint64_t> launches) {
        Recurrence recurrence;
        for (const std::uint64_t launch : launches)
            recurrence.note(launch);
        return recurrence.period();
    };
    EXPECT_EQ(periodOf({1, 11, 21}), 1);
    EXPECT_EQ(periodOf({1, 2, 11, 12, 21}), 2);
    EXPECT_EQ(periodOf({1, 2, 3, 11, 12, 13, 21, 22, 23}), 3);
    EXPECT_EQ(periodOf({1, 4, 11, 12, 30}), 1);
}

TEST(CounterPlan, NeverTakesWhatWouldHangAndSaysWhyOnce)
{
    CounterPlan plan({.kernels = "."});
    const std::array<int, 2> functions{};
    const CounterPlan::Launch collective{functions.data(), "ncclDevKernel_AllReduce"};
    EXPECT_THAT(plan.decide(collective).newReason, HasSubstr("collective"));
    EXPECT_EQ(plan.decide(collective).newReason, nullptr);
    EXPECT_EQ(plan.decide(collective).action, Action::None);
    EXPECT_THAT(plan.decide({&functions[1], "solver", {}, true}).newReason, HasSubstr("cooperative"));
}

TEST(BufferPool, GrowsInAStormAndShrinksWhenRecordsAreSlow)
{
    BufferPool pool;
    const auto round = [&](std::size_t completedBytes) {
        const std::span<std::uint8_t> buffer = pool.take();
        pool.giveBack(buffer, completedBytes);
        pool.adapt(40 * millisecond);
        return buffer.size();
    };
    EXPECT_EQ(round(std::size_t{4} << 20), BufferPool::smallest);
    EXPECT_EQ(round(0), BufferPool::largest);
    for (int i = 0; i < 3; ++i)
        round(0);
    EXPECT_EQ(round(0), BufferPool::smallest);
}

} // namespace
} // namespace wg
