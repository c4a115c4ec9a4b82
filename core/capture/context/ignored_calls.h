#pragma once

#include "core/base/time.h"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <vector>

namespace wg {

/// The calls between two capture ranges, by correlation id. CUPTI stays on until the GPU has done a range's work, and
/// so also gives records of what was launched after it.
class IgnoredCalls {
public:
    void begin(std::uint32_t correlation)
    {
        const std::scoped_lock lock(m_mutex);
        m_spans.push_back({correlation});
        m_used = true;
        m_metAny = false;
    }

    void end(std::uint32_t correlation)
    {
        const std::scoped_lock lock(m_mutex);
        if (!m_spans.empty())
            m_spans.back() = {m_spans.back().first, correlation - m_spans.back().first, steadyClockNs()};
    }

    /// Forgets old spans, whose ids will be used again.
    void prune()
    {
        const std::scoped_lock lock(m_mutex);
        std::erase_if(m_spans, [now = steadyClockNs()](const Span& span) { return now - 60 * second > span.endedNs; });
    }

    bool contains(std::uint32_t correlation)
    {
        if (!m_used)
            return false;
        const std::scoped_lock lock(m_mutex);
        const auto span = std::find_if(m_spans.rbegin(), m_spans.rend(),
                                       [&](const Span& each) { return correlation - each.first < each.count; });
        m_metAny = m_metAny || (span != m_spans.rend() && span == m_spans.rbegin());
        return span != m_spans.rend();
    }

    /// Whether a record of the last span has come.
    bool hasMetAny() const { return m_metAny; }

private:
    struct Span {
        std::uint32_t first = 0;
        std::uint32_t count = INT32_MAX;
        TimeNs endedNs = INT64_MAX;
    };

    std::mutex m_mutex;
    std::vector<Span> m_spans;
    std::atomic<bool> m_used = false;
    std::atomic<bool> m_metAny = false;
};

} // namespace wg
