#pragma once

#include "core/capture/cupti/subscription.h"
#include "core/format/source_writer.h"

#include <array>
#include <forward_list>
#include <mutex>

// What CUPTI and our collectors free leaves thousands of small holes all over the program's heap. glibc hands those out
// first, so each step's short-lived objects would be spread over as many pages, at a cost of 2 to 3% of its time.
//
// So the holes are filled with blocks that we keep. Each thread has a heap of its own, and can fill only that.
//
// An object that is alive meanwhile leaves its hole later. Fewest are alive as a step begins, which in PyTorch is at
// the first tensor after a wait. Even then a kept loss holds its whole autograd graph, so there are several rounds.

namespace wg {

class HeapFiller {
public:
    /// Make it before the subscription starts.
    HeapFiller(Subscription& subscription, SourceWriter& out);

    /// Call it when much has been freed. Filling begins when the program next waits for the GPU, and takes up to some
    /// 10 ms of each thread.
    void request();

    /// Fills no more. The blocks are kept for as long as this lives.
    void stop();

    /// Whether noteTensor() is to be called. It costs one load.
    static bool wantsTensors() { return isRoundOpen.load(std::memory_order_relaxed); }

    /// The calling thread has taken a tensor.
    void noteTensor();

private:
    void noteWait();
    void fill(TimeNs sinceNs);
    void takeCachedBlocks();
    void takeHoles();

    static inline std::atomic<bool> isRoundOpen = false;

    SourceWriter& m_out;
    CallbackSwitch m_waits;
    std::atomic<bool> m_isRequested = false;
    std::mutex m_mutex; ///< Guards what follows.
    int m_roundsLeft = 0;
    int m_tensors = 0;                    ///< In this round.
    std::vector<std::uint32_t> m_threads; ///< Those that have filled in this round.
    std::vector<std::vector<char>> m_cachedBlocks;
    std::forward_list<std::array<char, 16>> m_smallBlocks; ///< A node takes 32 bytes with any common allocator.
    std::size_t m_bytes = 0;                               ///< Of the small blocks.
};

} // namespace wg
