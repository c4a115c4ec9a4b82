#pragma once

#include "core/code/stall_causes.h"

#include <array>

namespace wg {

struct StallReason {
    std::string_view name;  ///< As in recordings and reports: "long_scoreboard".
    std::string_view title; ///< "Global memory"
    std::string_view meaning;
    std::string_view cure;
    Dependency dependency = Dependency::None;
};

/// The one reason that is no stall: the warp issued an instruction.
constexpr std::string_view issuingReason = "selected";

inline constexpr auto stallReasons = std::to_array<StallReason>({
    {"long_scoreboard", "Global memory", "The warp waits for a global, local or texture access to come back.",
     "Let neighbouring threads touch neighbouring addresses, keep reused data in shared memory, and start loads well "
     "before their use.",
     Dependency::LongScoreboard},
    {"short_scoreboard", "Shared memory, SFU",
     "The warp waits for shared memory, a shuffle, a constant, or a special function such as a reciprocal.",
     "Pad or swizzle shared arrays against bank conflicts, keep hot values in registers, and divide less.",
     Dependency::ShortScoreboard},
    {"lg_throttle", "Global queue full", "The queue for global and local memory instructions is full.",
     "Make fewer, wider accesses (16 bytes a thread), coalesce them, and avoid spills and contended atomics."},
    {"mio_throttle", "Shared queue full", "The queue for shared memory, special math and indirect branches is full.",
     "Remove bank conflicts, and make fewer, wider shared accesses."},
    {"tex_throttle", "Texture queue full", "The queue of the texture unit is full.",
     "Make fewer, wider fetches, or use plain global loads. On GPUs with few FP64 units, use less FP64."},
    {"math_pipe_throttle", "Math pipe busy", "The unit that this instruction needs is busy with other warps.",
     "Do less of this kind of arithmetic, or use a narrower type. On tensor cores it is the sign of a well-fed GPU."},
    {"wait", "Fixed latency", "The warp sits out the few cycles that an earlier instruction needs.",
     "Give each thread independent work, as by unrolling with several accumulators, or run more warps.",
     Dependency::FixedLatency},
    {"barrier", "Barrier", "The warp waits at a barrier for the other warps of its block.",
     "Share the work before the barrier evenly among the warps, synchronise less, or use smaller blocks.",
     Dependency::Barrier},
    {"membar", "Memory fence", "The warp waits for its earlier writes to become visible.",
     "Use fewer fences, or ones of narrower scope.", Dependency::Fence},
    {"warpgroup_arrive", "Warpgroup MMA", "The warp waits for its warpgroup or its matrix operations.",
     "Overlap the wait with other work. In a matrix multiply it is the sign of busy tensor cores.", Dependency::Tensor},
    {"gmma", "Warpgroup MMA", "The warp waits for its warpgroup or its matrix operations.",
     "Overlap the wait with other work. In a matrix multiply it is the sign of busy tensor cores.", Dependency::Tensor},
    {"sleeping", "Sleeping", "All threads of the warp are asleep, blocked or have yielded.",
     "Sleep for less time, or speed up the producer that these threads poll.", Dependency::Sleep},
    {"branch_resolving", "Branch", "The warp waits for the target of a branch to be worked out.",
     "Unroll short loops, and branch less.", Dependency::Branch},
    {"no_instructions", "Instruction fetch", "The next instruction is not yet in the instruction cache.",
     "Unroll and inline less. In a very short kernel it is the cost of starting: do more in each launch."},
    {"imc_miss", "Constant cache miss", "A constant or kernel parameter is not yet in the constant cache.",
     "It is a cost of starting: do more in each launch. Let a warp's threads read the same constant."},
    {"drain", "Draining stores", "The warp has finished, and waits for its writes to complete.",
     "Coalesce the last stores, or let each thread do more work.", Dependency::Stores},
    {"dispatch_stall", "Dispatch", "The dispatcher holds the instruction back, mostly for a register file conflict.",
     "Little in the source changes it. Look at the larger reasons first."},
    {"misc", "Other", "The hardware gives no reason.", "Look at the larger reasons first."},
    {"not_selected", "Ready, not chosen", "The warp could issue, but the scheduler chose another.",
     "There are warps enough. To go faster, execute fewer instructions."},
    {issuingReason, "Issuing", "The warp issued an instruction: this is useful work, not a stall.",
     "To go faster, execute fewer instructions."},
});

/// For a reason from a newer GPU the title is `name`, and so a view of the argument.
StallReason stallReason(std::string_view name);

} // namespace wg
