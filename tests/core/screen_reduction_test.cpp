// The reductions that the timeline draws from, each against a plain scan of random input.

#include "core/analysis/screen/busy_columns.h"
#include "core/analysis/screen/density.h"
#include "core/analysis/screen/track_index.h"
#include "core/format/source_writer.h"
#include "core/store/intake/run_builder.h"

#include <gtest/gtest.h>
#include <numeric>
#include <random>

namespace wg {
namespace {

struct Building final : ChunkSink {
    void write(Chunk chunk) override { ASSERT_TRUE(builder.add(chunk)); }
    RunBuilder builder;
};

DurationNs overlap(TimeRange a, TimeRange b)
{
    return a.intersected(b).length();
}

/// Three streams of short kernels, with a few long kernels and long gaps.
class RandomGpu : public testing::TestWithParam<unsigned> {
protected:
    static constexpr int count = 200;

    void SetUp() override
    {
        Building sink;
        sink.write(encodeOne(RunStartRecord{}));
        SourceWriter out(sink, 1);
        const std::uint32_t shape = out.define(ShapeRecord{.name = out.string("k")});
        std::vector<KernelRecord> kernels;
        std::array<TimeNs, 3> free{};
        for (std::uint32_t i = 0; i < 60'000; ++i) {
            if (below(3000) == 0)
                free.fill(*std::ranges::max_element(free) + below(5'000'000));
            const auto stream = static_cast<std::uint32_t>(below(3));
            kernels.push_back(
                {free.at(stream) + below(300), 1 + below(below(4000) == 0 ? 3'000'000 : 200), i, shape, 0, stream});
            free.at(stream) = kernels.back().startNs + kernels.back().durationNs;
            const TimeRange range{kernels.back().startNs, free.at(stream)};
            busy.push_back(range);
            if (stream == kernels.front().stream)
                firstStream.push_back(range);
        }
        out.write(kernels);
        run = sink.builder.snapshot();

        std::ranges::sort(busy, {}, &TimeRange::begin);
        std::vector<TimeRange> merged{busy.front()};
        for (const TimeRange range : busy) {
            if (range.begin > merged.back().end)
                merged.push_back(range);
            merged.back() = merged.back().united(range);
        }
        busy = merged;
    }

    std::int64_t below(std::int64_t limit)
    {
        return static_cast<std::int64_t>(random() % static_cast<std::uint64_t>(limit));
    }

    /// Whole nanoseconds a column, from one to a good part of the run.
    TimeColumns anyColumns()
    {
        const DurationNs columnNs = 1 + below(std::int64_t{1} << below(20));
        const TimeNs middle = firstStream[static_cast<std::size_t>(below(std::ssize(firstStream)))].begin;
        return {static_cast<double>(middle - columnNs * below(count)), static_cast<double>(columnNs), count};
    }

    static DurationNs timeIn(const std::vector<TimeRange>& ranges, const TimeColumns& columns, int first, int end)
    {
        const TimeRange during{columns.timeAt(first), columns.timeAt(end)};
        DurationNs sum = 0;
        for (auto at = std::ranges::upper_bound(ranges, during.begin, {}, &TimeRange::end);
             at != ranges.end() && at->begin < during.end; ++at)
            sum += overlap(*at, during);
        return sum;
    }

    const Row& row() const { return run->lanes.front().rows.front(); }

    std::mt19937_64 random{GetParam()};
    RunPtr run;
    std::vector<TimeRange> firstStream;
    std::vector<TimeRange> busy;
};

TEST_P(RandomGpu, DensityKeepsEveryLongEventAndLongGap)
{
    for (int round = 0; round < 100; ++round) {
        const TimeColumns columns = anyColumns();
        const Density density = densityOf(row(), columns);
        std::vector<TimeRange> expected;
        std::ranges::copy_if(firstStream, std::back_inserter(expected), [&](TimeRange range) {
            return range.overlaps(columns.range()) && range.length() >= columns.duration(Density::resolution);
        });
        std::vector<TimeRange> wide;
        std::ranges::transform(density.wide, std::back_inserter(wide), &Event::range);
        ASSERT_EQ(wide, expected);

        for (int x = 0; x < count; ++x) {
            const TimeRange column{columns.timeAt(x), columns.timeAt(x + 1)};
            const DensityColumn& drawn = density.columns[static_cast<std::size_t>(x)];
            if (timeIn(firstStream, columns, x, x + 1) > timeIn(wide, columns, x, x + 1)) {
                ASSERT_TRUE(drawn.longest.valid()) << "events are lost at " << column.begin;
            }
            if (timeIn(firstStream, columns, x - 1, x + 2) == 0) {
                ASSERT_EQ(drawn.busy, 0) << "a gap is lost at " << column.begin;
            }
        }
    }
}

TEST_P(RandomGpu, DensityMovesNoTimeFurtherThanItsResolution)
{
    for (int round = 0; round < 100; ++round) {
        const TimeColumns columns = anyColumns();
        const std::vector<DensityColumn> drawn = mergedDensity(std::array{&row()}, columns);
        double sumNs = 0;
        for (const DensityColumn& column : drawn)
            sumNs += column.busy * columns.columnNs;
        constexpr int slack = Density::resolution;
        EXPECT_GE(sumNs * 1.0001, static_cast<double>(timeIn(firstStream, columns, slack, count - slack)));
        EXPECT_LE(sumNs * 0.9999, static_cast<double>(timeIn(firstStream, columns, -slack, count + slack)));
    }
}

TEST_P(RandomGpu, ThePointerFindsTheLongestEventNearIt)
{
    for (int round = 0; round < 200; ++round) {
        const TimeRange near = anyColumns().range();
        DurationNs longestNs = 0;
        for (const TimeRange range : firstStream)
            longestNs = std::max(longestNs, range.overlaps(near) ? range.length() : 0);
        const auto found = eventNear(row(), near.begin + near.length() / 2, near);
        ASSERT_TRUE(found);
        // A group that straddles the edge can offer a longer neighbour.
        EXPECT_GE(found->durationNs, longestNs);
        const DurationNs reachNs = near.length() / 8;
        EXPECT_TRUE(found->range().overlaps({near.begin - reachNs, near.end + reachNs}));
    }
}

TEST_P(RandomGpu, GapsAreThoseOfAPlainScan)
{
    std::size_t found = 0;
    for (int round = 0; round < 200; ++round) {
        const TimeColumns columns = anyColumns();
        std::vector<TimeRange> expected;
        for (std::size_t i = 1; i < busy.size(); ++i) {
            const TimeRange gap{busy[i - 1].end, busy[i].begin};
            if (gap.length() > columns.duration(5) && gap.overlaps(columns.range()))
                expected.push_back(gap);
        }
        ASSERT_EQ(gapsIn(*run, DeviceId(0), columns.range(), columns.duration(5)), expected);
        found += expected.size();
    }
    EXPECT_GT(found, 100U);
}

TEST_P(RandomGpu, BusySharesAreTheUnionOfTheStreams)
{
    const TimeColumns fine = TimeColumns::over({0, (run->span.end / 4000 + 1) * 4000}, 4000);
    const std::vector<float> shares = busyShares(*run, DeviceId(0), fine);
    for (int x = 0; x < fine.count; ++x)
        ASSERT_NEAR(shares[static_cast<std::size_t>(x)],
                    static_cast<double>(timeIn(busy, fine, x, x + 1)) / fine.columnNs, 1e-4);

    const TimeColumns coarse = TimeColumns::over(run->span, 3);
    const std::vector<float> few = meanBusyShares(*run, coarse);
    const auto allNs = static_cast<double>(timeIn(busy, coarse, 0, 4));
    EXPECT_NEAR(std::reduce(few.begin(), few.end()) * coarse.columnNs, allNs, allNs * 1e-4);
}

TEST_P(RandomGpu, ATrackKeepsEverySpikeAndInventsNone)
{
    Track track;
    TrackIndex index;
    for (const TimeRange range : firstStream) {
        track.points.append({range.begin, static_cast<float>(below(below(500) == 0 ? 100'000 : 100))});
        if (below(1000) == 0)
            index.update(track);
    }
    index.update(track);
    const auto scan = [&](TimeRange during) {
        Extremes values;
        const std::size_t after =
            track.points.partitionPoint([&](const TrackPoint& point) { return point.timeNs <= during.begin; });
        for (std::size_t i = std::max<std::size_t>(after, 1) - 1;
             i < track.points.size() && track.points[i].timeNs < during.end; ++i)
            values.add({track.points[i].value, track.points[i].value});
        return values;
    };
    EXPECT_EQ(index.overall(), scan(TimeRange::all()));
    for (int round = 0; round < 60; ++round) {
        const TimeColumns columns = anyColumns();
        const std::vector<Extremes> reduced = index.reduce(track, columns, INT32_MAX);
        for (int x = 0; x < count; ++x) {
            const Extremes drawn = reduced[static_cast<std::size_t>(x)];
            const Extremes least = scan({columns.timeAt(x), columns.timeAt(x + 1)});
            const Extremes most = scan({columns.timeAt(x - 3), columns.timeAt(x + 4)});
            ASSERT_TRUE(drawn.low <= least.low && drawn.high >= least.high) << x;
            ASSERT_TRUE(drawn.low >= most.low && drawn.high <= most.high) << x;
        }
    }
}

INSTANTIATE_TEST_SUITE_P(Seeds, RandomGpu, testing::Values(1U, 2U, 3U));

TEST(TrackIndex, WhatWasNotMeasuredIsEmpty)
{
    Track track;
    for (const TrackPoint point : {TrackPoint{20, 5}, {40, NAN}, {60, 0}})
        track.points.append(point);
    TrackIndex index;
    index.update(track);
    const std::vector<Extremes> expected{{}, {5, 5}, {}, {0, 0}, {}};
    EXPECT_EQ(index.reduce(track, TimeColumns::over({0, 100}, 5), 80), expected);
}

} // namespace
} // namespace wg
