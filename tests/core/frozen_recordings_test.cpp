#include "core/analysis/time/summary.h"
#include "tests/support/test_files.h"

#include <gmock/gmock.h>

// A recording of any released format version must open whole. These files are never recorded again.

namespace wg {
namespace {

using testing::ElementsAre;

/// Events, launches, their time, the run's time, PC samples, cubins, sources, track points, measurements, pauses,
/// frames, stacks and unmeasured kernels.
std::vector<std::int64_t> contentsOf(const std::string& name)
{
    const RunPtr run = test::openRecording("tests/fixtures/" + name);
    EXPECT_EQ(run->state, RunState::Complete);
    const Summary summary = summarize(*run);
    std::int64_t samples = 0;
    for (const SampleInterval& interval : run->sampleIntervals) {
        for (const PcSamples& pc : interval.samples)
            samples += pc.samples;
    }
    std::size_t points = 0;
    for (const Track& track : run->tracks)
        points += track.points.size();
    const auto number = [](auto count) { return static_cast<std::int64_t>(count); };
    return {number(run->eventCount),
            number(summary.kernels),
            summary.kernelTimeNs,
            summary.wallNs,
            samples,
            number(run->cubins.size()),
            number(run->sourceFiles.size()),
            number(points),
            number(run->measurements.size()),
            number(run->pauses.size()),
            number(run->frames.size()),
            number(run->stacks.size()),
            number(run->unmeasured.size())};
}

TEST(FrozenRecordings, Version1OpensWhole)
{
    EXPECT_THAT(contentsOf("format-v1/counters.wgp"),
                ElementsAre(1423, 700, 166073621, 7055927367, 622930, 1, 1, 249, 14, 14, 0, 0, 0));
    EXPECT_THAT(contentsOf("format-v1/stacks.wgp"),
                ElementsAre(1826, 1001, 2514528, 546483775, 0, 0, 0, 10, 0, 0, 69, 52, 0));
    EXPECT_THAT(contentsOf("format-v1/host-samples.wgp"),
                ElementsAre(34268, 12000, 314055887, 6228433823, 1054162, 1, 1, 195, 8, 12, 1428, 197, 0));
    EXPECT_THAT(contentsOf("format-v1/unmeasured.wgp"),
                ElementsAre(104, 47, 82927665, 1218396270, 312832, 1, 2, 37, 1, 3, 0, 0, 1));
}

// The others are from a GPU. This one is from the stand-in, on a disk of 32 kB.
TEST(FrozenRecordings, Version1KeepsItsNoticesAndLosses)
{
    const RunPtr run = test::openRecording("tests/fixtures/format-v1/full-disk.wgp");
    const Summary summary = summarize(*run);
    EXPECT_EQ(run->state, RunState::Cut);
    EXPECT_EQ(summary.kernels, 50U);
    EXPECT_EQ(summary.lostRecords, 33865U);
    EXPECT_EQ(summary.pausedNs, 83847882);
    EXPECT_THAT(run->notices, ElementsAre(testing::Field(&NoticeRecord::message, testing::HasSubstr("No space left"))));
}

} // namespace
} // namespace wg
