#pragma once

#include "core/store/event.h"

#include <optional>
#include <string>
#include <vector>

namespace wg {

/// One bar of the small picture that shows a finding's evidence.
struct EvidenceBar {
    std::string label;
    double fraction = 0; ///< Its length, from 0 to 1.
    std::string value;
    bool highlighted = false; ///< This is the problem; the others are there for comparison.
};

struct Finding {
    std::string rule;
    std::string title;
    std::string evidence;
    std::string fix;
    std::optional<DurationNs> savingNs; ///< For the whole run. Nothing if the run's data cannot tell.
    double savingShare = 0;             ///< Of the run's time, without the profiler's pauses.
    std::vector<EvidenceBar> bars;

    // Where to look: any of these may be set.
    std::vector<KernelId> kernels;
    std::optional<TimeRange> range;
    FunctionId function;
    std::uint32_t pcOffset = 0;
    std::string file;
    std::uint32_t line = 0;
};

} // namespace wg
