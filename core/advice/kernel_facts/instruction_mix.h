#pragma once

#include "core/analysis/hotspots/listing.h"

// What a function executes and what that costs it, from PC samples and SASS alone. Every execution of an instruction
// is issued once, so its "selected" samples count executions. Where the run has instruction counts, those are used.

namespace wg {

enum class Operation : std::uint8_t {
    Other,
    GlobalLoad,
    GlobalStore,
    GlobalAtomic,
    Shared,
    SharedAtomic,
    Local,
    Barrier,
    Fp32,
    Fp64,
    Special, ///< Roots, exponentials and conversions, which share one narrow pipe.
    Tensor,
    IndexedConstant, ///< A load from constant memory at an index that each thread has for itself.
};
constexpr std::size_t operationCount = 13;

/// `text` is an instruction as nvdisasm prints it.
Operation operationOf(std::string_view text);

/// What one thread's access moves.
std::uint32_t accessBytes(std::string_view text);

/// A function of CUDA's maths library that has a much shorter, approximate form.
struct PreciseFunction {
    std::string_view constant; ///< The first digits of an operand that occurs once in it, and in no other function.
    std::string_view names;
    double extraInstructions = 0;
};

/// The function that this instruction marks, if any. They are inlined, and have their caller's source line.
const PreciseFunction* preciseFunctionOf(std::string_view text);

struct InstructionMix {
    struct Part {
        double issued = 0;       ///< Its share of the executed instructions.
        double inLoops = 0;      ///< The part of that which lies in loops.
        double caused = 0;       ///< The share of all samples that it is blamed for.
        double bytes = 0;        ///< For one thread, averaged over all executed instructions.
        std::uint32_t worst = 0; ///< The instruction blamed most.
    };

    std::array<Part, operationCount> parts{};
    std::vector<double> shares; ///< Each instruction's share of all that were executed.

    /// Shares of the executed instructions.
    double exactMath = 0;        ///< Those that divide, or take a root, to the last bit.
    double preciseFunctions = 0; ///< Those that a PreciseFunction spends beyond its approximate form.
    double conversions = 0;      ///< Between FP32 and FP64.
    double products = 0;         ///< Multiply-adds of two registers into a running sum, in a loop.
    double halfProducts = 0;     ///< The part of those in 16 bits.
    double alu = 0;              ///< Integer additions, logic, shifts, comparisons and selections.
    double asyncLoads = 0;       ///< From global straight to shared memory, as by `cuda::memcpy_async`.
    std::uint32_t worstExactMath = 0;
    std::uint32_t worstPreciseFunction = 0;
    std::uint32_t hottestProduct = 0;

    /// The share that a warp would skip if it took only one side of the costliest branch whose sides it both runs.
    double bothSides = 0;
    std::uint32_t worstBranch = 0;

    /// The most instructions that a warp can be executing, given that each runs the first block once. Infinite if
    /// that block has too few samples to tell.
    double mostPerWarp = std::numeric_limits<double>::infinity();

    /// For how many cycles a warp waits: for a round of global loads, for such a round in the block where that takes
    /// longest, and for each access to shared memory.
    double globalWaitCycles = 0;
    double longestWaitCycles = 0;
    double sharedWaitCycles = 0;

    /// Values pass through shared memory in many short rounds, with little arithmetic on each, as in a tree that sums
    /// or scans them.
    bool worksInRounds() const;

    bool dividesMuch() const { return exactMath >= 0.15; }

    const Part& operator[](Operation operation) const { return parts.at(static_cast<std::size_t>(operation)); }
};

/// Nothing without SASS, or without samples in it.
std::optional<InstructionMix> instructionMix(const Run& run, const Listing& listing);

} // namespace wg
