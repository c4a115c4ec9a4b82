#include "core/analysis/memory/memory_owners.h"
#include "core/base/address_map.h"
#include "core/capture/memory/tensor_filter.h"
#include "core/format/source_writer.h"
#include "core/store/intake/run_builder.h"
#include "tests/support/text_run.h"

#include <gtest/gtest.h>
#include <random>

namespace wg {
namespace {

TEST(TensorFilter, ARecordedTensorIsNotForgottenWithAnotherOfItsHash)
{
    constexpr std::uint64_t count = 40'000;
    const auto filter = std::make_unique<TensorFilter>();
    for (std::uint64_t i = 0; i < count; ++i)
        filter->setRecorded(512 * i, true);
    for (std::uint64_t i = 0; i < count; ++i) {
        ASSERT_TRUE(filter->mayBeRecorded(512 * i));
        filter->setRecorded(512 * i, false);
    }
    for (std::uint64_t i = 0; i < count; ++i)
        ASSERT_FALSE(filter->mayBeRecorded(512 * i));
}

TEST(AddressMap, AgreesWithAnOrderedMap)
{
    std::mt19937 random(1); // NOLINT(bugprone-random-generator-seed): the test must repeat
    AddressMap<unsigned> fast;
    std::map<std::uint64_t, unsigned> plain;
    for (unsigned i = 0; i < 200'000; ++i) {
        const std::uint64_t key = 512 * (1 + random() % (1 + i / 100));
        const auto known = plain.find(key);
        const std::optional<unsigned> expected = known != plain.end() ? std::optional(known->second) : std::nullopt;
        if (random() % 2 == 0) {
            ASSERT_EQ(fast.put(key, i), expected);
            plain[key] = i;
        } else {
            ASSERT_EQ(fast.take(key), expected);
            plain.erase(key);
        }
        ASSERT_EQ(fast.size(), plain.size());
    }
}

TEST(MemoryUse, ThePeakAndItsOwnersAreThoseOfAPlainCount)
{
    struct Life {
        unsigned mebibytes, beginUs, endUs, line;
    };
    std::mt19937 random(2); // NOLINT(bugprone-random-generator-seed): the test must repeat
    const auto below = [&](unsigned limit) { return static_cast<unsigned>(random() % limit); };
    std::vector<Life> lives;
    std::string text = "kernel k 0 1s\n";
    for (int i = 0; i < 2000; ++i) {
        const unsigned beginUs = below(900); // Many share a moment.
        const Life& life = lives.emplace_back(Life{1 + below(99), beginUs, beginUs + 1 + below(50), below(5)});
        text += "alloc " + std::to_string(life.mebibytes) + ' ' + std::to_string(life.beginUs) + "us " +
                std::to_string(life.endUs - life.beginUs) + "us stack=f" + std::to_string(life.line) + ".py\n";
    }
    std::int64_t peak = 0;
    std::map<std::string, std::int64_t> expected;
    for (unsigned us = 0; us < 1000; ++us) {
        std::int64_t sum = 0;
        std::map<std::string, std::int64_t> byLine;
        for (const Life& life : lives) {
            const std::int64_t bytes = life.beginUs <= us && us < life.endUs ? std::int64_t{life.mebibytes} << 20 : 0;
            byLine['f' + std::to_string(life.line) + ".py:1"] += bytes;
            sum += bytes;
        }
        if (sum > peak)
            std::tie(peak, expected) = std::pair(sum, byLine);
    }

    const RunPtr run = test::runFromText(text);
    const MemoryUse& use = MemoryUse::of(*run).front();
    std::map<std::string, std::int64_t> found;
    for (const MemoryOwner& owner : ownersAtPeak(use).owners)
        found[describeOwner(*run, owner)] = owner.bytes;
    EXPECT_EQ(use.peakAllocatedBytes(), peak);
    EXPECT_EQ(found, expected);
    EXPECT_EQ(std::ranges::max(use.curve(), {}, &MemoryPoint::allocatedBytes).allocatedBytes, peak);
}

TEST(MemoryUse, APeakInLightStepsTakesTheOwnersOfTheDetailedOnesAndSaysSo)
{
    struct Sink : ChunkSink {
        void write(Chunk chunk) override { ASSERT_TRUE(builder.add(chunk)); }
        RunBuilder builder;
    } sink;
    sink.write(encodeOne(RunStartRecord{}));
    SourceWriter out(sink, 1);
    const std::uint32_t stack = out.define(StackRecord{0, out.define(FrameRecord{FrameKind::Python, "f", "f.py", 7})});
    out.write<AllocationRecord>({{10, 600, 0, Allocator::Tensor, 4096, stack}, {20, -600, 0, Allocator::Tensor, 4096}});
    out.write<TensorTotalsRecord>({{10, 0, 700, 2000}, {20, 0, 100, 2000}, {30, 0, 1000, 2000}, {40, 0, 0, 2000}});
    sink.builder.finish();
    const RunPtr run = sink.builder.snapshot();

    const MemoryUse& use = MemoryUse::of(*run).front();
    const MemoryOwners& held = ownersAtPeak(use);
    EXPECT_EQ(held.point.timeNs, 30);
    EXPECT_EQ(held.carriedFromNs, 10);
    EXPECT_EQ(held.bytesOf(MemoryCategory::Other), 600);
    EXPECT_EQ(held.bytesOf(MemoryCategory::Unknown), 400);
    EXPECT_EQ(ownersAt(use, use.peak()).bytesOf(MemoryCategory::Unknown), 1000);
    EXPECT_FALSE(freeBlocksAt(use, use.peak()).largestBytes);
}

TEST(MemoryUse, TheContextIsWhatNvmlSeesBeyondTheAllocationsWhileTheyStandStill)
{
    const RunPtr run = test::runFromText(R"(
        alloc 100 0 kept
        alloc 900 500ms 1ms
        point nvml.process_memory 200ms 629145600
        point nvml.process_memory 502ms 1572864000
        point nvml.process_memory 600ms 629145600
        kernel k 0 1s)");
    const MemoryUse& use = MemoryUse::of(*run).front();
    EXPECT_EQ(use.contextBytesAt(550 * millisecond), 500 << 20);
    EXPECT_EQ(use.peakProcessBytes(), 1500 << 20);
}

} // namespace
} // namespace wg
