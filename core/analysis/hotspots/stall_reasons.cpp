#include "core/analysis/hotspots/stall_reasons.h"

#include <algorithm>

namespace wg {

StallReason stallReason(std::string_view name)
{
    const auto found = std::ranges::find(stallReasons, name, &StallReason::name);
    if (found != stallReasons.end())
        return *found;
    return {name, name, "This release does not know this reason.", "Look it up in NVIDIA's Kernel Profiling Guide."};
}

} // namespace wg
