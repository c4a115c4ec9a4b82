#pragma once

#include "core/base/time.h"

#include <optional>
#include <unordered_map>

namespace wg {

/// Counts the steps of a program that does not mark them, while it runs, by the launches of one kernel or graph.
///
/// A loop has settled when nothing new has been launched for a while, and all that was launched meanwhile has repeated.
/// The rarest of those then stands for a step, and keeps doing so until the program settles into a loop without it.
/// The model finds steps better (core/model/steps), but needs the whole trace.
class LoopCounter {
public:
    /// Returns the number of the step that this launch begins, if it is known to begin one.
    std::optional<std::uint64_t> launched(const void* handle, bool isGraph, TimeNs now);

    /// The program has waited for the GPU, as it often does once a step.
    void waited() { ++m_waits; }

private:
    struct Launches {
        std::uint64_t inAll = 0;
        std::uint64_t inWindow = 0;
        std::uint64_t window = 0;
        std::size_t order = 0; ///< Of its first launch.
    };

    void settle();

    std::unordered_map<const void*, Launches> m_launches;
    std::optional<const void*> m_anchor;
    bool m_isSettled = false;

    // Since the last new launch.
    std::uint64_t m_window = 0;
    TimeNs m_windowBeginNs = 0;
    std::size_t m_unrepeated = 0;
    std::uint64_t m_waits = 0;
    std::uint64_t m_windowLaunches = 0;
};

} // namespace wg
