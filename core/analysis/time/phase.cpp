#include "core/analysis/time/phase.h"

#include <array>

namespace wg {

const char* phaseName(Phase phase)
{
    constexpr std::array names{"Data", "Forward", "Backward", "Optimiser", "Communication", "Idle", "Unknown"};
    return names.at(static_cast<std::size_t>(phase));
}

} // namespace wg
