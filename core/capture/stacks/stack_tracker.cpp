#include "core/capture/stacks/stack_tracker.h"

#include "core/base/system/process.h"
#include "core/capture/context/process_description.h"

#include <algorithm>
#include <pthread.h>

namespace wg {
namespace {

constexpr DurationNs flushIntervalNs = 40 * millisecond;

/// After a longer delay, such as a stopped process, a sample does not speak for all of it.
constexpr DurationNs longestSampleNs = 20 * millisecond;

/// Deep stacks and many threads are sampled less often, so that reading them takes a twentieth of one core at most.
constexpr DurationNs sampleRestFactor = 20;

/// Each costs a file descriptor, and a share of the sampling thread's time.
constexpr std::size_t maxSampledThreads = 64;

/// A thread that has taken this many stacks keeps its walker, and so takes no lock for the next.
constexpr unsigned walksOfBusyThread = 256;
constexpr std::size_t mostOwnedWalkers = 16;

struct OwnWalker {
    std::uint64_t tracker = 0;
    StackWalker* walker = nullptr;
    unsigned walks = 0;
};

thread_local OwnWalker ownWalker;

std::atomic<std::uint64_t> trackersMade = 0;
std::atomic<std::uint64_t> workingTracker = 0; ///< None in a forked child, where our locks may be held for ever.

AddressRange ownStackBounds()
{
    pthread_attr_t attributes;
    if (pthread_getattr_np(pthread_self(), &attributes) != 0)
        return {};
    void* lowest = nullptr;
    std::size_t size = 0;
    pthread_attr_getstack(&attributes, &lowest, &size);
    pthread_attr_destroy(&attributes);
    const auto begin = reinterpret_cast<std::uintptr_t>(lowest);
    return {begin, begin + size};
}

std::shared_ptr<SampledThread> describeThisThread()
{
    auto thread = std::make_shared<SampledThread>();
    thread->id = currentThreadId();
    thread->handle = pthread_self();
    pthread_getcpuclockid(pthread_self(), &thread->cpuClock);
    std::array<char, 16> name{};
    pthread_getname_np(pthread_self(), name.data(), name.size());
    thread->runsAutograd = isAutogradThread(name.data());
    return thread;
}

} // namespace

/// It has no destructor, since exit handlers still call CUDA after a thread's objects are destroyed.
struct StackTracker::ThreadState {
    std::uint64_t tracker = 0;
    SampledThread* watched = nullptr; ///< Freed only after the thread has ended. Null past the limit on threads.
    AddressRange bounds;
    std::uint32_t backwardCaller = 0;
    std::uint64_t backwardCallerMoves = 0;
};

StackTracker::StackTracker(SourceWriter& out) : m_out(out), m_number(++trackersMade), m_table(out)
{
    [[maybe_unused]] static const int registered = pthread_atfork(nullptr, nullptr, [] { workingTracker = 0; });
    if (!MemoryReader::canGuard()) {
        out.notice("stacks-limited", "Stacks have no Python frames and GPU gaps name no host code, because a sandbox "
                                     "forbids the process_vm_readv system call. Allow it in the seccomp profile.");
    } else if (auto python = PythonRuntime::find()) {
        m_python = std::move(*python);
    } else {
        out.notice("python-frames-unavailable",
                   "Stacks have only native frames, because " + python.error().message + '.');
    }
    m_sampleWalker = takeWalker();
    workingTracker = m_number;
}

StackTracker::ThreadState& StackTracker::thisThread()
{
    thread_local ThreadState state;
    if (state.tracker == m_number)
        return state;
    state = {.tracker = m_number, .bounds = ownStackBounds()};
    std::shared_ptr<SampledThread> thread = describeThisThread();
    std::unique_lock lock(m_mutex);
    if (m_threads.size() < maxSampledThreads) {
        state.watched = m_threads.emplace_back(std::move(thread)).get();
        return state;
    }
    lock.unlock();
    m_out.notice("threads-not-sampled",
                 "More than " + std::to_string(maxSampledThreads) +
                     " threads called CUDA at one time. The later ones have launch stacks, but no timer samples.",
                 Severity::Info);
    return state;
}

std::unique_ptr<StackWalker> StackTracker::takeWalker()
{
    // A pool, not one for each thread, so that short-lived threads find warm caches.
    if (const std::scoped_lock lock(m_mutex); !m_idleWalkers.empty()) {
        std::unique_ptr<StackWalker> walker = std::move(m_idleWalkers.back());
        m_idleWalkers.pop_back();
        return walker;
    }
    return std::make_unique<StackWalker>(m_table, m_python.get());
}

void StackTracker::withWalker(const auto& use)
{
    OwnWalker& own = ownWalker;
    if (own.tracker != m_number)
        own = {m_number};
    if (own.walker)
        return use(*own.walker);
    std::unique_ptr<StackWalker> walker = takeWalker();
    use(*walker);
    const std::scoped_lock lock(m_mutex);
    if (++own.walks >= walksOfBusyThread && m_ownedWalkers.size() < mostOwnedWalkers)
        own.walker = m_ownedWalkers.emplace_back(std::move(walker)).get();
    else
        m_idleWalkers.push_back(std::move(walker));
}

std::uint32_t StackTracker::capture(StackRequest request)
{
    if (workingTracker.load(std::memory_order_relaxed) != m_number)
        return 0;
    ThreadState& state = thisThread();
    const PythonThread python{m_python ? m_python->threadState() : 0, pthread_self()};
    std::uint32_t stack = 0;
    withWalker([&](StackWalker& walker) {
        if (state.watched) {
            state.watched->pythonState.store(python.state, std::memory_order_relaxed);
            if (!state.watched->runsAutograd)
                m_moves.fetch_add(1, std::memory_order_relaxed);
            else if (request.caller == 0)
                request.caller = backwardCaller(walker, state);
        }
        stack = walker.ownStack(state.bounds, python, request);
    });
    return stack;
}

void StackTracker::readPythonFrames(std::vector<PythonFrame>& frames, PythonUnwinder::Extent extent)
{
    frames.clear();
    if (!m_python || workingTracker.load(std::memory_order_relaxed) != m_number)
        return;
    withWalker([&](StackWalker& walker) {
        frames = walker.ownPythonFrames({m_python->threadState(), pthread_self()}, extent);
    });
}

/// PyTorch runs a backward pass on a thread of its own while the thread that asked for it waits. If just one thread
/// waits like that, its Python frames are the true caller.
std::uint32_t StackTracker::backwardCaller(StackWalker& walker, ThreadState& state)
{
    const std::uint64_t moves = m_moves.load(std::memory_order_relaxed);
    if (std::exchange(state.backwardCallerMoves, moves) == moves)
        return state.backwardCaller;
    std::unique_lock lock(m_mutex);
    const std::vector<std::shared_ptr<SampledThread>> threads = m_threads;
    lock.unlock();

    std::vector<std::uint32_t> callers;
    for (const auto& thread : threads) {
        if (thread->runsAutograd)
            continue;
        if (const auto stack = walker.otherStack(std::nullopt, thread->python()); stack && walker.wasInAutograd())
            callers.push_back(*stack);
    }
    return state.backwardCaller = callers.size() == 1 ? callers.front() : 0;
}

void StackTracker::adoptThreads()
{
    std::erase_if(m_samplers, [](const HostSampler& sampler) { return sampler.thread().ended.load(); });
    std::unique_lock lock(m_mutex);
    const std::vector<std::shared_ptr<SampledThread>> arrived(
        m_threads.begin() + static_cast<std::ptrdiff_t>(m_adopted), m_threads.end());
    std::erase_if(m_threads, [](const auto& thread) { return thread->ended.load(); });
    m_adopted = m_threads.size();
    lock.unlock();
    for (const auto& thread : arrived)
        m_samplers.emplace_back(thread);
}

void StackTracker::sample()
{
    const TimeNs beginNs = steadyClockNs();
    if (beginNs < m_restUntilNs)
        return;
    const DurationNs cpuBeforeNs = cpuTimeNs(CLOCK_THREAD_CPUTIME_ID);
    adoptThreads();
    const TimeNs now = wallClockNs();
    const TimeNs last = std::exchange(m_lastSampleNs, now);
    const TimeRange interval{last < now && now - last <= longestSampleNs ? last : now - sampleIntervalNs, now};
    for (HostSampler& sampler : m_samplers) {
        if (sampler.sample(*m_sampleWalker, interval, m_samples) && !sampler.thread().runsAutograd)
            m_moves.fetch_add(1, std::memory_order_relaxed);
    }
    if (std::abs(now - m_lastFlushNs) >= flushIntervalNs)
        flush();
    const DurationNs costNs = cpuTimeNs(CLOCK_THREAD_CPUTIME_ID) - cpuBeforeNs;
    m_restUntilNs = beginNs + std::min(costNs * sampleRestFactor, longestSampleNs / 2);
}

void StackTracker::flush()
{
    m_lastFlushNs = m_lastSampleNs;
    for (HostSampler& sampler : m_samplers)
        sampler.flush(m_samples);
    m_out.write(std::exchange(m_samples, {}));
}

void StackTracker::stopSampling()
{
    flush();
    m_samplers.clear();
    const std::scoped_lock lock(m_mutex);
    m_adopted = 0;
}

} // namespace wg
