#pragma once

#include "core/code/stall_causes.h"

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

/// For a reason from a newer GPU the title is `name`, and so a view of the argument.
StallReason stallReason(std::string_view name);

} // namespace wg
