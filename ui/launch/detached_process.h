#pragma once

#include "core/base/result.h"

#include <QStringList>

namespace wg::ui {

/// A child in a session of its own that writes to a file. Unlike a QProcess it has no pipe to this process, so it
/// runs on unharmed if the window closes or crashes.
class DetachedProcess {
public:
    struct Request {
        QStringList command; ///< The first word is a path.
        QString folder;
        QStringList environment; ///< Whole.
        int output = -1;         ///< A descriptor for standard output and error.
        bool inheritInput = false;
    };

    static Result<DetachedProcess> start(const Request& request);

    /// Once it has ended: its exit status, or 128+N after signal N. Call it no more after that.
    std::optional<int> poll() const;

    /// Signals all that it started, but not itself. False if there was nothing.
    bool signalDescendants(int signal) const;

    /// The same for `warpglass record --ssh`, whose program is not among its descendants. See SshProcess.
    bool signalRemoteProgram(int signal) const;

private:
    explicit DetachedProcess(int pid) : m_pid(pid) {}

    int m_pid;
};

} // namespace wg::ui
