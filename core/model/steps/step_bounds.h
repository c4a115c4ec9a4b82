#pragma once

#include "core/base/time.h"

#include <algorithm>
#include <map>
#include <optional>
#include <vector>

namespace wg {

/// When each step of a loop begins and ends, on the GPU's timeline. A step begins when the GPU has finished the one
/// before, or when the host begins it, whichever is later. It takes 8 bytes a step, since a run can have millions.
class StepBounds {
public:
    /// No step begins before the last one has ended.
    void append(TimeRange range)
    {
        range.begin = m_ends.empty() || range.begin > m_ends.back() ? range.begin : m_ends.back();
        if (m_ends.empty() || range.begin > m_ends.back())
            m_ownBegins[m_ends.size()] = range.begin;
        m_ends.push_back(range.end > range.begin ? range.end : range.begin);
    }

    /// Has the first step begin no earlier than `time`, if it ends later.
    void delayFirst(TimeNs time)
    {
        if (!m_ends.empty() && time > m_ownBegins[0] && time < m_ends[0])
            m_ownBegins[0] = time;
    }

    std::size_t size() const { return m_ends.size(); }
    bool empty() const { return m_ends.empty(); }

    /// Whether the step begins where the last one ended. Otherwise another phase of the program lies between them.
    bool followsOn(std::size_t step) const { return !m_ownBegins.contains(step); }

    TimeRange operator[](std::size_t step) const
    {
        const auto own = m_ownBegins.find(step);
        return {own != m_ownBegins.end() ? own->second : m_ends[step - 1], m_ends[step]};
    }

    /// The first step that ends after `time`, or size().
    std::size_t firstEndingAfter(TimeNs time) const
    {
        return static_cast<std::size_t>(std::upper_bound(m_ends.begin(), m_ends.end(), time) - m_ends.begin());
    }

    std::optional<std::size_t> stepAt(TimeNs time) const
    {
        const std::size_t step = firstEndingAfter(time);
        return step < size() && (*this)[step].contains(time) ? std::optional(step) : std::nullopt;
    }

    bool lastIsPartial = false; ///< The end of its work is missing, or lies outside its mark.

private:
    std::vector<TimeNs> m_ends;
    std::map<std::size_t, TimeNs> m_ownBegins;
};

/// Work between steps that happens less often than this is a phase of its own, such as validation. What happens more
/// often belongs to the loop, and makes some of its steps longer.
constexpr std::size_t fewestRecurringExtras = 8;

/// Whether a step of this many launches holds much more than a step.
constexpr bool holdsExtraWork(std::size_t launches, std::size_t usualLaunches)
{
    return launches > usualLaunches + usualLaunches / 2 + 8;
}

} // namespace wg
