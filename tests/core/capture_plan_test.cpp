#include "core/capture/plan/capture_plan.h"
#include "core/capture/plan/capture_window.h"
#include "core/format/names/collectors.h"

#include <gmock/gmock.h>

namespace wg {
namespace {

using Part = CapturePlan::Part;
using testing::ElementsAre;

constexpr DurationNs pollNs = 40 * millisecond;

/// Feeds a plan as the trace would, with collectors that follow it at once.
struct Program {
    struct Kernel {
        std::uint32_t name;
        DurationNs durationNs;
        int period = 1; ///< It runs in every nth poll.
    };

    void run(DurationNs lengthNs, const std::vector<Kernel>& kernels)
    {
        for (DurationNs ns = 0; ns < lengthNs; ns += pollNs, ++polls) {
            const bool stacks = plan.wants(Part::Stacks);
            const bool samples = plan.wants(Part::Samples);
            CapturePlan::Progress progress{.elapsedNs = pollNs,
                                           .stackCostNs = stacks && !kernels.empty() ? stackCostNs : 0};
            for (const Kernel& kernel : kernels) {
                if (polls % kernel.period == 0)
                    progress.kernels[kernel.name] = {
                        1, stacks ? 1U : 0U, kernel.durationNs,
                        samples ? samplesPerMs * static_cast<std::uint64_t>(kernel.durationNs / millisecond) : 0};
                seen[kernel.name].add(polls % kernel.period == 0 ? progress.kernels[kernel.name] : KernelUse());
            }
            plan.update(progress);
            stacksNs += stacks ? pollNs : 0;
            samplesNs += samples ? pollNs : 0;
            samplerStarts += !samples && plan.wants(Part::Samples) ? 1 : 0;
        }
    }

    bool isLight() const { return !plan.wants(Part::Stacks) && !plan.wants(Part::Samples); }

    CapturePlan plan;
    std::uint64_t samplesPerMs = 2000;
    DurationNs stackCostNs = millisecond;
    KernelUses seen;
    int polls = 0;
    DurationNs stacksNs = 0;
    DurationNs samplesNs = 0;
    int samplerStarts = 0;
};

TEST(CapturePlan, ALoopIsLightAfterAFewSteps)
{
    Program program;
    program.run(60 * second, {{1, 30 * millisecond}, {2, 9 * millisecond}, {3, millisecond}});
    EXPECT_TRUE(program.isLight());
    EXPECT_LE(std::max(program.stacksNs, program.samplesNs), 300 * millisecond);
    EXPECT_GE(program.seen[1].samples, 300'000U);
    EXPECT_GE(program.seen[3].launchesWithStack, 4U);
}

TEST(CapturePlan, WaitsForAProgramThatIsStillStarting)
{
    Program program;
    program.run(pollNs, {{9, millisecond}});
    program.run(600 * second, {});
    EXPECT_TRUE(program.plan.wants(Part::Stacks) && program.plan.wants(Part::Samples));
}

TEST(CapturePlan, KernelsOfTheWarmUpAloneAreNotWaitedFor)
{
    Program program;
    program.run(pollNs, {{9, 900 * millisecond}});
    program.run(400 * millisecond, {{1, 30 * millisecond}});
    EXPECT_TRUE(program.isLight());
}

TEST(CapturePlan, ComesBackForANewKernelThatMatters)
{
    Program program;
    program.run(2 * second, {{1, 30 * millisecond}});
    program.run(2 * second, {{1, 30 * millisecond}, {2, 100 * microsecond}});
    EXPECT_EQ(program.seen[2].launchesWithStack, 0U);
    program.run(2 * second, {{1, 20 * millisecond}, {3, 15 * millisecond}});
    EXPECT_GE(program.seen[3].samples, 100'000U);
    EXPECT_GE(program.seen[3].launchesWithStack, 4U);
    EXPECT_TRUE(program.isLight());
    EXPECT_EQ(program.samplerStarts, 1);
}

TEST(CapturePlan, ComesBackForAKernelThatHasGrown)
{
    Program program;
    program.run(2 * second, {{1, 38 * millisecond}, {2, millisecond}});
    const std::uint64_t before = program.seen[2].samples;
    program.run(2 * second, {{1, 10 * millisecond}, {2, 29 * millisecond}});
    EXPECT_GT(program.seen[2].samples, 10 * before);
}

TEST(CapturePlan, WaitsForAKernelThatRunsOnceInALongStep)
{
    Program program;
    program.polls = 1;
    program.run(20 * second, {{1, 30 * millisecond}, {2, 40 * millisecond, 50}});
    EXPECT_GE(program.seen[2].launchesWithStack, 1U);
    EXPECT_GT(program.seen[2].samples, 0U);
    EXPECT_TRUE(program.isLight());
}

TEST(CapturePlan, GivesUpOnAKernelThatGivesNoSamples)
{
    Program program;
    program.samplesPerMs = 0;
    program.run(3600 * second, {{1, 30 * millisecond}});
    EXPECT_TRUE(program.isLight());
    EXPECT_LE(program.samplerStarts, 2);
}

TEST(CapturePlan, EverNewKernelsAreLimitedByTheBudget)
{
    Program program;
    program.stackCostNs = 10 * millisecond;
    for (std::uint32_t name = 1; name < 250; ++name)
        program.run(3 * pollNs, {{name, 30 * millisecond}});
    EXPECT_LE(program.stacksNs / pollNs * program.stackCostNs, 620 * millisecond);
    EXPECT_LE(program.samplesNs * 15 / 100 + 250 * millisecond * (program.samplerStarts + 1), 1450 * millisecond);
}

TEST(CaptureWindow, RepeatsItsDuration)
{
    CaptureWindow window({.startNs = 1000, .delayNs = 5, .durationNs = 10, .everyNs = 100});
    std::vector<TimeNs> changes;
    for (TimeNs now = 1000; now < 1250; ++now) {
        if (window.isOpenAt(now) != (changes.size() % 2 == 1))
            changes.push_back(now);
    }
    EXPECT_THAT(changes, ElementsAre(1005, 1015, 1105, 1115, 1205, 1215));
    EXPECT_EQ(window.endedAt(1150, 0), 1115);
}

CaptureSettings settingsFor(const std::vector<std::string>& names)
{
    CaptureSettings settings;
    EXPECT_TRUE(chooseCollectors(names, settings));
    return settings;
}

TEST(Collectors, ThePlanSwitchesOnlyWhatIsNotNamedOrRuledOut)
{
    const auto state = [](const std::vector<std::string>& names) {
        const CaptureSettings s = settingsFor(names);
        const std::vector<std::string> stored = collectorNames(s);
        EXPECT_EQ(isPlanned(stored, "hotspots"), s.plansHotspots);
        EXPECT_EQ(isPlanned(stored, "stacks"), s.plansStacks);
        EXPECT_TRUE(checkCollectors(s));
        const auto word = [](bool on, bool planned) { return planned ? "planned" : on ? "on" : "off"; };
        return std::string(word(s.hotspots, s.plansHotspots)) + ' ' + word(s.stacks, s.plansStacks);
    };
    EXPECT_EQ(state({"auto"}), "planned planned");
    EXPECT_EQ(state({"auto", "stacks"}), "planned on");
    EXPECT_EQ(state({"auto", "hotspots"}), "on planned");
    EXPECT_EQ(state({"auto", "isolated"}), "on planned");
    EXPECT_EQ(state({"auto", "counters"}), "on planned");
    EXPECT_EQ(state({"auto", "throughput"}), "off planned");
    EXPECT_EQ(state({"trace"}), "off off");
    EXPECT_FALSE(checkCollectors(settingsFor({"auto", "throughput", "hotspots"})));
}

} // namespace
} // namespace wg
