#include "core/capture/counters/counter_plan.h"
#include "core/capture/trace/buffer_pool.h"

#include <gmock/gmock.h>

namespace wg {
namespace {

using testing::HasSubstr;

/// Each letter is a launch: 'a' and 'b' are two shapes of one kernel, 'c' another kernel. Replays come back capital.
std::string replayed(const CaptureSettings& settings, std::string launches)
{
    static constexpr std::array<std::string_view, 2> symbols{"_Z4gemmPf", "softmax"};
    CounterPlan plan(settings);
    for (char& letter : launches) {
        const std::string_view& symbol = symbols.at(letter == 'c' ? 1 : 0);
        if (plan.decide({&symbol, symbol, {static_cast<std::uint32_t>(letter)}}).replay) {
            letter = static_cast<char>(letter - 'a' + 'A');
            plan.spend(second);
        }
    }
    return launches;
}

TEST(CounterPlan, TakesTheFirstLaunchOfAKernelAndOneWarmLaunchOfEachShape)
{
    EXPECT_EQ(replayed({}, "abcabcabc"), "ABCAbCabc");
}

TEST(CounterPlan, FollowsTheOptions)
{
    EXPECT_EQ(replayed({.launchSkip = 1, .launchCount = 2}, "aaaacc"), "aAAacC");
    EXPECT_EQ(replayed({.launchSkip = 2}, "aaaa"), "aaAa");
    EXPECT_EQ(replayed({.launchCount = UINT64_MAX}, "aaac"), "AAAC");
    EXPECT_EQ(replayed({.kernels = "gemm(float"}, "ac"), "Ac");
    EXPECT_EQ(replayed({.excludedKernels = "^ge"}, "ac"), "aC");
    EXPECT_EQ(replayed({.launchCount = UINT64_MAX, .replayBudgetNs = 2 * second}, "aaac"), "AAac");
}

TEST(CounterPlan, NeverTakesWhatWouldHangAndSaysWhyOnce)
{
    CounterPlan plan({.kernels = "."});
    const std::array<int, 2> functions{};
    const CounterPlan::Launch collective{functions.data(), "ncclDevKernel_AllReduce"};
    EXPECT_THAT(plan.decide(collective).newReason, HasSubstr("collective"));
    EXPECT_EQ(plan.decide(collective).newReason, nullptr);
    EXPECT_FALSE(plan.decide(collective).replay);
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
