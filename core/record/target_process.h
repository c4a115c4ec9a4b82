#pragma once

#include "core/base/system/file.h"
#include "core/format/run_records.h"

#include <csignal>
#include <map>
#include <memory>
#include <optional>

namespace wg {

/// The profiled program. It has our standard streams, our process group and the signal state that we started with,
/// and gets the signals that are sent to us.
class TargetProcess {
public:
    /// Blocks the forwarded signals, so call it before any thread starts.
    TargetProcess();
    TargetProcess(const TargetProcess&) = delete;
    TargetProcess& operator=(const TargetProcess&) = delete;
    ~TargetProcess();

    /// `path` is the program's file. `variables` are added to our environment.
    Status start(const std::string& path, const std::vector<std::string>& command,
                 const std::map<std::string, std::string>& variables);

    /// Readable when update() has something to do.
    int eventFd() const { return m_signals.get(); }

    /// Forwards pending signals. Returns how the program ended, once it has.
    std::optional<RunEndRecord> update();

    int pid() const { return m_pid; }

    /// The user as whom it ended, if that is not ours.
    std::optional<std::uint32_t> otherUser() const { return m_otherUser; }

private:
    sigset_t m_originalMask{};
    UniqueFd m_signals;
    pid_t m_pid = 0;
    std::optional<std::uint32_t> m_otherUser;
};

} // namespace wg
