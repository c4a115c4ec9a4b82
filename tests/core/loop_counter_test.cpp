#include "core/capture/plan/loop_counter.h"

#include "core/base/system/file.h"
#include "core/model/steps/launch_pattern.h"
#include "core/store/launch_links.h"
#include "core/store/merged_cursor.h"
#include "tests/support/test_files.h"

#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

namespace wg {
namespace {

/// A letter is a launch, a dot a wait, and a space 30 ms. Returns each launch that began a step, with its number.
std::string stepsOf(std::string_view program)
{
    static const std::array<char, 128> handles{};
    LoopCounter counter;
    TimeNs now = 0;
    std::string steps;
    for (const char c : program) {
        now += c == ' ' ? 30 * millisecond : microsecond;
        if (c == '.')
            counter.waited();
        else if (const auto step =
                     c != ' ' ? counter.launched(&handles.at(static_cast<std::size_t>(c)), false, now) : std::nullopt)
            steps += c + std::to_string(*step);
    }
    return steps;
}

TEST(LoopCounter, CountsByTheFirstOfTheRarestKernels)
{
    EXPECT_EQ(stepsOf("xeababababo.eababababo.eababababo.eababababo.eababababo."), "e3e4");
    EXPECT_EQ(stepsOf("ab ab ab ab ab "), "a3a4");
}

TEST(LoopCounter, ARareKernelDoesNotChangeTheCount)
{
    EXPECT_EQ(stepsOf("a.a.a.a.l.a.a.l.a.a.l.a."), "a2a3a4a5a6a7a8");
}

TEST(LoopCounter, AnotherLoopIsCountedAfresh)
{
    EXPECT_EQ(stepsOf("i.i.i.i.ab.ab.ab.ab.ab."), "i2i3a3a4");
}

TEST(LoopCounter, AKernelThatOnlyLogsIsNoStep)
{
    const std::string logged = std::string(20, 'a') + "l.";
    EXPECT_TRUE(stepsOf(logged + logged + logged + "aa").ends_with("a60a61"));
}

/// Plays a recording's calls to a counter. Returns the count of the loop that lasted longest.
std::int64_t countSteps(const Run& run)
{
    std::vector<const Row*> rows;
    for (const Lane& lane : run.lanes) {
        if (lane.kind == LaneKind::Calls)
            rows.push_back(lane.rows.data());
    }
    struct Loop {
        TimeRange time;
        std::int64_t steps = 0;
    };
    LoopCounter counter;
    std::map<std::pair<bool, std::size_t>, Loop> loops; // A graph is known by its size. An entry's address is a handle.
    for (MergedCursor at(rows, TimeRange::all().begin); !at.atEnd(); at.next()) {
        const EventType& call = run[at.event().type];
        const std::vector<Event> work = workOf(run, at.event());
        const bool isGraph = call.call == CallKind::GraphLaunch;
        if (call.call == CallKind::Sync ||
            (call.call == CallKind::Copy && !work.empty() && !run[call.name].ends_with("Async") &&
             run[work[0].type].transfer == TransferKind::DeviceToHost))
            counter.waited();
        if (work.empty() || (call.call != CallKind::Launch && !isGraph))
            continue;
        Loop& loop = loops[{isGraph, isGraph ? work.size() : symbolOf(run, run[work[0].type]).index()}];
        if (const auto step = counter.launched(&loop, isGraph, at.startNs()))
            loop = {{loop.steps == 0 ? at.startNs() : loop.time.begin, at.startNs()},
                    static_cast<std::int64_t>(*step) + 1};
    }
    return std::ranges::max_element(loops, {}, [](const auto& each) { return each.second.time.length(); })
        ->second.steps;
}

TEST(LoopCounter, CountsAsTheManualSaysOnRecordedPrograms)
{
    const auto cases = nlohmann::json::parse(*readFile(test::sourcePath("tests/workloads/loops/cases.json")));
    int right = 0;
    for (const auto& each : cases) {
        const RunPtr run = test::openRecording("tests/fixtures/loops/" + each["name"].get<std::string>() + ".wgp");
        right += std::abs(countSteps(*run) - each["steps"].get<std::int64_t>()) <= 1 ? 1 : 0;
    }
    std::printf("%d of %zu are counted within one\n", right, cases.size());
    EXPECT_GE(right, 20);
}

} // namespace
} // namespace wg
