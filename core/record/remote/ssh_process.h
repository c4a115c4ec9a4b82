#pragma once

#include "core/base/system/file.h"

#include <csignal>
#include <optional>

namespace wg {

/// The system's ssh, with pipes for its input and output. While this lives, the signals that end a program are held
/// back from us and from ssh, so that they can be sent on to the remote program instead.
class SshProcess {
public:
    SshProcess();
    SshProcess(const SshProcess&) = delete;
    SshProcess& operator=(const SshProcess&) = delete;
    ~SshProcess();

    /// `command` is for the remote shell.
    Status start(const std::string& destination, const std::string& command);

    UniqueFd takeInput() { return std::move(m_input); }
    UniqueFd takeOutput() { return std::move(m_output); }

    int signalFd() const { return m_signals.get(); }

    struct Signal {
        int number = 0;
        bool toAll = false; ///< For the program's children too.
    };

    /// A terminal's signal is for all, as it would be in a local run. So is one that was queued with a value: the value
    /// is then its number, which is how the window sends SIGKILL.
    std::optional<Signal> nextSignal();

    /// Gives ssh a moment to end by itself, and returns its exit status.
    int finish();

private:
    sigset_t m_originalMask{};
    UniqueFd m_signals;
    UniqueFd m_input;
    UniqueFd m_output;
    pid_t m_pid = 0;
};

} // namespace wg
