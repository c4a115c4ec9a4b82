#include "core/analysis/ranks/communication_totals.h"
#include "core/analysis/ranks/rank_steps.h"
#include "core/base/name_pattern.h"
#include "core/base/system/file.h"
#include "core/base/system/process.h"
#include "core/export/digest_export.h"
#include "core/load/run_loader.h"
#include "core/model/critical_path.h"
#include "core/model/job/rank_arrows.h"
#include "core/model/model.h"
#include "core/record/cpu/perf_counter.h"
#include "core/tables/report.h"
#include "core/tables/text_layout.h"
#include "tests/support/made_job.h"
#include "tests/support/test_files.h"
#include "tests/support/text_run.h"

#include <gmock/gmock.h>
#include <linux/perf_event.h>
#include <sys/mman.h>
#include <sys/resource.h>

namespace wg::test {
namespace {

using testing::HasSubstr;

class JobTest : public testing::Test {
protected:
    static RunPtr open(const std::vector<std::string>& paths)
    {
        const auto run = loadRun(paths);
        if (!run)
            throw std::runtime_error(run.error().message);
        return *run;
    }

    RunPtr open(const MadeJob& job) { return open(job.write(folder->path())); }

    static std::vector<std::string> digestsOf(const std::vector<std::string>& paths)
    {
        std::vector<std::string> digests;
        for (const std::string& path : paths)
            EXPECT_TRUE(exportDigest(*open(std::vector{path}), path, digests.emplace_back(path + ".digest")));
        return digests;
    }

    static std::string textOf(const wg::Run& run, const std::vector<std::string>& sections, std::size_t top = 100)
    {
        return writeText(*buildReport(run, sections, {.top = top, .forText = true}));
    }

    static int namedIn(const wg::Run& run)
    {
        const RankDigest* late = JobModel::of(run).straggler();
        return late ? run[late->time.process].rank : -1;
    }

    Result<TemporaryFolder> folder = TemporaryFolder::create();
};

// In both, rank 1 sleeps for 20 ms in every step.
TEST_F(JobTest, TheTimelineMarksTheLateRankAsCriticalAndNotTheWaitForIt)
{
    for (const char* path : {"tests/fixtures/jobs/mpi-slow.wgp", "tests/fixtures/jobs/ddp-slow.wgp"}) {
        const RunPtr run = openRecording(path);
        const Model& model = Model::of(*run);
        const TimeRange steps{model.steps().bounds[20].begin, model.steps().bounds[24].end};
        std::array<DurationNs, 2> longestNs{};
        for (const Event& mark : pathMarks(model, steps).critical) {
            DurationNs& its =
                longestNs.at(static_cast<std::size_t>((*run)[(*run)[(*run)[mark.type].lane].process].rank));
            its = std::max(its, mark.durationNs);
        }
        EXPECT_LT(longestNs[0], 10 * millisecond) << path;
        EXPECT_GT(longestNs[1], 15 * millisecond) << path;
    }
}

TEST_F(JobTest, WaitingIsToldFromTransfer)
{
    const RunPtr run = open(MadeJob{.slowRank = 2});
    const JobModel& job = JobModel::of(*run);
    EXPECT_EQ(namedIn(*run), 2);
    EXPECT_EQ(job.stragglers.ranks[2]->causedNs, 40 * MadeJob().slowNs);
    const CollectiveTotal total = collectiveTotals(*run, job).at(0);
    EXPECT_EQ(std::tuple(total.count, total.bytes, total.waitNs, total.transferNs()),
              std::tuple(40, 40 * MadeJob::bytes, MadeJob().slowNs * 3 * 40, MadeJob::transferNs * 4 * 40));
    EXPECT_DOUBLE_EQ(total.busBandwidth.value_or(0), 1.5 * MadeJob::bytes / 100e-6);
    EXPECT_THAT(textOf(*run, {"straggler"}), HasSubstr("kernel gemm"));
    EXPECT_EQ(JobModel::of(*open(MadeJob())).stragglers.verdict.balance, Balance::Even);
}

TEST_F(JobTest, RanksThatOnlyWaitedForTheStragglerAreNotBlamed)
{
    const RunPtr run = open(MadeJob{.ranks = 32, .groupSize = 4, .hasCrossings = true, .slowRank = 21});
    const JobModel& job = JobModel::of(*run);
    EXPECT_EQ(namedIn(*run), 21);
    EXPECT_EQ(job.stragglers.groups, 1U);
    EXPECT_EQ(job.stragglers.ranks[21]->causedNs, 40 * MadeJob().slowNs);
    EXPECT_GE(job.stragglers.ranks[20]->timesLast, 39U);
    EXPECT_LE(job.stragglers.ranks[20]->causedNs, MadeJob().slowNs);
}

TEST_F(JobTest, TheStragglerIsReplayedAmongMoreRanksThanTheGraphHolds)
{
    const RunPtr run = open(MadeJob{.ranks = 40, .slowRank = 33});
    const std::vector<Table> tables = *buildReport(*run, {"advice"}, {.forText = true});
    EXPECT_THAT(writeText(tables), HasSubstr("The other ranks wait for rank 33"));
    EXPECT_THAT(writeText(tables), testing::ContainsRegex("about (49|50)[0-9] µs"));
}

TEST_F(JobTest, ManyGroupsWithoutNumbersAreAllFound)
{
    const RunPtr run = open(MadeJob{.ranks = 320, .groupSize = 4, .isNumbered = false, .slowRank = 317});
    EXPECT_EQ(JobModel::of(*run).stragglers.groups, 80U);
    EXPECT_EQ(namedIn(*run), 317);
    const std::string text = textOf(*run, {"ranks"}, 6);
    EXPECT_THAT(text, HasSubstr("\n  rank 317 "));
    EXPECT_THAT(text, HasSubstr("314 more"));
    EXPECT_LT(std::ranges::count(writeText(*buildReport(*run, {}, {.forText = true})), '\n'), 120);
}

TEST_F(JobTest, HostsAreBroughtOntoOneClock)
{
    for (const bool isNumbered : {true, false}) {
        MadeJob job{.ranks = 6, .ranksOnHost = 2, .isNumbered = isNumbered, .slowRank = 3};
        const RunPtr agreeing = open(job);
        job.clockOffsetNs = [](int host) { return std::array{DurationNs{0}, 7 * millisecond, 90 * second}.at(host); };
        const RunPtr apart = open(job);
        EXPECT_EQ(apart->span, agreeing->span);
        for (std::size_t i = 0; i < 6; ++i) {
            const Worker& worker = Coverage::of(*apart).workers()[i];
            EXPECT_EQ(worker.span, Coverage::of(*agreeing).workers()[i].span);
            EXPECT_EQ(apart->busyTime(worker.device, apart->span).anyNs, worker.span.length());
        }
        EXPECT_EQ(textOf(*apart, {"ranks", "collectives"}), textOf(*agreeing, {"ranks", "collectives"}));
        EXPECT_THAT(textOf(*apart, {"notices"}), HasSubstr("node2"));
        EXPECT_THAT(textOf(*apart, {"notices"}), testing::Not(HasSubstr("some end before")));
        EXPECT_EQ(rankArrows(*apart, TimeRange::all(), 1000).size(), 5 * 40U);
    }
}

TEST_F(JobTest, DigestsGiveTheTablesOfTheirRecordings)
{
    const MadeJob job{.ranks = 16, .groupSize = 4, .hasCrossings = true, .slowRank = 5, .clockOffsetNs = [](int host) {
                          return host * millisecond;
                      }};
    const std::vector<std::string> paths = job.write(folder->path());
    std::vector<std::string> digests = digestsOf(paths);
    const std::string expected = textOf(*open(paths), {"ranks", "collectives"});
    const RunPtr reduced = open(digests);
    EXPECT_EQ(textOf(*reduced, {"ranks", "collectives"}), expected);
    EXPECT_EQ(reduced->eventCount, 0U);

    const RankSteps map = rankSteps(JobModel::of(*reduced), 100);
    ASSERT_EQ(map.columns.size(), 40U);
    EXPECT_FLOAT_EQ(map.at(5, 20).causedNs, 500e3);
    EXPECT_FLOAT_EQ(map.at(6, 20).waitedNs, 500e3);
    EXPECT_EQ(map.at(6, 20).causedNs, 0);

    digests[5] = paths[5];
    EXPECT_EQ(textOf(*open(digests), {"ranks", "collectives"}), expected);
}

TEST_F(JobTest, MoreFilesOpenThanMayBeOpenAtOnce)
{
    const std::vector<std::string> paths = MadeJob{.ranks = 300, .steps = 12, .slowRank = 299}.write(folder->path());
    rlimit before{};
    getrlimit(RLIMIT_NOFILE, &before);
    const rlimit low{128, before.rlim_max};
    setrlimit(RLIMIT_NOFILE, &low);
    const auto run = loadRun(paths);
    setrlimit(RLIMIT_NOFILE, &before);
    ASSERT_TRUE(run) << run.error().message;
    EXPECT_EQ((*run)->state, RunState::Complete);
    EXPECT_EQ(namedIn(**run), 299);
}

TEST(Job, OtherLibrariesKernelsAreCommunication)
{
    EXPECT_TRUE(isCommunicationKernel("void deep_ep::intranode::dispatch<8, 768, 8192>(int4*)"));
    EXPECT_TRUE(isCommunicationKernel("void deep_ep::internode_ll::combine<false, 7168, 9>(void*)"));
}

TEST(Job, AWindowWithoutWorkTakesItsOwnTime)
{
    const RunPtr run = runFromText("kernel a 0 1ms\nkernel a 9ms 1ms");
    EXPECT_LE(Model::of(*run).graphOf({-5 * millisecond, -millisecond}).tailNs, 4e6);
}

TEST(PerfCounter, CountsAThreadsEvents)
{
    const auto counter =
        PerfCounter::open(static_cast<int>(currentThreadId()), PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS);
    if (!counter)
        GTEST_SKIP() << counter.error().message;
    constexpr std::size_t pages = 100;
    auto* memory =
        static_cast<volatile char*>(mmap(nullptr, pages * 4096, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    for (std::size_t page = 0; page < pages; ++page)
        memory[page * 4096] = 1;
    EXPECT_NEAR(static_cast<double>(counter->read().value_or(0)), pages, 10);
}

} // namespace
} // namespace wg::test
