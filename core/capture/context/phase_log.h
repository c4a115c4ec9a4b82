#pragma once

#include "core/format/source_writer.h"

#include <atomic>

namespace wg {

/// Writes when a collector is on, and what it costs. Any thread.
class PhaseLog {
public:
    PhaseLog(SourceWriter& out, std::string_view collector) : m_out(out), m_collector(collector) {}

    /// Call it on each change, and now and then while the collector is on. A phase is written in pieces, so that it
    /// shows live and survives the death of the process.
    void update(bool on);

    void addCall(DurationNs costNs)
    {
        m_calls.fetch_add(1, std::memory_order_relaxed);
        m_costNs.fetch_add(costNs, std::memory_order_relaxed);
    }

private:
    SourceWriter& m_out;
    const std::string_view m_collector;
    std::atomic<std::uint64_t> m_calls = 0;
    std::atomic<DurationNs> m_costNs = 0;
    std::mutex m_mutex;
    TimeNs m_sinceNs = 0; ///< 0 while it is off.
};

} // namespace wg
