#pragma once

#include "core/capture/cupti/subscription.h"
#include "core/format/source_writer.h"

#include <forward_list>
#include <mutex>

// What CUPTI and our collectors free leaves thousands of small holes all over the program's heap. glibc hands those out
// first, so each step's short-lived objects would be spread over as many pages, at a cost of 2 to 3% of its time.
//
// So the holes are filled with blocks that we keep. Each thread has a heap of its own, and can fill only that.

namespace wg {

class HeapFiller {
public:
    /// Make it before the subscription starts.
    HeapFiller(Subscription& subscription, SourceWriter& out);

    /// Call it when much has been freed. The next thread that waits for the GPU begins a round, because few of a
    /// step's objects are alive then.
    void request() { m_waits.set(true); }

    /// Whether other threads should call fill(), as they do for a moment after a round has begun. It costs one load.
    static bool awaitsThreads() { return isRoundOpen.load(std::memory_order_relaxed); }

    /// Fills the calling thread's heap, once in a round. That takes up to some 10 ms.
    void fill();

    /// Call it often, from a timer.
    void poll();

private:
    void beginRound();
    void takeCachedBlocks();
    void takeHoles();

    static inline std::atomic<bool> isRoundOpen = false;

    SourceWriter& m_out;
    CallbackSwitch m_waits;
    std::mutex m_mutex; ///< Guards what follows.
    TimeNs m_roundEndNs = 0;
    std::vector<std::uint32_t> m_threads; ///< Those that have filled in this round.
    std::vector<std::vector<char>> m_cachedBlocks;
    std::forward_list<char> m_smallBlocks;
};

} // namespace wg
