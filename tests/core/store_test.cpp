#include "core/store/intake/lane_builder.h"
#include "tests/support/text_run.h"

#include <gtest/gtest.h>
#include <random>
#include <utility>

namespace wg {
namespace {

bool inOrder(const Event& a, const Event& b)
{
    return std::tie(a.startNs, a.durationNs, a.correlation) < std::tie(b.startNs, b.durationNs, b.correlation);
}

/// A lane of mostly consecutive events with some overlaps, very long and empty ones, added in shuffled stretches.
class RandomLane : public testing::TestWithParam<unsigned> {
protected:
    void SetUp() override
    {
        TimeNs time = -1000;
        for (std::uint32_t i = 1; i <= 60'000; ++i) {
            const DurationNs duration = below(5000) == 0 ? 5 * second : below(20) * 10;
            events.push_back(
                {time, duration, TypeId(static_cast<std::size_t>(below(4))), i, below(50) == 0 ? 1ULL << 33 : 0});
            time += below(10) == 0 ? duration / 2 : duration + below(100);
        }
        std::vector<Event> arriving = events;
        for (int swap = 0; swap < 30; ++swap) {
            const auto first = arriving.begin() + below(40'000);
            std::rotate(first, first + below(3000), first + 3000 + below(17'000));
        }
        LaneBuilder builder;
        for (const Event& event : arriving) {
            builder.add(event);
            if (below(2000) == 0)
                snapshots.emplace_back(builder.snapshot(), static_cast<std::size_t>(&event - arriving.data()) + 1);
        }
        rows = builder.snapshot();
    }

    std::int64_t below(std::int64_t limit)
    {
        return static_cast<std::int64_t>(random() % static_cast<std::uint64_t>(limit));
    }

    TimeRange anyRange()
    {
        const TimeNs begin = events[static_cast<std::size_t>(below(std::ssize(events)))].startNs + below(3) - 1;
        return {begin, begin + 1 + below(std::int64_t{1} << below(37))};
    }

    static std::vector<Event> collect(const std::vector<Row>& from, TimeRange range)
    {
        std::vector<Event> found;
        for (const Row& row : from)
            row.forEach(range, [&](const Event& event) { found.push_back(event); });
        std::sort(found.begin(), found.end(), inOrder);
        return found;
    }

    std::mt19937_64 random{GetParam()};
    std::vector<Event> events;
    std::vector<Row> rows;
    std::vector<std::pair<std::vector<Row>, std::size_t>> snapshots;
};

TEST_P(RandomLane, RowsHoldEveryEventOnceWithoutOverlaps)
{
    std::sort(events.begin(), events.end(), inOrder);
    EXPECT_TRUE(collect(rows, TimeRange::all()) == events);
    for (const Row& row : rows) {
        TimeNs previousEnd = INT64_MIN;
        row.forEach(TimeRange::all(),
                    [&](const Event& event) { ASSERT_GE(event.startNs, std::exchange(previousEnd, event.endNs())); });
    }
}

TEST_P(RandomLane, EarlierSnapshotsDoNotChange)
{
    ASSERT_FALSE(snapshots.empty());
    for (const auto& [snapshot, count] : snapshots)
        EXPECT_EQ(collect(snapshot, TimeRange::all()).size(), count);
}

TEST_P(RandomLane, QueriesMatchAPlainScan)
{
    std::sort(events.begin(), events.end(), inOrder);
    for (int trial = 0; trial < 60; ++trial) {
        const TimeRange range = anyRange();
        std::vector<Event> inProgress;
        std::map<TypeId, std::pair<std::uint64_t, DurationNs>> expected;
        for (const Event& event : events) {
            if (event.range().overlaps(range) || range.contains(event.startNs))
                inProgress.push_back(event);
            if (range.contains(event.startNs)) {
                ++expected[event.type].first;
                expected[event.type].second += event.durationNs;
            }
        }
        EXPECT_TRUE(collect(rows, range) == inProgress);

        decltype(expected) totals;
        for (const Row& row : rows) {
            row.forEachTotal(range, [&](const TypeTotal& total) {
                totals[total.type].first += total.count;
                totals[total.type].second += total.totalNs;
            });
        }
        EXPECT_TRUE(totals == expected);
    }
}

TEST_P(RandomLane, LevelOfDetailLosesNoEventAndHidesNoLongOne)
{
    DurationNs allNs = 0;
    for (const Event& event : events)
        allNs += event.durationNs;
    for (const DurationNs resolutionNs : {DurationNs{0}, 5 * microsecond, 300 * microsecond, second, 100 * second}) {
        std::size_t count = 0;
        DurationNs busyNs = 0;
        const auto onEvent = [&](const Event& event) {
            ++count;
            busyNs += event.durationNs;
        };
        const auto onGroup = [&](const EventGroup& group, std::size_t size) {
            EXPECT_LE(group.range.length(), resolutionNs);
            count += size;
            busyNs += group.busyNs;
        };
        for (const Row& row : rows)
            row.visit(TimeRange::all(), resolutionNs, onEvent, onGroup);
        EXPECT_EQ(count, events.size());
        EXPECT_EQ(busyNs, allNs);
    }
}

TEST_P(RandomLane, BusyTimeIsTheUnionAlsoWhenBuiltInSteps)
{
    AppendOnly<EventType> types;
    for (const EventKind kind : {EventKind::Kernel, EventKind::Kernel, EventKind::Kernel, EventKind::Transfer})
        types.append({.kind = kind});
    const auto pointers = [](const std::vector<Row>& of) {
        std::vector<const Row*> list;
        for (const Row& row : of)
            list.push_back(&row);
        return list;
    };

    // One update on an early snapshot, and one from the earliest event that it lacks.
    BusyIndex index;
    const std::vector<Row>& early = snapshots.at(snapshots.size() * 3 / 4).first;
    index.update({pointers(early), types}, TimeRange::all().begin);
    std::sort(events.begin(), events.end(), inOrder);
    const std::vector<Event> known = collect(early, TimeRange::all());
    const std::vector<const Row*> all = pointers(rows);
    index.update({all, types}, std::mismatch(known.begin(), known.end(), events.begin()).second->startNs);

    for (int trial = 0; trial < 60; ++trial) {
        const TimeRange range = trial == 0 ? TimeRange::all() : anyRange();
        const auto unionOf = [&](bool kernelsOnly) {
            DurationNs total = 0;
            TimeNs until = range.begin;
            for (const Event& event : events) {
                if (kernelsOnly && types[event.type.index()].kind != EventKind::Kernel)
                    continue;
                total += event.range().intersected({until, range.end}).length();
                until = std::max(until, event.endNs());
            }
            return total;
        };
        EXPECT_EQ(index.during({all, types}, range), (BusyTime{unionOf(false), unionOf(true)}));
    }
}

INSTANTIATE_TEST_SUITE_P(Seeds, RandomLane, testing::Values(1U, 2U, 3U));

TEST(Store, StreamsThatOnlyGraphsUseShareOneLane)
{
    const RunPtr run = test::runFromText(R"(
        kernel plain 0 10 stream=7
        kernel node 20 10 stream=7 graph
        kernel node 20 10 stream=100 graph
        kernel node 25 10 stream=101 graph
        kernel node 40 10 stream=102 graph)");
    ASSERT_EQ(run->lanes.size(), 2U);
    EXPECT_EQ(run->lanes[0].rows.at(0).size(), 2U);
    EXPECT_EQ(run->lanes[1].kind, LaneKind::OtherStreams);
    EXPECT_EQ(run->lanes[1].rows.size(), 2U);
}

TEST(Store, ProcessesShareGpusAndKernelVariants)
{
    const RunPtr run = test::runFromText(R"(
        kernel gemm 0 10
        kernel gemm 10 10 grid=2
        kernel gemm 20 10 cubin=5
        process 200
        kernel gemm 25 10)");
    EXPECT_EQ(run->processes.size(), 2U);
    EXPECT_EQ(run->devices.size(), 1U);
    EXPECT_EQ(run->kernels.size(), 3U);
    EXPECT_EQ(run->busyTime(DeviceId(0), TimeRange::all()).anyNs, 35);
}

} // namespace
} // namespace wg
