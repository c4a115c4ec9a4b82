#include "core/analysis/hotspots/source_lines.h"
#include "core/base/system/file.h"
#include "core/code/name_scrubber.h"
#include "core/export/recording_copy.h"
#include "core/format/capture_settings.h"
#include "core/format/codec.h"
#include "core/format/recording_writer.h"
#include "core/format/source_writer.h"
#include "core/record/code_embedder.h"
#include "core/record/source_embedder.h"
#include "core/store/run.h"
#include "tests/support/test_files.h"
#include "tests/support/tiny_code.h"

#include <gmock/gmock.h>
#include <sys/stat.h>
#include <utime.h>

// How sources get into a recording, and how they and the machine's names are taken out again.

namespace wg::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

struct Chunks final : ChunkSink {
    void write(Chunk chunk) override { all.push_back(std::move(chunk)); }

    template <class Record>
    std::vector<Record> records() const
    {
        std::vector<Record> result;
        for (const Chunk& chunk : all) {
            if (chunk.type == Record::type)
                std::ranges::move(*decode<Record>(chunk), std::back_inserter(result));
        }
        return result;
    }

    std::vector<Chunk> all;
};

class Embedding : public testing::Test {
protected:
    static constexpr std::uint64_t builtSeconds = 1'700'000'000;

    TinyFile built(const std::string& name, const std::string& content) const
    {
        EXPECT_TRUE(writeFile(folder.file(name), content));
        const utimbuf times{builtSeconds, builtSeconds};
        utime(folder.file(name).c_str(), &times);
        return {folder.path(), name, builtSeconds, content.size()};
    }

    static std::vector<SourceFileRecord> embedded(const std::vector<TinyFile>& files)
    {
        Chunks out;
        SourceEmbedder embedder(out);
        embedder.embedSourcesOf(tinyCubin("first", files));
        embedder.embedSourcesOf(tinyCubin("second", files));
        embedder.embedSourcesOf("not a cubin");
        return out.records<SourceFileRecord>();
    }

    TemporaryFolder folder = *TemporaryFolder::create();
};

TEST_F(Embedding, TakesEachFileOnce)
{
    const auto sources = embedded({built("a.cu", "int a;\n"), built("nvrtc_program", "int b;\n")});
    ASSERT_EQ(sources.size(), 2U);
    EXPECT_EQ(sources[0].path, folder.file("a.cu"));
    EXPECT_EQ(sources[1].content, "int b;\n");
    EXPECT_FALSE(sources[0].changedSinceBuild);
}

/// Embeds what a run needs that launched `launched` and sampled `sampled`, both from this cubin.
std::vector<CubinRecord> embedCode(const std::string& image, const std::string& launched, const std::string& sampled,
                                   CodeEmbedder::Keep keep)
{
    const TemporaryFolder folder = *TemporaryFolder::create();
    EXPECT_TRUE(writeFile(folder.file(cubinFileName(5)), image));
    Chunks sent;
    SourceWriter target(sent, 1);
    target.define(ShapeRecord{.name = target.string(launched), .cubin = 5});
    target.define(FunctionRecord{target.string(sampled), 5});
    target.define(FunctionRecord{target.string(sampled), 5});
    target.writeOne(ThreadRecord());
    Chunks out;
    CodeEmbedder embedder(folder.path(), out, keep);
    for (const Chunk& chunk : sent.all)
        embedder.inspect(chunk);
    embedder.finish();
    return out.records<CubinRecord>();
}

TEST(CodeEmbedder, CutsTheFunctionsThatRanOutOfACubinWithoutLines)
{
    const RunPtr planted = openRecording("tests/fixtures/planted.wgp");
    const std::string& own = *planted->cubins.begin()->second;
    const std::string launched = (*planted)[(*planted)[kernelNamed(*planted, "stridedCopy")].symbol];
    const std::string sampled = (*planted)[(*planted)[kernelNamed(*planted, "doubleDivision")].symbol];
    EXPECT_THAT(embedCode(own, launched, sampled, CodeEmbedder::Keep::Sampled),
                ElementsAre(testing::FieldsAre(5U, own)));

    std::string vendors = own;
    for (std::size_t at = 0; (at = vendors.find(".debug_line", at)) != std::string::npos;)
        vendors[at] = '_';
    EXPECT_EQ(embedCode(vendors, launched, sampled, CodeEmbedder::Keep::SampledAndLaunched).size(), 2U);
    const std::vector<CubinRecord> parts = embedCode(vendors, launched, sampled, CodeEmbedder::Keep::Sampled);
    ASSERT_EQ(parts.size(), 1U);
    EXPECT_LT(parts[0].image.size(), vendors.size() / 10);

    wg::Run run = *planted;
    run.cubins = {{parts[0].checksum, std::make_shared<std::string>(parts[0].image)}};
    const auto imageOf = [&](const char* name) {
        return cubinImage(run, {.symbol = run[kernelNamed(run, name)].symbol, .cubin = 5});
    };
    EXPECT_FALSE(imageOf("stridedCopy"));
    CodeLibrary library;
    const std::array<CodeLibrary::Request, 2> requests{
        {{std::make_shared<std::string>(vendors), sampled}, {imageOf("doubleDivision"), sampled}}};
    const std::vector<FunctionCodePtr> code = library.functions(requests, false);
    const auto texts = [](const FunctionCode& each) {
        std::vector<std::string> all;
        for (const Instruction& instruction : each.instructions)
            all.push_back(instruction.text);
        for (const FunctionCode::Routine& routine : each.routines)
            all.push_back(routine.name + std::to_string(routine.begin));
        return all;
    };
    EXPECT_THAT(code[1]->routines, Not(IsEmpty()));
    EXPECT_EQ(texts(*code[1]), texts(*code[0]));
}

TEST_F(Embedding, FlagsAChangeWhereTheTableCanTell)
{
    std::vector<TinyFile> files{built("size.cu", "x"), built("time.cu", "x"), built("unknown.cu", "x")};
    files[0].bytes += 1;
    files[1].modifiedSeconds -= 1;
    files[2].bytes = files[2].modifiedSeconds = 0;
    const auto sources = embedded(files);
    EXPECT_TRUE(sources.at(0).changedSinceBuild);
    EXPECT_TRUE(sources.at(1).changedSinceBuild);
    EXPECT_FALSE(sources.at(2).changedSinceBuild);
}

TEST_F(Embedding, LeavesOutWhatIsNotSource)
{
    ASSERT_EQ(mkfifo(folder.file("pipe.cu").c_str(), 0600), 0);
    TinyFile notes = built("notes", "private");
    notes.bytes = 0;
    EXPECT_THAT(embedded({notes,
                          built("binary.cu", std::string("a\0b", 3)),
                          built("huge.cu", std::string(9 << 20, 'x')),
                          {folder.path(), "pipe.cu"},
                          {folder.path(), "missing.cu"}}),
                IsEmpty());
}

Chunks copied(Stripping stripping)
{
    const auto folder = TemporaryFolder::create();
    const auto file = RecordingWriter::create(folder->file("in.wgp"), false);
    const auto write = [&](const auto& record) { (*file)->write(encodeOne(record)); };
    write(RunStartRecord{.command = {"/home/jane doe/app/run", "--data=/mnt/secret/set"},
                         .folder = "/home/jane doe/app",
                         .host = "rack7.example.org"});
    write(ProcessRecord{.name = "/opt/secret/python"});
    write(ThreadRecord{1, "rack7 worker"});
    write(DeviceRecord{.uuid = "GPU-5ecre7-1"});
    write(DeviceRecord{.ordinal = 1, .uuid = "GPU-5ecre7-2"});
    write(StringRecord{"load /home/jane doe/app/x.bin"});
    write(NoticeRecord{"code", "GPU-5ecre7-1 on rack7 lacks /opt/secret/libcupti.so."});
    write(FrameRecord{.file = "/opt/secret/site-packages/torch/nn.py", .module = "/opt/secret/libx.so"});
    const std::vector<TinyFile> own{{"/home/jane doe/app", "k.cu"},
                                    {"/home/jane doe/app/sub", "k.cu"},
                                    {"/usr/local/cuda/include", "atomics.h"},
                                    {"/home/jane doe/app", "copied.h"}};
    write(CubinRecord{1, tinyCubin("own", own, "assert in /home/jane doe/app/k.cu or /mnt/secret/b.h on rack7")});
    write(CubinRecord{2, tinyCubin("vendor", {own[2]})});
    write(CubinRecord{3, tinyCubin("closed", {})});
    write(SourceFileRecord{"/home/jane doe/app/k.cu", "top = a /b; // see /mnt/secret/doc\n"});
    write(SourceFileRecord{"/home/jane doe/app/sub/k.cu", "sub\n"});
    write(SourceFileRecord{"/usr/local/cuda/include/atomics.h", "secret\n"});
    write(SourceFileRecord{"/home/jane doe/app/copied.h", "// Copyright NVIDIA Corporation: secret\n"});
    (*file)->write({static_cast<ChunkType>(999), 1, 0, "secret"});
    write(RunEndRecord{});
    Chunks out;
    EXPECT_TRUE(copyRecording({folder->file("in.wgp")}, out, stripping)->complete);
    return out;
}

TEST(Stripping, APlainCopyKeepsEverything)
{
    const Chunks copy = copied(Stripping::None);
    EXPECT_EQ(copy.all.size(), 17U);
    EXPECT_EQ(copy.records<RunStartRecord>().at(0).host, "rack7.example.org");
}

TEST(Stripping, LeavesNoNameOfTheMachine)
{
    for (const Stripping stripping : {Stripping::All, Stripping::KeepOwnCode}) {
        const Chunks copy = copied(stripping);
        for (const Chunk& chunk : copy.all) {
            for (const char* name : {"jane", "doe", "secret", "5ecre7", "rack7", "example.org", "/usr", "/home"})
                EXPECT_THAT(chunk.payload, Not(HasSubstr(name)));
        }
        const auto devices = copy.records<DeviceRecord>();
        EXPECT_NE(devices.at(0).uuid, devices.at(1).uuid);
        EXPECT_THAT(copy.records<RunStartRecord>().at(0).command, ElementsAre("run", "--data=set"));
        EXPECT_EQ(copy.records<FrameRecord>().at(0).file, "site-packages/torch/nn.py");
        EXPECT_EQ(copy.records<CubinRecord>().empty(), stripping == Stripping::All);
        EXPECT_EQ(copy.records<SourceFileRecord>().empty(), stripping == Stripping::All);
    }
}

TEST(Stripping, OwnCodeStillFindsItsSources)
{
    const Chunks copy = copied(Stripping::KeepOwnCode);
    const auto cubins = copy.records<CubinRecord>();
    ASSERT_EQ(cubins.size(), 1U);
    const OpenCubin cubin(std::make_shared<std::string>(cubins[0].image));
    const auto sources = copy.records<SourceFileRecord>();
    ASSERT_EQ(sources.size(), 2U);
    EXPECT_EQ(sources[0].path, cubin.lines.files().at(0).path);
    EXPECT_EQ(sources[0].content, "top = a /b; // see doc\n");
    EXPECT_EQ(sources[1].path, cubin.lines.files().at(1).path);
    EXPECT_NE(sources[0].path, sources[1].path);
}

TEST(Stripping, CommandsLoseOtherHostsToo)
{
    EXPECT_THAT(NameScrubber().command({"./train", "--master-addr", "node3", "--rdzv-endpoint=node4:80", "-c",
                                        "open('/a/b'); x/y", "tcp://node5:1/z", "--steps", "5", "runs/7/"}),
                ElementsAre("train", "--master-addr", "host", "--rdzv-endpoint=host", "-c", "open('b'); x/y",
                            "tcp://host", "--steps", "5", "7"));
}

TEST(Stripping, AMutatedCubinKeepsItsSizeOrIsDropped)
{
    std::mt19937 random(4); // NOLINT(bugprone-random-generator-seed): the test must repeat
    const std::string original = tinyCubin("k", {{"/a/b", "c.cu"}, {"/", "/d/e.h"}}, "/f/g/h");
    for (int round = 0; round < 3000; ++round) {
        const std::string image = mutated(original, random);
        const std::string scrubbed = NameScrubber().cubin(image);
        ASSERT_EQ(scrubbed.size(), Cubin::open(image) ? image.size() : 0);
    }
}

} // namespace
} // namespace wg::test
