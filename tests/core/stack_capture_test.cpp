#include "core/analysis/stacks/stack_frames.h"
#include "core/base/system/file.h"
#include "core/capture/stacks/code_place.h"
#include "core/capture/stacks/stack_tracker.h"
#include "core/record/frame_symboliser.h"
#include "core/store/intake/run_builder.h"

#include <alloca.h>
#include <execinfo.h>
#include <gmock/gmock.h>
#include <random>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <thread>
#include <ucontext.h>

namespace wg {
namespace {

using testing::Contains;
using testing::IsSupersetOf;
using testing::Not;

/// What a tracker writes, after the recorder's part, as a run.
class Recorded final : public ChunkSink {
public:
    Recorded() { write(encodeOne(RunStartRecord{.startNs = wallClockNs()})); }

    void write(Chunk chunk) override { EXPECT_TRUE(m_builder.add(chunk)); }

    RunPtr run()
    {
        m_names.finish();
        m_builder.finish();
        return m_builder.snapshot();
    }

    /// The stack as that of a call, so that it passes through renumbering like any other.
    std::vector<FrameRecord> frames(std::uint32_t stack)
    {
        out.writeOne(CallRecord{.startNs = wallClockNs(), .name = out.string("cuLaunchKernel"), .stack = stack});
        const RunPtr whole = run();
        std::vector<FrameRecord> found;
        for (const FrameId frame : framesOf(*whole, whole->types.back().stack))
            found.push_back((*whole)[frame]);
        return found;
    }

private:
    RunBuilder m_builder;
    FrameSymboliser m_names{*this};

public:
    SourceWriter out{m_names, 1};
    StackTracker tracker{out};
};

std::vector<std::string> namesOf(const std::vector<FrameRecord>& frames)
{
    std::vector<std::string> names;
    for (const FrameRecord& frame : frames)
        names.push_back(viewOf(frame).name);
    return names;
}

void keep(const void* value)
{
    asm volatile("" : : "r"(value) : "memory");
}

/// Calls `leaf` under a random chain of functions with different kinds of frame.
class Chain {
public:
    Chain(unsigned seed, std::function<void()> leaf) : m_random(seed), m_leaf(std::move(leaf)) {}

    [[gnu::noinline]] void descend(int depth)
    {
        constexpr std::array kinds{&Chain::plain, &Chain::growing, &Chain::realigned, &Chain::throughLibc};
        if (depth == 0)
            m_leaf();
        else
            (this->*kinds.at(m_random() % kinds.size()))(depth - 1);
        keep(this);
    }

private:
    [[gnu::noinline]] void plain(int depth)
    {
        const std::array<char, 3000> locals{};
        descend(depth);
        keep(&locals);
    }

    [[gnu::noinline]] void growing(int depth)
    {
        keep(alloca(16 + m_random() % 500));
        descend(depth);
        keep(this);
    }

    [[gnu::noinline]] void realigned(int depth)
    {
        alignas(128) const std::array<char, 128> locals{};
        keep(alloca(16 + m_random() % 500));
        descend(depth);
        keep(&locals);
    }

    [[gnu::noinline]] void throughLibc(int depth)
    {
        std::array<int, 2> depths{depth, depth};
        const auto compare = [](const void* a, const void*, void* self) {
            static_cast<Chain*>(self)->descend(*static_cast<const int*>(a));
            return 0;
        };
        qsort_r(depths.data(), depths.size(), sizeof(int), compare, this);
    }

    std::mt19937 m_random;
    std::function<void()> m_leaf;
};

TEST(StackCapture, AgreesWithTheCompilersUnwinder)
{
    for (unsigned seed = 1; seed <= 6; ++seed) {
        Recorded recorded;
        std::uint32_t stack = 0;
        std::vector<void*> expected(400);
        Chain(seed, [&] {
            stack = recorded.tracker.capture();
            expected.resize(static_cast<std::size_t>(backtrace(expected.data(), 400)));
        }).descend(30);

        std::vector<std::uint64_t> found;
        for (const FrameRecord& frame : recorded.frames(stack)) {
            if (found.empty() || found.back() != frame.address) // Inlined frames share an address.
                found.push_back(frame.address);
        }
        std::vector<std::uint64_t> wanted;
        for (auto pc = expected.rbegin(); pc != expected.rend() - 1; ++pc) {
            const CodePlace place = findCodePlace(reinterpret_cast<std::uintptr_t>(*pc) - 1).value();
            const bool isStartUp = pc == expected.rbegin() || fileName(place.module).starts_with("libc.so");
            if (!wanted.empty() || !isStartUp)
                wanted.push_back(place.address);
        }
        ASSERT_GT(wanted.size(), 60U);
        ASSERT_GE(found.size(), wanted.size());
        found.resize(wanted.size());
        EXPECT_EQ(found, wanted) << "seed " << seed;
    }
}

TEST(StackCapture, OnePlaceGivesOneIdAndAnotherPlaceAnother)
{
    Recorded recorded;
    std::vector<std::uint32_t> stacks;
#pragma GCC unroll 1 // Unrolled, each turn would be a place of its own.
    for (const int depth : std::vector{3, 3, 4})
        Chain(1, [&] { stacks.push_back(recorded.tracker.capture()); }).descend(depth);
    EXPECT_EQ(stacks[0], stacks[1]);
    EXPECT_NE(stacks[0], stacks[2]);
}

TEST(StackCapture, AVeryDeepStackKeepsItsInnermostFrames)
{
    Recorded recorded;
    std::uint32_t stack = 0;
    Chain(1, [&] { stack = recorded.tracker.capture(); }).descend(600);
    const std::vector<std::string> names = namesOf(recorded.frames(stack));
    EXPECT_THAT(names, Contains("wg::StackTracker::capture"));
    EXPECT_THAT(names, Not(Contains("main")));
}

std::function<void()> coroutineBody;

TEST(StackCapture, WorksOnACoroutinesOwnStack)
{
    Recorded recorded;
    std::uint32_t stack = 0;
    coroutineBody = [&] { Chain(2, [&] { stack = recorded.tracker.capture(); }).descend(2); };
    std::vector<char> memory(std::size_t{1} << 19);
    ucontext_t caller{};
    ucontext_t coroutine{};
    getcontext(&coroutine);
    coroutine.uc_stack = {.ss_sp = memory.data(), .ss_size = memory.size()};
    coroutine.uc_link = &caller;
    makecontext(&coroutine, [] { coroutineBody(); }, 0);
    swapcontext(&caller, &coroutine);
    EXPECT_THAT(namesOf(recorded.frames(stack)), Contains("wg::Chain::descend").Times(3));
}

TEST(StackCapture, WrongRegistersEndTheWalkWithoutAFault)
{
    Recorded recorded;
    StackTable table(recorded.out);
    NativeUnwinder unwinder(table);
    MemoryReader memory;
    std::mt19937_64 random(1); // NOLINT(bugprone-random-generator-seed): the test must repeat
    const Registers real = callerRegisters();
    for (int i = 0; i < 3000; ++i) {
        std::vector<NativeFrame> frames;
        const auto near = [&](std::uintptr_t value) { return i % 7 == 0 ? random() : value + random() % 8192 - 4096; };
        memory.reset();
        unwinder.unwind({real.pc + random() % 65536, near(real.sp), near(real.sp)}, memory, frames);
        ASSERT_TRUE(std::ranges::is_sorted(frames, {}, &NativeFrame::endAddress));
    }
}

TEST(MemoryReader, AReadThatRunsIntoAnUnreadablePageFails)
{
    const auto page = static_cast<std::size_t>(getpagesize());
    char* pages =
        static_cast<char*>(mmap(nullptr, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    std::fill_n(pages, 2 * page, 1);
    mprotect(pages + page, page, PROT_NONE);
    const auto edge = reinterpret_cast<std::uintptr_t>(pages + page);
    MemoryReader memory;
    EXPECT_EQ(memory.read<std::uint32_t>(edge - 4), 0x01010101U);
    EXPECT_EQ(memory.read<std::uint32_t>(edge - 1026), 0x01010101U);
    EXPECT_EQ(memory.read<std::uint32_t>(edge - 2), 0U);
    EXPECT_EQ(memory.read(0), 0U);
    munmap(pages, 2 * page);
}

TEST(FlatCache, StaysRightWhenItOverflows)
{
    FlatCache<std::uint64_t, 6> cache;
    std::mt19937 random(1); // NOLINT(bugprone-random-generator-seed): the test must repeat
    int computed = 0;
    for (int i = 0; i < 5000; ++i) {
        const std::uint64_t key = random() % 100;
        const auto compute = [&] {
            ++computed;
            return 3 * key;
        };
        ASSERT_EQ(cache.get(key, compute), 3 * key);
    }
    EXPECT_GT(computed, 100);
    EXPECT_LT(computed, 4500);
}

/// The names in the stack that a thread running `body` was typically sampled in, waiting or not.
std::vector<std::string> sampledNames(void (*body)(const std::atomic<bool>&), bool waiting)
{
    Recorded recorded;
    std::atomic<bool> started = false;
    std::atomic<bool> done = false;
    std::thread thread([&] {
        recorded.tracker.capture();
        started = true;
        Chain(1, [&] { body(done); }).descend(0);
    });
    for (int samples = 0; samples < 150; samples += started ? 1 : 0) {
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
        recorded.tracker.sample();
    }
    recorded.tracker.flush();
    done = true;
    thread.join();

    const RunPtr run = recorded.run();
    std::map<StackId, DurationNs> times;
    for (const Lane& lane : run->lanes) {
        lane.rows.at(0).forEach(TimeRange::all(), [&](const Event& sample) {
            if ((*run)[sample.type].waiting == waiting)
                times[(*run)[sample.type].stack] += sample.durationNs;
        });
    }
    std::vector<std::string> names;
    for (const FrameId frame : framesOf(*run, typicalStack(*run, times)))
        names.push_back(viewOf((*run)[frame]).name);
    return names;
}

/// Its frame is found through the frame pointer, which the kernel does not tell and syscall() does not save.
[[gnu::noinline]] void sleepWithFramePointer(const std::atomic<bool>& done)
{
    const std::array<timespec, 20> times{{{0, 50 * millisecond}}};
    keep(__builtin_frame_address(0));
    while (!done)
        syscall(SYS_nanosleep, times.data(), nullptr);
}

[[gnu::noinline]] void spin(const std::atomic<bool>& done)
{
    while (!done)
        keep(&done);
}

TEST(HostSampling, AWaitingThreadHasItsNativeStack)
{
    if (!fileExists("/proc/self/syscall"))
        GTEST_SKIP() << "this kernel does not tell a waiting thread's registers";
    EXPECT_THAT(sampledNames(sleepWithFramePointer, true),
                IsSupersetOf({"wg::Chain::descend", "wg::sleepWithFramePointer", "syscall"}));
}

TEST(HostSampling, ARunningThreadHasItsNativeStackWherePerfEventsAreAllowed)
{
    if (!RunningProbe::open(0, millisecond))
        GTEST_SKIP() << "perf events are not allowed here";
    EXPECT_THAT(sampledNames(spin, false), IsSupersetOf({"wg::Chain::descend", "wg::spin"}));
}

} // namespace
} // namespace wg
