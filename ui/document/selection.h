#pragma once

#include "core/store/event.h"

#include <optional>
#include <string>

namespace wg::ui {

/// What the user has chosen, on whatever page. Any part may be unset.
struct Selection {
    KernelId kernel;
    std::optional<TimeRange> range;
    FunctionId function;                   ///< A sampled function. Choosing another kernel clears it.
    std::optional<std::uint32_t> pcOffset; ///< An instruction of `function`.
    std::string operation; ///< An operator with its inputs, by OperatorTotal::key(). Choosing another kernel clears it.

    TimeRange rangeOrAll() const { return range.value_or(TimeRange::all()); }
    bool operator==(const Selection&) const = default;
};

/// What has happened since a page last refreshed.
struct Changes {
    bool newRun = false; ///< A different recording: ids from before mean nothing now.
    bool grew = false;   ///< A later snapshot of the same recording.
    bool kernel = false; ///< Or the operator.
    bool range = false;
    bool code = false;  ///< The function or the instruction.
    bool steps = false; ///< What is taken as a step.
    bool theme = false;

    bool any() const { return *this != Changes(); }
    bool onlyGrew() const { return *this == Changes{.grew = true}; }

    /// Whether figures over the selected time range are out of date.
    bool data() const { return newRun || grew || range || steps; }
    bool operator==(const Changes&) const = default;
};

} // namespace wg::ui
