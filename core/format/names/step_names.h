#pragma once

#include <cstdint>
#include <optional>
#include <string>

// The names of the ranges with which programs, frameworks and servers mark their steps.

namespace wg {

struct StepName {
    /// From the most trusted to the least.
    enum class By : std::uint8_t { Profiler, Server, Program };

    By by{};
    std::string label; ///< Shared by all ranges of one series.
};

/// Nothing unless a range with this name is a whole step by convention.
std::optional<StepName> asStepName(std::string_view name);

} // namespace wg
