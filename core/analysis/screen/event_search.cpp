#include "core/analysis/screen/event_search.h"

#include "core/analysis/screen/event_facts.h"
#include "core/store/type_sums.h"

#include <cctype>

namespace wg {
namespace {

bool holds(std::string_view text, std::string_view part)
{
    const auto same = [](unsigned char a, unsigned char b) { return std::tolower(a) == std::tolower(b); };
    return std::search(text.begin(), text.end(), part.begin(), part.end(), same) != text.end();
}

/// Of two that start together the longer is first, so a parent comes before its child.
bool isBefore(const Event& a, const Event& b)
{
    return std::tuple(a.startNs, a.type.valid(), b.durationNs, a.type, a.correlation) <
           std::tuple(b.startNs, b.type.valid(), a.durationNs, b.type, b.correlation);
}

void forEachRow(const Run& run, const TypeFilter& filter, const auto& onRow)
{
    for (std::size_t lane = 0; lane < run.lanes.size(); ++lane) {
        if (filter.hasMatchesIn(lane))
            std::for_each(run.lanes[lane].rows.begin(), run.lanes[lane].rows.end(), onRow);
    }
}

void forEachMatch(const Block& block, const TypeFilter& filter, const auto& onMatch)
{
    for (std::size_t i = 0; i < block.size(); ++i) {
        if (filter.matches(block.type(i)))
            onMatch(i);
    }
}

std::optional<Event> nearestMatch(const Run& run, const TypeFilter& filter, const Event& from, bool forward)
{
    const auto precedes = [&](const Event& a, const Event& b) { return forward ? isBefore(a, b) : isBefore(b, a); };
    std::optional<Event> best;
    forEachRow(run, filter, [&](const Row& row) {
        const auto parts =
            row.partsNear(forward ? TimeRange{from.startNs, INT64_MAX} : TimeRange{INT64_MIN, from.startNs + 1});
        for (std::size_t n = 0; n < parts.size(); ++n) {
            const Row::Part& part = parts[forward ? n : parts.size() - 1 - n];
            if (best && (forward ? part.whole.range.begin > best->startNs : part.whole.range.end < best->startNs))
                return;
            forEachMatch(*part.block, filter, [&](std::size_t i) {
                if (const Event event = part.block->event(i);
                    precedes(from, event) && (!best || precedes(event, *best)))
                    best = event;
            });
        }
    });
    return best;
}

} // namespace

TypeFilter::TypeFilter(const Run& run, const auto& accepts) : m_types(run.types.size()), m_lanes(run.lanes.size())
{
    for (std::size_t i = 0; i < m_types.size(); ++i) {
        if (accepts(TypeId(i)))
            m_types[i] = m_lanes[run.types[i].lane.index()] = 1;
    }
}

TypeFilter TypeFilter::named(const Run& run, std::string_view text)
{
    std::vector<std::optional<bool>> known(run.strings.size());
    const auto isIn = [&](StringId name) {
        std::optional<bool>& found = known[name.index()];
        if (!found)
            found = holds(run[name], text);
        return *found;
    };
    return {run, [&](TypeId id) {
                const EventType& type = run[id];
                if (type.kind == EventKind::HostSample)
                    return holds(eventLabel(run, id), text);
                return isIn(type.name) || (type.kernel.valid() && isIn(run[type.kernel].name));
            }};
}

TypeFilter TypeFilter::ofKernel(const Run& run, KernelId kernel)
{
    return {run, [&](TypeId type) { return kernel.valid() && run[type].kernel == kernel; }};
}

MatchProfile matchProfile(const Run& run, const TypeFilter& filter, std::size_t parts)
{
    MatchProfile profile{.range = run.span, .starts = std::vector<std::uint32_t>(parts)};
    const double partsPerNs = static_cast<double>(parts) / static_cast<double>(run.span.length() + 1);
    forEachRow(run, filter, [&](const Row& row) {
        for (const Row::Part& part : row.parts()) {
            forEachMatch(*part.block, filter, [&](std::size_t i) {
                const double at = static_cast<double>(part.block->startNs(i) - run.span.begin) * partsPerNs;
                ++profile.starts[static_cast<std::size_t>(std::clamp(at, 0.0, static_cast<double>(parts - 1)))];
                ++profile.count;
                accumulate(profile.totalNs, part.block->durationNs(i));
            });
        }
    });
    return profile;
}

std::optional<Event> nextMatch(const Run& run, const TypeFilter& filter, const Event& from, Direction direction)
{
    const bool forward = direction == Direction::Forward;
    if (const auto found = nearestMatch(run, filter, from, forward))
        return found;
    return nearestMatch(run, filter, {.startNs = forward ? TimeRange::all().begin : TimeRange::all().end}, forward);
}

std::uint64_t matchesBefore(const Run& run, const TypeFilter& filter, const Event& event)
{
    std::uint64_t count = 0;
    forEachRow(run, filter, [&](const Row& row) {
        for (const Row::Part& part : row.partsNear({INT64_MIN, event.startNs + 1})) {
            const bool allBefore = part.whole.range.end < event.startNs;
            forEachMatch(*part.block, filter,
                         [&](std::size_t i) { count += allBefore || isBefore(part.block->event(i), event) ? 1 : 0; });
        }
    });
    return count;
}

} // namespace wg
