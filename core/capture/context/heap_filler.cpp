#include "core/capture/context/heap_filler.h"

#include "core/base/system/process.h"
#include "core/capture/cupti/launch_calls.h"

#include <algorithm>

namespace wg {
namespace {

/// Long enough for a backward pass to come, in a program whose steps are so short that the heap matters.
constexpr DurationNs roundNs = 200 * millisecond;
constexpr std::size_t mostThreads = 4;

/// A pause takes its step out of the statistics, which one shorter delay does not move.
constexpr DurationNs shortestPauseNs = millisecond;

// glibc's sizes, in bytes. Each thread caches a few freed blocks of each size up to a limit.
constexpr std::size_t smallestBlock = 32;
constexpr std::size_t blockStep = 16;
constexpr std::size_t blockHeader = 8;
constexpr std::size_t largestCachedBlock = 1040;
constexpr std::size_t cachedOfEachSize = 7;

/// The smallest holes go first. So once one is this large, those that are left do no harm.
constexpr std::size_t harmlessHoleBytes = std::size_t{64} << 10;
constexpr std::size_t mostBytesOfThread = std::size_t{16} << 20;

} // namespace

HeapFiller::HeapFiller(Subscription& subscription, SourceWriter& out) : m_out(out), m_waits(subscription)
{
    m_waits.own(afterWait(subscription, [this](CUcontext) {
        if (!m_waits.set(false))
            return;
        beginRound();
        fill();
    }));
}

/// The last round's blocks are freed, or a job that is captured every hour would grow for ever.
void HeapFiller::beginRound()
{
    const std::scoped_lock lock(m_mutex);
    m_threads.clear();
    m_cachedBlocks.clear();
    m_smallBlocks.clear();
    m_roundEndNs = steadyClockNs() + roundNs;
    isRoundOpen = true;
}

void HeapFiller::fill()
{
    thread_local const std::uint32_t thread = currentThreadId();
    const std::scoped_lock lock(m_mutex);
    if (m_threads.size() == mostThreads || std::ranges::count(m_threads, thread) > 0)
        return;
    m_threads.push_back(thread);
    const TimeNs sinceNs = wallClockNs();
    takeCachedBlocks();
    takeHoles();
    if (const DurationNs tookNs = wallClockNs() - sinceNs; tookNs >= shortestPauseNs)
        m_out.writeOne(RangeRecord{.startNs = sinceNs,
                                   .durationNs = tookNs,
                                   .name = m_out.string("Filling holes in the heap"),
                                   .thread = thread,
                                   .kind = RangeKind::Pause});
}

void HeapFiller::takeCachedBlocks()
{
    for (std::size_t size = smallestBlock; size <= largestCachedBlock; size += blockStep) {
        for (std::size_t i = 0; i < cachedOfEachSize; ++i)
            m_cachedBlocks.emplace_back(size - blockHeader);
    }
}

void HeapFiller::takeHoles()
{
    std::uintptr_t last = 0;
    std::size_t holeBytes = 0;
    for (std::size_t bytes = 0; bytes < mostBytesOfThread && holeBytes < harmlessHoleBytes; bytes += smallestBlock) {
        const auto address = reinterpret_cast<std::uintptr_t>(&m_smallBlocks.emplace_front());
        holeBytes = address - std::exchange(last, address) == smallestBlock ? holeBytes + smallestBlock : 0;
    }
    for (; holeBytes > 0; holeBytes -= smallestBlock)
        m_smallBlocks.pop_front();
}

void HeapFiller::poll()
{
    if (const std::scoped_lock lock(m_mutex); steadyClockNs() >= m_roundEndNs)
        isRoundOpen = false;
}

} // namespace wg
