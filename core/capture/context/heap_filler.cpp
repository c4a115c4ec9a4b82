#include "core/capture/context/heap_filler.h"

#include "core/base/system/process.h"
#include "core/capture/cupti/launch_calls.h"

#include <algorithm>

namespace wg {
namespace {

/// Two steps, with two waits in each.
constexpr int rounds = 4;

/// A blocking upload is a tensor and a wait, and no step.
constexpr int fewestTensorsInRound = 32;

/// The program may never wait again.
constexpr int mostTensorsInRound = 20'000;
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
constexpr std::size_t mostBytes = std::size_t{32} << 20; ///< In all. Another allocator may never give such a hole.

} // namespace

HeapFiller::HeapFiller(Subscription& subscription, SourceWriter& out) : m_out(out), m_waits(subscription)
{
    m_waits.own(afterWait(subscription, [this](CUcontext) { noteWait(); }));
}

void HeapFiller::request()
{
    m_isRequested = true;
    m_waits.set(true);
}

void HeapFiller::stop()
{
    m_waits.set(false);
    m_isRequested = isRoundOpen = false;
}

void HeapFiller::noteWait()
{
    if (!m_isRequested && !isRoundOpen)
        return;
    const std::scoped_lock lock(m_mutex);
    if (m_isRequested.exchange(false)) {
        const TimeNs sinceNs = wallClockNs();
        // Earlier blocks are freed, or a job that is captured every hour would grow for ever.
        m_cachedBlocks.clear();
        m_smallBlocks.clear();
        m_bytes = 0;
        m_roundsLeft = rounds;
        fill(sinceNs);
    } else if (m_tensors < fewestTensorsInRound || !isRoundOpen) {
        return;
    }
    m_tensors = 0;
    m_threads.clear();
    isRoundOpen = m_roundsLeft-- > 0;
}

void HeapFiller::noteTensor()
{
    thread_local const std::uint32_t thread = currentThreadId();
    const std::scoped_lock lock(m_mutex);
    if (++m_tensors >= mostTensorsInRound)
        isRoundOpen = false;
    if (m_threads.size() == mostThreads || std::ranges::count(m_threads, thread) > 0)
        return;
    m_threads.push_back(thread);
    fill(wallClockNs());
}

void HeapFiller::fill(TimeNs sinceNs)
{
    takeCachedBlocks();
    takeHoles();
    if (const DurationNs tookNs = wallClockNs() - sinceNs; tookNs >= shortestPauseNs)
        m_out.writeOne(RangeRecord{.startNs = sinceNs,
                                   .durationNs = tookNs,
                                   .name = m_out.string("Filling holes in the heap"),
                                   .thread = currentThreadId(),
                                   .kind = RangeKind::Pause});
}

void HeapFiller::takeCachedBlocks()
{
    // A larger request makes glibc join the small blocks that were freed, and sort the holes by their size.
    m_cachedBlocks.emplace_back(largestCachedBlock);
    for (std::size_t size = smallestBlock; size <= largestCachedBlock; size += blockStep) {
        for (std::size_t i = 0; i < cachedOfEachSize; ++i)
            m_cachedBlocks.emplace_back(size - blockHeader);
    }
}

void HeapFiller::takeHoles()
{
    std::uintptr_t last = 0;
    std::size_t holeBytes = 0;
    for (; m_bytes < mostBytes && holeBytes < harmlessHoleBytes; m_bytes += smallestBlock) {
        const auto address = reinterpret_cast<std::uintptr_t>(&m_smallBlocks.emplace_front());
        holeBytes = address - std::exchange(last, address) == smallestBlock ? holeBytes + smallestBlock : 0;
    }
    m_bytes -= holeBytes;
    for (; holeBytes > 0; holeBytes -= smallestBlock)
        m_smallBlocks.pop_front();
}

} // namespace wg
