#pragma once

#include "core/base/system/background_thread.h"
#include "core/record/cpu/descendants.h"

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace wg {

/// Finds the program's processes that use CUDA out of our reach: they have lost our variables, or run as another user.
/// It looks in /proc for the thread that the driver starts with a context, in a fiftieth of one core at most.
class UnrecordedProcesses {
public:
    struct Process {
        std::uint32_t pid = 0;
        std::string name;
        std::optional<std::uint32_t> otherUser;
        TimeRange seen;
    };

    /// `onCount` hears, on another thread, how many of them run now.
    UnrecordedProcesses(int programPid, std::function<void(std::size_t)> onCount);

    /// Stops looking.
    std::vector<Process> finish();

private:
    void scan();

    const std::function<void(std::size_t)> m_onCount;
    Descendants m_descendants;
    std::map<int, Process> m_found;
    TimeNs m_nextScanNs = 0;
    std::optional<BackgroundThread> m_thread;
};

/// Why a process of this user is not recorded, and what to do.
std::string explainOtherUser(std::uint32_t user);

} // namespace wg
