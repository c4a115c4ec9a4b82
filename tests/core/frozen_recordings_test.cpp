#include "core/analysis/summary.h"
#include "tests/support/test_files.h"

#include <gmock/gmock.h>

// A recording of any released format version must open whole. These files are never recorded again.

namespace wg {
namespace {

using testing::ElementsAre;

/// Events, launches, their time, the run's time, PC samples, cubins, sources, track points, measurements, pauses,
/// frames and stacks.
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
            number(run->stacks.size())};
}

TEST(FrozenRecordings, Version1OpensWhole)
{
    EXPECT_THAT(contentsOf("format-v1/counters.wgp"),
                ElementsAre(1423, 700, 166073621, 7055927367, 622930, 1, 1, 249, 14, 14, 0, 0));
    EXPECT_THAT(contentsOf("format-v1/stacks.wgp"),
                ElementsAre(1826, 1001, 2514528, 546483775, 0, 0, 0, 10, 0, 0, 69, 52));
}

} // namespace
} // namespace wg
