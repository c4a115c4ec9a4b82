#include "core/capture/counters/launch_history.h"

#include <algorithm>
#include <unordered_map>

namespace wg {

void Recurrence::note(std::uint64_t launch)
{
    std::shift_right(at.begin(), at.end(), 1);
    at.front() = launch;
}

std::size_t Recurrence::period() const
{
    const auto distance = [this](std::size_t i) { return at.at(i) - at.at(i + 1); };
    for (std::size_t period = 1; period <= longestPeriod && at.at(2 * period) != 0; ++period) {
        bool repeats = true;
        for (std::size_t i = 0; i + period + 1 < at.size() && at.at(i + period + 1) != 0; ++i)
            repeats = repeats && distance(i) == distance(i + period);
        if (repeats)
            return period;
    }
    return 1;
}

std::uint64_t LaunchHistory::add(KnownVariant& variant)
{
    m_latest.push_back(&variant);
    if (m_latest.size() > capacity)
        m_latest.pop_front();
    variant.recurrence.note(++m_launches);
    if (variant.launches++ == 0)
        variant.firstAt = m_launches;
    variant.kernel->recurrence.note(m_launches);
    return m_launches;
}

std::vector<LaunchHistory::Use> LaunchHistory::between(std::uint64_t begin, std::uint64_t end) const
{
    const std::uint64_t oldest = m_launches + 1 - m_latest.size();
    std::vector<Use> uses;
    std::unordered_map<const KnownVariant*, std::size_t> indices;
    for (std::uint64_t launch = std::max(begin, oldest); launch < end; ++launch) {
        KnownVariant* variant = m_latest[launch - oldest];
        const auto [entry, isNew] = indices.try_emplace(variant, uses.size());
        if (isNew)
            uses.push_back({variant});
        ++uses[entry->second].launches;
    }
    return uses;
}

} // namespace wg
