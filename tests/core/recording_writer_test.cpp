#include "core/analysis/time/summary.h"
#include "core/format/codec.h"
#include "core/format/event_records.h"
#include "core/format/recording_writer.h"
#include "core/format/run_records.h"
#include "core/load/run_loader.h"
#include "tests/support/text_run.h"

#include <csignal>
#include <filesystem>
#include <gmock/gmock.h>
#include <random>
#include <sys/resource.h>
#include <sys/stat.h>

namespace wg {
namespace {

/// A file that holds a run of one kernel so far, and that a test can keep from growing.
class RecordingWriterTest : public testing::Test {
protected:
    void SetUp() override
    {
        getrlimit(RLIMIT_FSIZE, &m_limit);
        m_handler = std::signal(SIGXFSZ, SIG_IGN);
        m_writer = std::move(*RecordingWriter::create(m_path, false));
        for (const Chunk& chunk : test::chunksFromText("kernel k 1ms 1ms")) {
            forEachRecord<RunStartRecord>(chunk, [&](const RunStartRecord& start) { m_zero = start.startNs; });
            forEachRecord<KernelRecord>(chunk, [&](const KernelRecord& kernel) { m_kernel = kernel; });
            m_source = std::max(m_source, chunk.source);
            if (chunk.type != ChunkType::RunEnd)
                m_writer->write(chunk);
        }
    }

    void TearDown() override
    {
        setrlimit(RLIMIT_FSIZE, &m_limit);
        std::signal(SIGXFSZ, m_handler);
    }

    void leaveRoom(std::uint64_t bytes) const
    {
        const rlimit limit{std::filesystem::file_size(m_path) + bytes, m_limit.rlim_max};
        setrlimit(RLIMIT_FSIZE, &limit);
    }

    /// Kernels that fill 10 ms to 10 ms + `count` µs, and take over a byte each.
    void writeKernels(int count, SourceNumber source)
    {
        std::mt19937 random(1); // NOLINT(bugprone-random-generator-seed): the test must repeat
        std::vector<KernelRecord> kernels(static_cast<std::size_t>(count), m_kernel);
        TimeNs endNs = m_zero + 10 * millisecond;
        for (KernelRecord& kernel : kernels) {
            kernel.startNs = std::exchange(endNs, endNs + microsecond);
            kernel.durationNs = microsecond;
            kernel.correlation = static_cast<std::uint32_t>(random() % 1000);
        }
        m_writer->write(encode<KernelRecord>(kernels, source));
    }

    RunPtr finish()
    {
        m_writer->write(encodeOne(RunEndRecord{m_zero + second, 3}));
        m_writer.reset();
        setrlimit(RLIMIT_FSIZE, &m_limit);
        const auto run = loadRun(m_path);
        if (!run)
            throw std::runtime_error(run.error().message);
        return *run;
    }

    TemporaryFolder m_folder = std::move(*TemporaryFolder::create());
    std::string m_path = m_folder.file("run.wgp");
    std::unique_ptr<RecordingWriter> m_writer;
    SourceNumber m_source = 0;
    TimeNs m_zero = 0;

private:
    KernelRecord m_kernel;
    rlimit m_limit{};
    sighandler_t m_handler = nullptr;
};

TEST_F(RecordingWriterTest, AChunkThatWasWrittenInPartMakesWayForItsCount)
{
    leaveRoom(1000); // Less than was set aside, as on a file system that cannot promise room.
    writeKernels(5000, m_source);
    EXPECT_THAT(m_writer->status().error().message, testing::HasSubstr("Not written: 5,000 records"));
    const RunPtr run = finish();
    const Summary summary = summarize(*run);
    EXPECT_EQ(run->state, RunState::Cut);
    EXPECT_EQ(run->end.value_or(RunEndRecord()).exitCode, 3);
    EXPECT_EQ(summary.kernels, 1U);
    EXPECT_EQ(summary.lostRecords, 5000U);
    EXPECT_THAT(Coverage::of(*run).unobserved().ranges(),
                testing::ElementsAre(TimeRange{10 * millisecond, 15 * millisecond}));
}

TEST_F(RecordingWriterTest, TheLossesOfAnyNumberOfProcessesFitTheSpareRoom)
{
    leaveRoom(8192 + 200);
    writeKernels(100'000, m_source);
    for (SourceNumber source = m_source + 1; source <= m_source + 500; ++source) {
        m_writer->write(encodeOne(ProcessRecord{source, 1, std::string(100, 'w')}, source));
        writeKernels(10, source);
    }
    EXPECT_EQ(summarize(*finish()).lostRecords, 105'000U);
}

TEST_F(RecordingWriterTest, AFileWithNoRoomToSayThatItIsCutIsNotCalledComplete)
{
    leaveRoom(120); // Enough for a loss and the run's end, but not for the notice.
    writeKernels(5000, m_source);
    const RunPtr run = finish();
    EXPECT_EQ(run->state, RunState::Cut);
    EXPECT_EQ(summarize(*run).kernels, 1U);
}

TEST_F(RecordingWriterTest, AFinishedFileGivesItsSpareRoomBack)
{
    EXPECT_EQ(finish()->state, RunState::Complete);
    struct stat status{};
    ASSERT_EQ(stat(m_path.c_str(), &status), 0);
    EXPECT_LT(status.st_blocks * 512, status.st_size + 2 * status.st_blksize);
}

} // namespace
} // namespace wg
