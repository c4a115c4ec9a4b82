// Small files that are made to demand much: each opens or is refused, in bounded memory.

#include "core/format/source_writer.h"
#include "tests/fuzz/read_file.h"
#include "tests/fuzz/recording_bytes.h"

#include <gtest/gtest.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

namespace wg::fuzz {
namespace {

constexpr std::size_t largestFile = 256 << 10;
constexpr long mostKibibytes = 1 << 20;
constexpr std::uint32_t many = 60'000;

struct Bomb {
    const char* name;
    void (*write)(SourceWriter& out, ChunkSink& file);
};

void PrintTo(const Bomb& bomb, std::ostream* out) // NOLINT(readability-identifier-naming): GoogleTest's name
{
    *out << bomb.name;
}

template <class Make>
void writeMany(SourceWriter& out, std::uint32_t count, const Make& make)
{
    std::vector<decltype(make(0U))> records;
    for (std::uint32_t i = 0; i < count; ++i)
        records.push_back(make(i));
    out.write(records);
}

/// Each template argument names the one before it twice.
std::string doublingSymbol()
{
    std::string symbol = "_Z1f1A1BIS_S_E";
    for (const char number : std::string_view("123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"))
        symbol.append("S0_IS").append(1, number).append("_S").append(1, number).append("_E");
    return symbol;
}

/// A chain of `depth` frames with a launch from each.
void launchDownAStack(SourceWriter& out, std::uint32_t depth, std::uint32_t launches, const std::string& function)
{
    const std::uint32_t shape = out.define(ShapeRecord{out.string("k")});
    const std::uint32_t frames = std::min(depth, launches);
    for (std::uint32_t i = 0; i < frames; ++i)
        out.define(FrameRecord{FrameKind::Python, function, "a.py", i});
    for (std::uint32_t i = 0; i < depth; ++i)
        out.define(StackRecord{i, i % frames + 1});
    writeMany(out, launches, [&](std::uint32_t i) { return KernelRecord{2L * i, 1, 0, shape, 0, 0, depth - i}; });
}

const std::array bombs{
    Bomb{"ListOfEmptyTexts",
         [](SourceWriter& /*out*/, ChunkSink& file) {
             // 50 million words of a command: its count, the columns before it, and the list's length twice.
             constexpr std::size_t words = std::size_t{24} << 21;
             const std::string start("\x01\x01\x00\x01\x00\x84\x80\x80\x18\x80\x80\x80\x18", 13);
             file.write({.type = ChunkType::RunStart, .payload = start + std::string(words, '\0')});
         }},
    Bomb{"RecordsWithOneColumn",
         [](SourceWriter& /*out*/, ChunkSink& file) {
             const std::string million = "\x80\x80\x40";
             for (int i = 0; i < 40; ++i)
                 file.write({.type = ChunkType::Frames, .payload = million + million + std::string(1 << 20, '\0')});
         }},
    Bomb{"DeepRangeOnEveryThread",
         [](SourceWriter& out, ChunkSink& /*file*/) {
             writeMany(out, many, [&](std::uint32_t i) { return RangeRecord{0, 1, out.string("r"), i, 1023}; });
         }},
    Bomb{"EverythingAtOnce",
         [](SourceWriter& out, ChunkSink& /*file*/) {
             const std::uint32_t name = out.string("c");
             writeMany(out, 600'000, [&](std::uint32_t i) { return CallRecord{0, 1, 0, name, i / 1024}; });
         }},
    Bomb{"SymbolThatDoubles",
         [](SourceWriter& out, ChunkSink& /*file*/) {
             out.writeOne(KernelRecord{0, 1, 0, out.define(ShapeRecord{out.string(doublingSymbol())})});
         }},
    Bomb{"LongNameInEveryShape",
         [](SourceWriter& out, ChunkSink& /*file*/) {
             const std::uint32_t name = out.string(std::string(1 << 20, 'k'));
             writeMany(out, 20'000, [&](std::uint32_t i) {
                 return KernelRecord{2L * i, 1, 0, out.define(ShapeRecord{name, 0, i})};
             });
         }},
    Bomb{"EndlessStack", [](SourceWriter& out, ChunkSink& /*file*/) { launchDownAStack(out, 500'000, 1, "f"); }},
    Bomb{"LaunchFromEveryDepth",
         [](SourceWriter& out, ChunkSink& /*file*/) { launchDownAStack(out, 4000, 4000, "f"); }},
    Bomb{"LongNameAtEveryDepth",
         [](SourceWriter& out, ChunkSink& /*file*/) { launchDownAStack(out, 150, 150, std::string(200'000, 'f')); }},
    Bomb{"PausesBackwards",
         [](SourceWriter& out, ChunkSink& /*file*/) {
             const std::uint32_t name = out.string("p");
             writeMany(out, 1'000'000,
                       [&](std::uint32_t i) { return RangeRecord{second - 2L * i, 1, name, 0, 0, RangeKind::Pause}; });
         }},
};

struct Chunks final : ChunkSink {
    void write(Chunk chunk) override { all.push_back(std::move(chunk)); }
    std::vector<Chunk> all;
};

std::string fileOf(const Bomb& bomb)
{
    Chunks chunks;
    SourceWriter out(chunks);
    out.writeOne(RunStartRecord());
    bomb.write(out, chunks);
    out.writeOne(RunEndRecord{second});
    return fuzz::fileOf(chunks.all, true);
}

using Bombs = testing::TestWithParam<Bomb>;

TEST_P(Bombs, TakeBoundedMemory)
{
    const std::string file = fileOf(GetParam());
    ASSERT_LT(file.size(), largestFile);
    scratchFile("input"); // The folder is this process's to remove.
    const pid_t child = fork();
    if (child == 0) {
        // Far above the bound, so that they only keep a failure from harming the machine.
        const rlimit memory{rlim_t{6} << 30, rlim_t{6} << 30};
        const rlimit seconds{60, 60};
        const rlimit bytes{rlim_t{1} << 30, rlim_t{1} << 30};
        setrlimit(RLIMIT_DATA, &memory);
        setrlimit(RLIMIT_CPU, &seconds);
        setrlimit(RLIMIT_FSIZE, &bytes);
        [&]() noexcept { readEverything(file); }(); // NOLINT(bugprone-exception-escape): it must end the child
        _exit(0);
    }
    int status = -1;
    rusage usage{};
    ASSERT_EQ(wait4(child, &status, 0, &usage), child);
    EXPECT_EQ(status, 0);
    EXPECT_LT(usage.ru_maxrss, mostKibibytes);
    RecordProperty("peak_kibibytes", static_cast<int>(usage.ru_maxrss));
}

INSTANTIATE_TEST_SUITE_P(, Bombs, testing::ValuesIn(bombs), testing::PrintToStringParamName());

} // namespace
} // namespace wg::fuzz
