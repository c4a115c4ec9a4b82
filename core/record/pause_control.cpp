#include "core/record/pause_control.h"

#include "core/format/pause_protocol.h"
#include "core/record/capture_router.h"

#include <unistd.h>

namespace wg {
namespace {

/// A process that is stopped, as in a debugger, cannot answer. It follows when it runs again.
constexpr DurationNs patienceNs = 10 * second;

} // namespace

PauseControl::PauseControl(std::string captureFolder, const std::string& path, int linkFd)
    : m_folder(std::move(captureFolder)), m_server(userPauseStart(m_folder) != 0 ? pausedState : capturingState),
      m_wanted(m_server.state())
{
    m_server.listenFor(path);
    if (linkFd >= 0)
        m_server.adopt(ControlLink(UniqueFd(linkFd)));
}

void PauseControl::update(CaptureRouter& router)
{
    if (m_wanted != m_server.state()) {
        if (!router.allFollowed(m_wanted == pausedState) && steadyClockNs() < m_deadlineNs)
            return;
        m_server.setState(m_wanted);
    }
    m_requests += m_server.receive();
    const char other = m_wanted == pausedState ? capturingState : pausedState;
    if (m_requests.erase(0, m_requests.find(other)).empty())
        return;
    m_requests.erase(0, 1);
    if (other == capturingState) {
        unlink(pauseFileIn(m_folder).c_str());
    } else if (const Status written = writeFile(pauseFileIn(m_folder), std::to_string(wallClockNs())); !written) {
        router.out().notice("pause-failed", "The capture could not be paused: " + written.error().message + '.');
        return;
    }
    m_wanted = other;
    m_deadlineNs = steadyClockNs() + patienceNs;
}

} // namespace wg
