#include "core/load/trace/import_progress.h"

#include "core/base/units.h"

#include <algorithm>
#include <utility>

namespace wg {

void ImportProgress::report(double fraction, std::uint64_t memoryBytes)
{
    throwIfCancelled();
    m_fraction = std::clamp(fraction, 0.0, 1.0);
    const std::uint64_t used = m_budget.memoryUsed += memoryBytes - std::exchange(m_memoryBytes, memoryBytes);
    if (used > m_budget.memoryLimit)
        throw TraceRefusal{
            "is too large for the " + formatBytes(static_cast<double>(m_budget.memoryLimit)) +
                " of memory that it may take. Convert it on a larger machine, with `warpglass export --to "
                "wgp`, and open a part of that",
            true};
}

} // namespace wg
