#include "core/base/caught_exceptions.h"
#include "core/base/system/process.h"
#include "core/capture/inject/session.h"
#include "core/capture/parallel/function_lists.h"
#include "core/capture/parallel/gomp_runtime.h"

#include <algorithm>

// Two ways into OpenMpTracer. GCC's libgomp has no interface for tools, so we stand between the program and it. Other
// runtimes call us through OMPT.

namespace wg {
namespace {

/// A thread's part in a region. Only the outermost is followed: an inner region counts as work of the outer one.
struct Member {
    std::uint32_t region = 0;
    std::uint32_t nesting = 0;
    TimeNs workingSinceNs = 0; ///< 0 at a barrier.
    bool madeTasks = false;
    const GompRuntime* runtime = nullptr;
};
thread_local Member member;
thread_local const void* ownRegion = nullptr; ///< The code of the one that this thread began.

/// The code of a region that we pass on to a runtime with OMPT, which will take us for its caller.
thread_local const void* nextRegion = nullptr;

std::atomic<bool> omptIsOn = false;

void withTracer(const auto& action) noexcept
{
    try {
        if (Session* session = Session::forParallelCall())
            action(session->openMp());
    } catch (...) {
        noteCaughtException("an OpenMP region");
    }
}

std::uint32_t beginRegion(const void* code)
{
    std::uint32_t region = 0;
    if (member.nesting == 0) {
        ownRegion = code;
        withTracer([&](OpenMpTracer& tracer) { region = tracer.beginRegion(); });
    }
    return region;
}

void endRegion(std::uint32_t region)
{
    if (region != 0)
        withTracer([&](OpenMpTracer& tracer) { tracer.endRegion(region, ownRegion); });
}

void enter(std::uint32_t region)
{
    if (member.nesting++ == 0)
        member = {region, 1, steadyClockNs(), false, member.runtime};
}

void stopWorking()
{
    if (member.nesting == 1 && member.region != 0 && member.workingSinceNs != 0) {
        const TimeRange time{std::exchange(member.workingSinceNs, 0), steadyClockNs()};
        withTracer([&](OpenMpTracer& tracer) { tracer.addWork(member.region, time, member.madeTasks); });
    }
}

void resumeWorking()
{
    if (member.nesting == 1)
        member.workingSinceNs = steadyClockNs();
}

// libgomp

/// What we hand the runtime in place of the region's data. Every worker reads it, so it has a cache line to itself.
struct alignas(64) Team {
    void* reductions; ///< GOMP_parallel_reductions reads this from the start of the data.
    void (*function)(void*);
    void* data;
    std::uint32_t region;
    const GompRuntime* runtime;

    bool operator==(const Team&) const = default;
};

/// The low bits of a region's number travel above the address of its Team, which so stays the same from one time to the
/// next.
constexpr int addressBits = 48;
constexpr std::uint32_t lowBitsOfRegion = 0xFFFF;

/// For an outermost region. A Team that is not written again stays in its workers' caches.
Word reuse(Team team)
{
    thread_local std::array<Team, 16> teams;
    const Word lowBits = std::exchange(team.region, team.region & ~lowBitsOfRegion) & lowBitsOfRegion;
    Team& kept = teams.at((reinterpret_cast<Word>(team.function) >> 4) % teams.size());
    if (kept != team)
        kept = team;
    return lowBits << addressBits | reinterpret_cast<Word>(&kept);
}

void runMember(Word data)
{
    const Team& team = *reinterpret_cast<const Team*>(data & ((Word{1} << addressBits) - 1));
    // A worker goes on to run tasks after this returns, and those call the same runtime.
    member.runtime = team.runtime;
    enter(team.region | static_cast<std::uint32_t>(data >> addressBits));
    team.function(team.data);
    stopWorking();
    --member.nesting;
}

Word runRegion(std::size_t index, Words arguments, bool hasReductions)
{
    auto* const data = reinterpret_cast<void*>(arguments[1]);
    const GompRuntime& runtime = GompRuntime::of(reinterpret_cast<const void*>(arguments[0]));
    if (runtime.hasOmpt())
        runtime.start(); // Which is when it turns to OMPT.
    if (runtime.hasOmpt() && omptIsOn) {
        nextRegion = reinterpret_cast<const void*>(arguments[0]);
        return callWith(runtime.function(index), arguments);
    }
    const Team team{hasReductions ? *static_cast<void**>(data) : nullptr,
                    reinterpret_cast<void (*)(void*)>(arguments[0]), data,
                    beginRegion(reinterpret_cast<const void*>(arguments[0])), &runtime};
    arguments[0] = reinterpret_cast<Word>(&runMember);
    arguments[1] = team.region != 0 && !hasReductions ? reuse(team) : reinterpret_cast<Word>(&team);
    const GompRuntime* outer = member.runtime;
    const Word result = callWith(runtime.function(index), arguments);
    member.runtime = outer;
    endRegion(team.region);
    return result;
}

Word runsRegion(std::size_t index, const Words& arguments, const void* /*caller*/)
{
    return runRegion(index, arguments, false);
}

Word runsReductions(std::size_t index, const Words& arguments, const void* /*caller*/)
{
    return runRegion(index, arguments, true);
}

/// A region's function can end in a jump to a barrier, and then the caller seems to be runMember().
Word waits(std::size_t index, const Words& arguments, const void* caller)
{
    const GompRuntime& runtime = member.runtime ? *member.runtime : GompRuntime::of(caller);
    if (!member.runtime)
        return callWith(runtime.function(index), arguments);
    stopWorking();
    const Word result = callWith(runtime.function(index), arguments);
    resumeWorking();
    return result;
}

Word makesTask(std::size_t index, const Words& arguments, const void* /*caller*/)
{
    member.madeTasks = true;
    return callWith(GompRuntime::of(reinterpret_cast<const void*>(arguments[0])).function(index), arguments);
}

#define WG_INDEX(name, ...) name,
enum GompFunction : std::uint8_t { WG_GOMP_FUNCTIONS(WG_INDEX) }; // NOLINT(readability-identifier-naming)

// OMPT. The numbers and layouts are those of the OpenMP 5 specification, whose header GCC does not have.

enum OmptEvent : std::uint8_t {
    ParallelBegin = 3,
    ParallelEnd = 4,
    TaskCreate = 5,
    ImplicitTask = 7,
    SyncRegionWait = 16
};
constexpr int scopeBegin = 1;
constexpr int initialTask = 1;
using OmptData = std::uint64_t;

void onParallelBegin(OmptData* /*task*/, const void* /*frame*/, OmptData* parallel, unsigned /*threads*/, int /*flags*/,
                     const char* returnAddress)
{
    const void* code = std::exchange(nextRegion, nullptr);
    *parallel = beginRegion(code || !returnAddress ? code : returnAddress - 1);
}

void onParallelEnd(const OmptData* parallel)
{
    endRegion(static_cast<std::uint32_t>(*parallel));
}

/// A worker hears of the end of its last barrier and of its task only when the next region begins.
void onImplicitTask(int scope, const OmptData* parallel, OmptData* /*task*/, unsigned threads, unsigned /*index*/,
                    int flags)
{
    thread_local bool isAlone = false; // A team of one has no barrier.
    if ((flags & initialTask) != 0)
        return;
    if (scope == scopeBegin) {
        isAlone = member.nesting == 0 ? threads == 1 : isAlone;
        enter(static_cast<std::uint32_t>(*parallel));
    } else if (member.nesting > 0) {
        if (isAlone)
            stopWorking();
        --member.nesting;
    }
}

void onWait(int kind, int scope)
{
    constexpr std::array notBarriers{5, 6, 7}; // taskwait, taskgroup and reduction
    if (std::ranges::count(notBarriers, kind) == 0)
        scope == scopeBegin ? stopWorking() : resumeWorking();
}

void onTask()
{
    member.madeTasks = true;
}

int initialiseOmpt(void* (*lookUp)(const char*))
{
    const auto set = [setCallback = reinterpret_cast<int (*)(int, void*)>(lookUp("ompt_set_callback"))](
                         OmptEvent event, auto* callback) { setCallback(event, reinterpret_cast<void*>(callback)); };
    set(ParallelBegin, &onParallelBegin);
    set(ParallelEnd, &onParallelEnd);
    set(ImplicitTask, &onImplicitTask);
    set(SyncRegionWait, &onWait);
    set(TaskCreate, &onTask);
    omptIsOn = true;
    return 1;
}

} // namespace

#define WG_DEFINE(name, action)                                                                                        \
    extern "C" __attribute__((visibility("default"))) Word warpglass_##name(WG_WORD_PARAMETERS)                        \
    {                                                                                                                  \
        return action(name, WG_WORDS, __builtin_return_address(0));                                                    \
    }
WG_GOMP_FUNCTIONS(WG_DEFINE)

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" __attribute__((visibility("default"))) void* warpglass_ompt_start_tool()
{
    static struct {
        int (*initialise)(void* (*)(const char*)) = initialiseOmpt;
        void (*finalise)() = [] {};
        OmptData data = 0;
    } tool;
    if (environmentValue("OMP_TOOL_LIBRARIES").empty())
        return &tool;
    if (Session* session = Session::forParallelCall())
        session->notice("openmp-other-tool", "OpenMP regions may be missing, because OMP_TOOL_LIBRARIES names another "
                                             "tool, and a runtime takes only one. Unset it to record them.");
    return nullptr;
}

} // namespace wg
