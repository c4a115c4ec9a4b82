#pragma once

#include "core/advice/finding.h"
#include "core/store/run.h"

namespace wg {

struct Advice {
    std::vector<Finding> findings; ///< Largest saving first; those without an estimate come last.
    std::vector<Finding> minor;    ///< Worth under 1% of the time from the first GPU work to the last.
    DurationNs runNs = 0;          ///< What the shares are of.
    std::string verdict;           ///< When there are no findings: why not.
};

Advice advise(const Run& run);

} // namespace wg
