#include "core/format/code_records.h"
#include "core/format/codec.h"
#include "core/format/compression.h"
#include "core/format/event_records.h"
#include "core/format/memory_records.h"
#include "core/format/run_records.h"
#include "core/store/intake/run_builder.h"
#include "tests/support/text_run.h"

#include <gmock/gmock.h>
#include <random>

namespace wg {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Result<Chunk> throughFrames(const std::string& bytes)
{
    FrameSplitter splitter;
    splitter.append(bytes);
    const auto frame = splitter.next();
    WG_TRY(frame);
    return *frame ? unpackFrame(**frame) : Error{"incomplete"};
}

TEST(Codec, ExtremeValuesSurvive)
{
    const std::vector<TransferRecord> records{{INT64_MIN, INT64_MAX, UINT32_MAX, UINT64_MAX, TransferKind::Peer},
                                              {INT64_MAX, -1, 0, 0, TransferKind::Memset}};
    const auto decoded = decode<TransferRecord>(encode<TransferRecord>(records));
    ASSERT_TRUE(decoded);
    ASSERT_EQ(decoded->size(), 2U);
    for (std::size_t i = 0; i < 2; ++i) {
        const auto fields = [](const TransferRecord& r) {
            return std::tuple(r.startNs, r.durationNs, r.correlation, r.bytes, r.kind);
        };
        EXPECT_EQ(fields((*decoded)[i]), fields(records[i]));
    }
}

TEST(Codec, LongColumnsOfEveryMixOfLengthsSurviveAndShortOnesAreRefused)
{
    const auto fields = [](const TransferRecord& r) {
        return std::tuple(r.startNs, r.durationNs, r.correlation, r.bytes, r.stream, r.device, r.inGraph);
    };
    for (unsigned mostBits = 0; mostBits < 64; ++mostBits) {
        std::mt19937_64 random(mostBits);
        const auto value = [&] { return random() & ((std::uint64_t{1} << random() % (mostBits + 1)) - 1); };
        std::vector<TransferRecord> records(500 + mostBits);
        for (TransferRecord& record : records) {
            record = {static_cast<TimeNs>(value()), static_cast<DurationNs>(value()),
                      static_cast<std::uint32_t>(value()), value()};
            record.stream = 7;
            record.inGraph = value() % 2 == 1;
        }
        Chunk chunk = encode<TransferRecord>(records);
        const auto decoded = decode<TransferRecord>(chunk);
        ASSERT_TRUE(decoded) << mostBits;
        EXPECT_TRUE(std::ranges::equal(*decoded, records, {}, fields, fields)) << mostBits;

        chunk.payload.back() = '\x80'; // The last value of a column with a byte for each now goes on.
        EXPECT_FALSE(decode<TransferRecord>(chunk)) << mostBits;
        chunk = encode<TransferRecord>(records);
        chunk.payload[1] = static_cast<char>(chunk.payload[1] + 1); // 128 more records than there are values.
        EXPECT_FALSE(decode<TransferRecord>(chunk)) << mostBits;
    }
}

TEST(Codec, ListsAndBinaryTextSurvive)
{
    const std::string binary("a\0\xFF", 3);
    const auto start = decode<RunStartRecord>(encodeOne(RunStartRecord{.command = {"", binary}}));
    EXPECT_THAT(start->at(0).command, ElementsAre("", binary));
    const auto interval =
        decode<SampleIntervalRecord>(encodeOne(SampleIntervalRecord{.pcOffsets = {64, 16, UINT32_MAX}}));
    EXPECT_THAT(interval->at(0).pcOffsets, ElementsAre(64, 16, UINT32_MAX));
}

TEST(Codec, TheBytesAreAsDocumented)
{
    // Two records; times 300 and 299 as zigzag deltas; bytes 1 and -1 in zigzag; devices 0 and 2; six columns of
    // zeros.
    const std::vector<AllocationRecord> records{{300, 1, 0}, {299, -1, 2}};
    std::string expected("\x02\x03\xD8\x04\x01\x02\x02\x01\x02\x00\x02", 11);
    for (int column = 0; column < 6; ++column)
        expected.append("\x02\x00\x00", 3);
    EXPECT_EQ(encode<AllocationRecord>(records).payload, expected);
}

TEST(Codec, MissingColumnsKeepTheirDefaultsAndExtraOnesAreSkipped)
{
    Chunk chunk{.type = ChunkType::Processes, .payload = "\x01\x01\x07"};
    const auto older = decode<ProcessRecord>(chunk);
    EXPECT_EQ(older->at(0).pid, 7U);
    EXPECT_EQ(older->at(0).rank, -1);

    chunk = encodeOne(ThreadRecord{5, "worker"});
    chunk.payload += "\x01\x09";
    EXPECT_EQ(decode<ThreadRecord>(chunk)->at(0).name, "worker");
}

TEST(Codec, ACountLargerThanThePayloadIsRefused)
{
    EXPECT_FALSE(decode<KernelRecord>({.type = ChunkType::Kernels, .payload = "\x05\x02\x01\x01\x01\x01\x01"}));
    EXPECT_FALSE(decode<KernelRecord>({.type = ChunkType::Kernels, .payload = "\xFF\xFF\xFF\x7F\x01\x01"}));
}

TEST(Framing, EveryFlippedBitIsCaught)
{
    const std::string frame = frameCompressed(encodeOne(StringRecord{std::string(300, 'x') + "end"}));
    ASSERT_TRUE(throughFrames(frame));
    for (std::size_t bit = 0; bit < 8 * frame.size(); ++bit) {
        std::string damaged = frame;
        damaged[bit / 8] = static_cast<char>(damaged[bit / 8] ^ 1 << bit % 8);
        EXPECT_THAT(throughFrames(damaged).error().message, HasSubstr("chunk")) << bit;
    }
}

TEST(Framing, AVeryCompressibleChunkStaysWithinTheRatioAndABombIsRefused)
{
    const Chunk chunk = encodeOne(CubinRecord{1, std::string(std::size_t{4} << 20, '\0')});
    const std::string frame = frameCompressed(chunk);
    EXPECT_LT(frame.size(), chunk.payload.size() / 200);
    EXPECT_EQ(throughFrames(frame)->payload, chunk.payload);
    EXPECT_THAT(throughFrames(frameChunk(chunk, Compression::Zstd, "tiny")).error().message,
                HasSubstr("larger than the format allows"));
}

constexpr const char* variedRun = R"(
    call cudaLaunchKernel 0 5us corr=1 repeat=20 every=10us stack=main/step.py
    kernel gemm 6us 3us corr=1 repeat=20 every=10us
    copy h2d 1ms 1us bytes=64
    range step 0 1ms
    samples gemm 0x40 wait 10
    point nvml.power 0 100
    measure gemm 5us gpu__time_duration.sum=3000)";

TEST(RunBuilder, UnknownChunksAreSkipped)
{
    std::vector<Chunk> chunks = test::chunksFromText(variedRun);
    chunks.insert(chunks.begin() + 2, {.type = static_cast<ChunkType>(999), .payload = "from the future"});
    RunBuilder builder;
    for (const Chunk& chunk : chunks)
        ASSERT_TRUE(builder.add(chunk));
    EXPECT_EQ(builder.snapshot()->eventCount, 42U);
    EXPECT_EQ(builder.snapshot()->state, RunState::Complete);
}

TEST(RunBuilder, MutatedChunksGiveErrorsOrAConsistentRun)
{
    const std::vector<Chunk> original = test::chunksFromText(variedRun);
    std::mt19937 random(7); // NOLINT(bugprone-random-generator-seed): the test must repeat
    int refused = 0;
    for (int trial = 0; trial < 4000; ++trial) {
        std::vector<Chunk> chunks = original;
        std::string& payload = chunks[random() % chunks.size()].payload;
        payload[random() % payload.size()] = static_cast<char>(random());
        RunBuilder builder;
        refused +=
            std::all_of(chunks.begin(), chunks.end(), [&](const Chunk& c) { return static_cast<bool>(builder.add(c)); })
                ? 0
                : 1;
        builder.finish();
        const RunPtr run = builder.snapshot();
        for (const EventType& type : run->types) {
            ASSERT_LT(type.name.index(), run->strings.size());
            ASSERT_LT(type.lane.index(), run->lanes.size());
            ASSERT_TRUE(type.kind != EventKind::Kernel || type.kernel.index() < run->kernels.size());
        }
    }
    EXPECT_GT(refused, 1000);
}

} // namespace
} // namespace wg
