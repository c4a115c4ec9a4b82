#pragma once

#include "core/capture/memory/driver_allocations.h"
#include "core/capture/memory/tensor_watcher.h"

namespace wg {

/// The driver's allocations and PyTorch's totals, which are part of the trace, and with `stacks` the `memory`
/// collector.
class MemoryCollector {
public:
    /// Make it before the subscription starts. `stacks` may be null.
    MemoryCollector(CollectContext& context, const AllocationStacks& stacks)
        : m_log(context), m_tensors(context, m_log, stacks, m_isDetailed),
          m_driver(
              context, m_log, stacks ? stacks : [](bool) { return 0U; }, m_isDetailed, [this] { m_tensors.look(); })
    {}

    /// Whether every allocation is recorded with its stack.
    void setDetailed(bool on) { m_isDetailed = on; }

    /// Call it often, from one thread.
    void flush()
    {
        m_tensors.flush();
        m_log.flush();
    }

    void stop()
    {
        m_tensors.stop();
        m_log.flush();
    }

private:
    std::atomic<bool> m_isDetailed = false;
    AllocationLog m_log;
    TensorWatcher m_tensors;
    DriverAllocations m_driver;
};

} // namespace wg
