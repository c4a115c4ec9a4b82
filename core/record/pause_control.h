#pragma once

#include "core/base/system/control_socket.h"
#include "core/base/time.h"

namespace wg {

class CaptureRouter;

/// The recorder's part in Pause and Resume; see core/format/pause_protocol.h.
class PauseControl {
public:
    /// How often update() is to be called.
    static constexpr DurationNs intervalNs = 10 * millisecond;

    /// Takes requests for the recording at `path`, and from `linkFd` if that is not negative, which it then owns.
    PauseControl(std::string captureFolder, const std::string& path, int linkFd);

    void update(CaptureRouter& router);

private:
    const std::string m_folder;
    ControlServer m_server;
    std::string m_requests;
    char m_wanted;
    TimeNs m_deadlineNs = 0;
};

} // namespace wg
