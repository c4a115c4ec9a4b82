#include "core/analysis/stacks/stack_frames.h"
#include "core/base/system/file.h"
#include "core/base/system/process.h"
#include "core/capture/context/recent_ids.h"
#include "core/capture/stacks/code_place.h"
#include "core/format/source_writer.h"
#include "core/record/frame_symboliser.h"
#include "core/store/intake/run_builder.h"

#include <dlfcn.h>
#include <gmock/gmock.h>

namespace wg {
namespace {

using testing::ElementsAre;

constexpr std::string_view source = R"(namespace app {
[[gnu::noinline]] static void* here() { return __builtin_return_address(0); }
[[gnu::always_inline]] inline void inner(void** out) { *out = here(); }
[[gnu::always_inline]] inline void middle(void** out) { inner(out); }
}
extern "C" void outer(void** out) { app::middle(out); }
)";

struct Builder final : ChunkSink {
    void write(Chunk chunk) override { EXPECT_TRUE(builder.add(chunk)); }
    RunBuilder builder;
};

/// The labels of each kernel's stack, when the first is launched from `frame` and the second from a Python frame
/// that `frame` called.
std::vector<std::vector<std::string>> labelsAfterRecording(const FrameRecord& frame)
{
    Builder file;
    file.write(encodeOne(RunStartRecord{}));
    FrameSymboliser symboliser(file);
    SourceWriter out(symboliser, 1);
    std::uint32_t stack = 0;
    for (const FrameRecord& next : {frame, FrameRecord{FrameKind::Python, "step", "train.py", 7}}) {
        stack = out.define(StackRecord{stack, out.define(next)});
        out.writeOne(KernelRecord{.shape = out.define(ShapeRecord{out.string("k")}), .stack = stack});
    }
    symboliser.finish();

    const RunPtr run = file.builder.snapshot();
    std::vector<std::vector<std::string>> labels;
    for (const EventType& type : run->types) {
        labels.emplace_back();
        for (const FrameId id : framesOf(*run, type.stack))
            labels.back().push_back(viewOf((*run)[id]).label());
    }
    return labels;
}

/// Compiles the source above, and gives the unnamed frame that a target would send from inside `inner`.
FrameRecord frameInLibrary(const TemporaryFolder& folder, const std::string& flag)
{
    const std::string library = folder.file("libapp.so");
    EXPECT_TRUE(writeFile(folder.file("app.cpp"), source));
    const auto built =
        runCommand({"c++", "-O2", flag, "-shared", "-fPIC", folder.file("app.cpp"), "-o", library}, 120 * second);
    EXPECT_TRUE(built && built->status == 0);
    void* handle = dlopen(library.c_str(), RTLD_NOW);
    void* pc = nullptr;
    reinterpret_cast<void (*)(void**)>(dlsym(handle, "outer"))(&pc);
    const CodePlace place = findCodePlace(reinterpret_cast<std::uintptr_t>(pc) - 1).value();
    dlclose(handle);
    return {.module = place.module, .address = place.address};
}

TEST(FrameSymboliser, InlinedCallsBecomeFramesAndLaterStacksKeepTheirMeaning)
{
    const auto folder = TemporaryFolder::create();
    const auto labels = labelsAfterRecording(frameInLibrary(*folder, "-g"));
    ASSERT_EQ(labels.size(), 2U);
    EXPECT_THAT(labels[0], ElementsAre("outer (app.cpp:6)", "app::middle (app.cpp:4)", "app::inner (app.cpp:3)"));
    EXPECT_THAT(labels[1], ElementsAre(labels[0][0], labels[0][1], labels[0][2], "step (train.py:7)"));
}

TEST(FrameSymboliser, AStrippedLibraryStillNamesWhatItExports)
{
    const auto folder = TemporaryFolder::create();
    EXPECT_THAT(labelsAfterRecording(frameInLibrary(*folder, "-s")).at(1), ElementsAre("outer", "step (train.py:7)"));
}

TEST(FrameSymboliser, AModuleThatCannotBeReadLeavesItsName)
{
    const auto folder = TemporaryFolder::create();
    ASSERT_TRUE(writeFile(folder->file("cut.so"), readFile("/proc/self/exe")->substr(0, 5000)));
    ASSERT_TRUE(writeFile(folder->file("text.so"), "not a library"));
    for (const std::string name : {"cut.so", "text.so", "gone.so"})
        EXPECT_THAT(labelsAfterRecording({.module = folder->file(name), .address = 64}).at(0),
                    ElementsAre('[' + name + ']'));
}

TEST(RecentIds, ForgetsOnlyTheNodesThatAreNoLongerUsed)
{
    RecentIds stacks;
    stacks.set(1, 10);
    stacks.set(2, 20);
    for (std::uint64_t node = 3; node < 1'100'000; ++node) {
        stacks.set(node, 30);
        if (node % 100'000 == 0) {
            ASSERT_EQ(stacks.find(1, 99), 10U);
        }
    }
    EXPECT_EQ(stacks.find(2, 99), 99U);
    EXPECT_EQ(stacks.find(0, 99), 99U);
}

} // namespace
} // namespace wg
