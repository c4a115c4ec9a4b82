#pragma once

#include "core/capture/stacks/native_unwinder.h"

#include <memory>
#include <optional>

namespace wg {

/// Has the kernel take snapshots of a thread of this process while it runs, through a perf event. The thread gets a
/// timer interrupt, but no signal. Many systems forbid it: containers, and kernel.perf_event_paranoid above 2.
class RunningProbe {
public:
    /// Null where it is forbidden.
    static std::unique_ptr<RunningProbe> open(std::uint32_t thread, DurationNs intervalNs);

    explicit RunningProbe(std::span<char> ring) : m_ring(ring) {}
    RunningProbe(const RunningProbe&) = delete;
    RunningProbe& operator=(const RunningProbe&) = delete;
    ~RunningProbe();

    /// The newest snapshot since the last call, valid until the next.
    std::optional<ThreadSnapshot> take();

private:
    void copyOut(std::uint64_t position, void* to, std::size_t size) const;

    std::span<char> m_ring; ///< A page of control fields, then the records.
    std::vector<char> m_stack;
};

} // namespace wg
