#pragma once

#include "core/advice/kernel_facts/instruction_mix.h"

namespace wg {

/// A loop that repeats a compare-and-swap on one address until it succeeds. The compiler makes these too, for atomics
/// that the hardware lacks.
struct RetryLoop {
    double caused = 0; ///< The share of all samples that it and the other such loops in its memory are blamed for.
    double tries = 0;  ///< For each time that a warp enters it.
    std::uint32_t atomic = 0;
    bool isInShared = false;
};

/// The costliest one that is usually repeated. Its `caused` is 0 if there is none.
RetryLoop retryLoop(const Listing& listing, const InstructionMix& mix);

} // namespace wg
