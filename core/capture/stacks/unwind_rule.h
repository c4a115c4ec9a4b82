#pragma once

#include <cstdint>

namespace wg {

/// How to get from one place in a function to its caller: the row of the module's .eh_frame table for that place, cut
/// down to the three registers that a backtrace needs. libgcc's unwinder works the row out anew for each frame, which
/// takes about a microsecond; a rule is worked out once and kept.
///
/// The CFA is the caller's stack pointer.
struct UnwindRule {
    enum class Cfa : std::uint8_t {
        Unknown,
        FromSp,
        FromFp,
        StoredAtFp, ///< In a function that realigns the stack.
        Outermost,  ///< There is no caller.
    };
    enum class Fp : std::uint8_t { Unchanged, StoredAtCfa, StoredAtFp, Lost };

    std::int32_t cfaOffset = 0;
    std::int32_t fpOffset = 0;
    std::int32_t returnOffset = 0; ///< From the CFA.
    std::int32_t frameBytes = 0;   ///< An estimate of CFA - sp from the prologue, for when the fp is not known.
    Cfa cfa = Cfa::Unknown;
    Fp fp = Fp::Unchanged;
};

/// The rule at `pc`, from the loaded module whose .eh_frame_hdr is at `header`. The module must stay loaded meanwhile.
UnwindRule findUnwindRule(const std::uint8_t* header, std::uintptr_t pc);

} // namespace wg
