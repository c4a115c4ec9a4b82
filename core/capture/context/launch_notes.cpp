#include "core/capture/context/launch_notes.h"

#include <algorithm>

namespace wg {
namespace {

constexpr std::size_t capacity = std::size_t{1} << 18;

bool isBefore(const LaunchNote& note, std::uint32_t correlation)
{
    return static_cast<std::int32_t>(note.correlation - correlation) < 0;
}

} // namespace

void LaunchNotes::add(const LaunchNote& note)
{
    const std::scoped_lock lock(m_mutex);
    m_used = true;
    auto at = m_notes.end();
    while (at != m_notes.begin() && !isBefore(*(at - 1), note.correlation))
        --at;
    if (at != m_notes.end() && at->correlation == note.correlation) {
        at->cubin = note.cubin != 0 ? note.cubin : at->cubin;
        at->stack = note.stack != 0 ? note.stack : at->stack;
        at->arguments = note.arguments != 0 ? note.arguments : at->arguments;
        at->awaits = note.awaits != 0 ? note.awaits : at->awaits;
        at->name = note.name != 0 ? note.name : at->name;
        at->launchesWork = at->launchesWork || note.launchesWork;
        at->counted = std::max(at->counted, note.counted);
        return;
    }
    m_notes.insert(at, note);
    if (m_notes.size() > capacity)
        m_notes.pop_front();
}

LaunchNote LaunchNotes::find(std::uint32_t correlation) const
{
    if (!m_used)
        return {};
    const std::scoped_lock lock(m_mutex);
    const auto found = std::lower_bound(m_notes.begin(), m_notes.end(), correlation, isBefore);
    return found != m_notes.end() && found->correlation == correlation ? *found : LaunchNote{};
}

} // namespace wg
