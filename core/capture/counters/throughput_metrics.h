#pragma once

#include "core/capture/cupti/cupti_api.h"

#include <vector>

namespace wg {

/// The tracks that PM sampling gives on a chip, and the hardware metric behind each.
struct ThroughputMetrics {
    std::vector<std::string_view> tracks;
    std::vector<std::string> metrics;
};

/// As many as fit the one pass that PM sampling allows, the most telling first.
Result<ThroughputMetrics> chooseThroughputMetrics(const Cupti& cupti, const std::string& chip);

} // namespace wg
