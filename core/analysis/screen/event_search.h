#pragma once

#include "core/store/run.h"

// Finding events by name. A search reads only the lanes that have a matching type, and of those only the type column.

namespace wg {

/// The event types that a search is for.
class TypeFilter {
public:
    /// Those whose name, or whose kernel's full name, holds `text`, in either case.
    static TypeFilter named(const Run& run, std::string_view text);
    static TypeFilter ofKernel(const Run& run, KernelId kernel);

    /// A type that is newer than the filter does not match.
    bool matches(TypeId type) const { return type.index() < m_types.size() && m_types[type.index()] != 0; }
    bool hasMatchesIn(std::size_t lane) const { return lane < m_lanes.size() && m_lanes[lane] != 0; }

private:
    TypeFilter(const Run& run, const auto& accepts);

    std::vector<std::uint8_t> m_types;
    std::vector<std::uint8_t> m_lanes;
};

struct MatchProfile {
    std::uint64_t count = 0;
    DurationNs totalNs = 0;
    TimeRange range;
    std::vector<std::uint32_t> starts; ///< How many start in each of the equal parts of `range`.
};

MatchProfile matchProfile(const Run& run, const TypeFilter& filter, std::size_t parts);

enum class Direction : std::uint8_t { Forward, Backward };

/// The match after or before `from` in order of start, going round at the ends. `from` need not be a real event: one
/// with only a start stands for that time.
std::optional<Event> nextMatch(const Run& run, const TypeFilter& filter, const Event& from, Direction direction);

/// How many matches come before `event` in that order.
std::uint64_t matchesBefore(const Run& run, const TypeFilter& filter, const Event& event);

} // namespace wg
