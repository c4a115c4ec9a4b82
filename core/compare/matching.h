#pragma once

#include "core/base/result.h"
#include "core/compare/step_matching.h"

// Which kernels of one side are which of the other. Each rule sees only what the stricter ones left over.

namespace wg {

enum class MatchedBy : std::uint8_t {
    Nothing,  ///< Only one side has it.
    Shape,    ///< The name, the grid and the block.
    Name,     ///< The name alone.
    Number,   ///< The name but for a compiler's numbering.
    Template, ///< The name but for template arguments or parameters.
    User,
    Position, ///< Another name, in the same place in the step.
};

/// "shape", "name", "number", "template", "user", "position"; empty for nothing.
const char* matchName(MatchedBy how);

/// One or several variants that are compared as one kernel.
struct MatchedKernel {
    std::string name; ///< Of the variant with the most time. Empty if the side lacks the kernel.
    std::string shortName;
    std::size_t variants = 0;
    std::size_t recording = 0; ///< The first that has that variant,
    KernelId kernel;           ///< and its id there.
};

struct Match {
    BothSides<MatchedKernel> kernels;
    MatchedBy how{};
};

struct Matching {
    std::vector<Match> matches;

    /// For each recording, the index of each KernelId's match; noMatch for a kernel that was never launched.
    BothSides<std::vector<std::vector<std::uint32_t>>> matchOf;
    static constexpr std::uint32_t noMatch = UINT32_MAX;
};

/// Two kernels that the user says are one, each by its full or short name.
using NamePair = BothSides<std::string>;

/// Fails if a pair names a kernel that is not there.
Result<Matching> matchKernels(const BothSides<Recordings>& runs, std::span<const NamePair> pairs,
                              const StepMatching& steps = {});

/// The name without the number that Triton or XLA gave it; any other name comes back unchanged.
std::string withoutNumbering(std::string_view name);

} // namespace wg
