#include "core/base/system/file.h"
#include "core/export/digest_export.h"
#include "core/export/recording_copy.h"
#include "core/format/codec.h"
#include "core/format/event_records.h"
#include "core/format/memory_records.h"
#include "core/format/metric_records.h"
#include "core/load/run_loader.h"
#include "tests/fuzz/mutations.h"
#include "tests/fuzz/read_file.h"
#include "tests/fuzz/recording_bytes.h"
#include "tests/support/made_job.h"
#include "tests/support/test_files.h"
#include "tests/support/text_run.h"

namespace wg::fuzz {
namespace {

constexpr const char* steps = R"(
    range step 0 900us repeat=12 every=1ms
    range forward 10us 300us depth=1 repeat=12 every=1ms
    range epoch 0 12ms spanning
    range load 0 5us setup
    call cudaMemcpy 20us 60us corr=100 repeat=12 every=1ms
    copy h2d 30us 40us corr=100 bytes=4000000 pageable repeat=12 every=1ms
    call cudaLaunchKernel 100us 5us corr=200 repeat=12 every=1ms stack=main/train.py/step.py
    kernel _Z4gemmPf 110us 200us corr=200 grid=8 repeat=12 every=1ms stack=main/train.py/step.py
    call cudaGraphLaunch 120us 5us corr=300 repeat=12 every=1ms
    kernel ncclDevKernel_AllReduce 200us 200us corr=300 stream=9 graph repeat=12 every=1ms
    call cudaEventRecord 106us 2us corr=400 on=7 repeat=12 every=1ms
    call cudaStreamWaitEvent 110us 2us corr=500 on=9 awaits=400 repeat=12 every=1ms
    range full 121us 2us full
    call cudaStreamSynchronize 130us 280us on=9 repeat=12 every=1ms
    call cudaMalloc 420us 90us repeat=12 every=1ms
    host main/train.py/load.py 520us 400us repeat=12 every=1ms
    pause replay 12ms 1ms
    phase stacks 0 4ms calls=20 cost=40us
    phase hotspots 0 5ms
    samples _Z4gemmPf 0x40 long_scoreboard 900 not_issued=500
    samples _Z4gemmPf 0x10 selected 100
    point nvml.power 0 100
    point nvml.power 5ms 300
    measure _Z4gemmPf 12ms grid=8 gpu__time_duration.sum=3000
    process 101 framework=pytorch
    kernel _Z4gemmPf 110us 130us device=1 grid=8 repeat=12 every=1ms
    kernel ncclDevKernel_AllReduce 250us 150us device=1 repeat=12 every=1ms)";

/// So many events of a year each that the sum of their durations does not fit 64 bits.
constexpr const char* years = R"(
    range step 0 36000000s repeat=300 every=1us
    call cudaLaunchKernel 0 36000000s corr=1 repeat=300 every=1us stack=main/train.py
    call cudaMemcpy 0 36000000s corr=1001 thread=101 repeat=300 every=1us
    kernel k 0 36000000s corr=1 repeat=300 every=1us stack=main/train.py
    copy h2d 0 36000000s corr=1001 stream=8 bytes=4000000000000000000 pageable repeat=300 every=1us
    host main/train.py 0 36000000s repeat=300 every=1us
    kernel k 1 36000000s stream=9 repeat=300 every=1us
    phase stacks 0 36000000s calls=1 cost=36000000s
    samples k 0x10 wait 4000000000
    end 36000001s)";

std::string writtenRun()
{
    std::vector<Chunk> chunks = test::chunksFromText(steps);
    const TimeNs startNs = decode<RunStartRecord>(chunks.front())->front().startNs;
    chunks.insert(chunks.end() - 1, {encodeOne(LossRecord{startNs, startNs + millisecond, 5, LossCause::SlowReader}, 1),
                                     encodeOne(AllocationRecord{startNs, 4096}, 1),
                                     encodeOne(AllocationRecord{startNs, 512, 0, Allocator::Tensor, 4096}, 1),
                                     encodeOne(AllocationRecord{startNs, 512, 0, Allocator::Pool, 8192, 0, 7, 1}, 1),
                                     encodeOne(TensorTotalsRecord{startNs, 0, 512, 4096}, 1),
                                     encodeOne(AllocationFailureRecord{startNs, 8192, 0, Allocator::Tensor}, 1),
                                     encodeOne(ProcessRecord{.pid = 100, .rank = 0}, 1),
                                     encodeOne(ProcessRecord{.pid = 101, .rank = 1}, 2),
                                     encodeOne(NoticeRecord{"code", "A message."}, 1)});
    return fileOf(chunks);
}

template <class Record>
void keepFirst(Chunk& chunk, std::size_t count)
{
    if (chunk.type != Record::type)
        return;
    const std::vector<Record> records = *decode<Record>(chunk);
    chunk = encode<Record>(std::span(records).first(std::min(records.size(), count)), chunk.source);
}

/// A real recording, with its definitions and a little of its bulk.
std::string thinned(const std::string& fixture)
{
    constexpr std::size_t largestCode = 32 << 10;
    std::vector<Chunk> kept;
    std::map<ChunkType, int> bulk;
    for (Chunk& chunk : chunksOf(*readFile(test::sourcePath(fixture)))) {
        using enum ChunkType;
        const ChunkType type = chunk.type;
        const bool isBulk = (type >= Kernels && type <= Allocations) || type == SampleIntervals ||
                            type == TrackPoints || type == HostSamples || type == Measurements;
        if ((isBulk && ++bulk[type] > 3) ||
            ((type == Cubins || type == SourceFiles) && chunk.payload.size() > largestCode))
            continue;
        keepFirst<KernelRecord>(chunk, 12);
        keepFirst<CallRecord>(chunk, 16);
        keepFirst<RangeRecord>(chunk, 8);
        keepFirst<TrackPointRecord>(chunk, 24);
        keepFirst<MeasurementRecord>(chunk, 1);
        kept.push_back(std::move(chunk));
    }
    return fileOf(kept);
}

/// Three ranks on two hosts in one file, with all their events or as digests.
std::string madeJob(bool isNumbered, bool isDigest)
{
    const auto folder = TemporaryFolder::create();
    const std::vector<std::string> paths =
        test::MadeJob{.ranks = 3, .steps = 12, .ranksOnHost = 2, .isNumbered = isNumbered, .slowRank = 1}.write(
            folder->path());
    if (isDigest) {
        require(static_cast<bool>(exportDigest(**loadRun(paths), paths[0], folder->file("job"))), "a job has a digest");
        return *readFile(folder->file("job"));
    }
    struct : ChunkSink {
        std::vector<Chunk> chunks;
        void write(Chunk chunk) override { chunks.push_back(std::move(chunk)); }
    } sink;
    require(static_cast<bool>(copyRecording(paths, sink, Stripping::None)), "a job's files can be joined");
    return fileOf(sink.chunks);
}

} // namespace

Target recordingTarget()
{
    const auto seeds = [] {
        return std::vector{writtenRun(),
                           fileOf(test::chunksFromText(years)),
                           thinned("tests/fixtures/triton.wgp"),
                           thinned("tests/fixtures/dependencies/graph.wgp"),
                           thinned("tests/fixtures/dependencies/blocking-streams.wgp"),
                           thinned("tests/fixtures/dependencies/host-functions.wgp"),
                           thinned("tests/fixtures/format-v1/counters.wgp"),
                           thinned("tests/fixtures/format-v1/stacks.wgp"),
                           thinned("tests/fixtures/jobs/mpi-slow.wgp"),
                           madeJob(true, false),
                           madeJob(false, false),
                           madeJob(true, true),
                           thinned("resources/examples/tour-throughput.wgp")};
    };
    return {"recording", seeds, mutateRecording, [](std::string_view input) {
                const RunPtr run = readEverything(input);
                return run && run->state == RunState::Complete;
            }};
}

} // namespace wg::fuzz
