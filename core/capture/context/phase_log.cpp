#include "core/capture/context/phase_log.h"

namespace wg {
namespace {

constexpr DurationNs pieceNs = 200 * millisecond;

} // namespace

void PhaseLog::update(bool on)
{
    const std::scoped_lock lock(m_mutex);
    const TimeNs now = wallClockNs();
    if (m_sinceNs != 0 && on && now - m_sinceNs < pieceNs)
        return;
    if (const TimeNs sinceNs = std::exchange(m_sinceNs, on ? now : 0); sinceNs != 0 || on)
        m_out.writeOne(PhaseRecord{sinceNs != 0 ? sinceNs : now, now, m_out.string(m_collector), m_calls.exchange(0),
                                   m_costNs.exchange(0), on});
}

} // namespace wg
