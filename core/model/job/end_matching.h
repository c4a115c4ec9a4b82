#pragma once

#include "core/store/event.h"

#include <span>
#include <vector>

// Which kernels of two ranks are one collective, where they carry no number. Captures begin at different moments, and
// the clocks of two hosts differ by an unknown amount that drifts. But a collective ends on all its ranks at nearly one
// moment, so the ranks' ends form one pattern, shifted by the clocks' offset. That offset is searched for and then
// followed. No time of one rank is ever compared with a time of another except through it.

namespace wg {

struct Collective {
    TimeRange range;
    StringId name;
};

constexpr std::uint32_t noMatch = UINT32_MAX;

/// How far apart two ranks may finish a collective, given the shorter of their durations.
constexpr DurationNs endToleranceNs(DurationNs shorterNs)
{
    return 20 * microsecond + shorterNs / 10;
}

/// For each of `ours`, the index of the same collective in `theirs`, or noMatch. Both are in order of end. Matches
/// are kept only from stretches in which at least half agree, and more closely than chance would have it.
std::vector<std::uint32_t> matchCollectives(std::span<const Collective> ours, std::span<const Collective> theirs);

/// Whether the first few match one to one, as when two captures began together. It costs a thousandth of a search.
bool beginAlike(std::span<const Collective> ours, std::span<const Collective> theirs);

} // namespace wg
