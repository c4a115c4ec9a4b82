#include "core/capture/context/recent_ids.h"

#include <utility>

namespace wg {

void RecentIds::keep(std::uint64_t object, std::uint32_t id)
{
    constexpr std::size_t generationSize = std::size_t{1} << 19;
    if (m_recent.size() >= generationSize)
        m_older = std::exchange(m_recent, {});
    m_recent[object] = id;
}

void RecentIds::set(std::uint64_t object, std::uint32_t id)
{
    if (object == 0 || id == 0)
        return;
    const std::scoped_lock lock(m_mutex);
    keep(object, id);
}

std::uint32_t RecentIds::find(std::uint64_t object, std::uint32_t otherwise)
{
    if (object == 0)
        return otherwise;
    const std::scoped_lock lock(m_mutex);
    if (const auto recent = m_recent.find(object); recent != m_recent.end())
        return recent->second;
    const auto older = m_older.find(object);
    if (older == m_older.end())
        return otherwise;
    const std::uint32_t id = older->second;
    keep(object, id);
    return id;
}

} // namespace wg
