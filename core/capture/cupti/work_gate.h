#pragma once

#include "core/base/time.h"

#include <condition_variable>
#include <mutex>

namespace wg {

/// Keeps the program's other threads away from the GPU during a replay. Restoring memory between passes would undo
/// their copies, and their kernels would be measured in place of the chosen one.
class WorkGate {
public:
    WorkGate();

    /// Around every call that gives the GPU work or changes its memory. Waits while another thread has the gate
    /// closed. A thread's calls may nest.
    void enter();
    void leave();

    /// From outside any such call: waits for the others' calls to end, and keeps new ones out until open(). Gives up,
    /// and returns false, if one takes longer than `patienceNs`.
    bool close(DurationNs patienceNs);

    /// Call it once the GPU is idle: from then on the others wait for as long as it takes. Before that the queued work
    /// may need their next call, as a collective does, so they push through after a while. Returns false if one did.
    bool seal();
    void open();

    /// Lets everyone through from now on, those who wait too, once the gate is open or this time is up. close() and
    /// seal() then fail.
    void retire(DurationNs patienceNs);

private:
    int& depth() const;

    /// Returns false if it had to push through.
    bool waitUntilOpen(std::unique_lock<std::mutex>& lock);

    const std::uint64_t m_number;
    std::mutex m_mutex;
    std::condition_variable m_changed;
    int m_inside = 0;
    bool m_closed = false;
    bool m_sealed = false;
    bool m_breached = false;
    bool m_retired = false;
};

} // namespace wg
