#include "core/model/job/clock_offsets.h"

#include "core/base/units.h"
#include "core/format/job_hosts.h"
#include "core/model/job/end_matching.h"
#include "core/model/job/meetings.h"
#include "core/store/job/clock_shift.h"

#include <fmt/format.h>
#include <set>

namespace wg {
namespace {

constexpr std::size_t mostMeetingsOfChannel = 256;
constexpr std::size_t fewestMeetings = 3;

/// By pair of hosts: how much later the second ended each collective.
using Differences = std::map<std::pair<std::uint32_t, std::uint32_t>, std::vector<DurationNs>>;

Differences differencesOf(const Run& run, const Ranks& ranks, std::span<const std::uint32_t> clocks)
{
    Meetings meetings;
    matchByNumber(run, ranks, meetings);
    matchByTime(run, ranks, meetings, {});
    std::vector<std::size_t> counts(meetings.channels);
    for (const Meeting& meeting : meetings.list)
        counts[meeting.channel] += meeting.isAlignedByEnds ? 1 : 0;
    std::vector<std::size_t> seen(meetings.channels);
    Differences differences;
    for (const Meeting& meeting : meetings.list) {
        if (!meeting.isAlignedByEnds ||
            seen[meeting.channel]++ % (counts[meeting.channel] / mostMeetingsOfChannel + 1) != 0)
            continue;
        const auto endOf = [&](Participant each) { return ranks[each.rank]->exchanges[each.exchange].range.end; };
        const Participant first = meetings.of(meeting).front();
        for (const Participant& each : meetings.of(meeting)) {
            if (clocks[each.rank] != clocks[first.rank])
                differences[{clocks[first.rank], clocks[each.rank]}].push_back(endOf(each) - endOf(first));
        }
    }
    return differences;
}

/// By host, from the first host that it is linked to. One that meets no other is left out.
std::map<std::uint32_t, DurationNs> offsetsOf(Differences differences)
{
    std::multimap<std::uint32_t, std::pair<std::uint32_t, DurationNs>> links;
    for (auto& [hosts, list] : differences) {
        if (list.size() < fewestMeetings)
            continue;
        const DurationNs medianNs = medianOf(list);
        const DurationNs offsetNs = std::abs(medianNs) > endToleranceNs(0) ? medianNs : 0;
        links.insert({hosts.first, {hosts.second, offsetNs}});
        links.insert({hosts.second, {hosts.first, -offsetNs}});
    }
    std::map<std::uint32_t, DurationNs> offsets;
    for (const auto& link : links) {
        if (!offsets.try_emplace(link.first, 0).second)
            continue;
        std::vector open{link.first};
        for (std::size_t i = 0; i < open.size(); ++i) {
            for (auto [at, end] = links.equal_range(open[i]); at != end; ++at) {
                if (offsets.try_emplace(at->second.first, offsets[open[i]] + at->second.second).second)
                    open.push_back(at->second.first);
            }
        }
    }
    return offsets;
}

} // namespace

RunPtr withClocksAligned(RunPtr run)
{
    if (!spansHosts(run->start))
        return run;
    std::map<std::string, DurationNs> byHost;
    std::set<std::uint32_t> alone;
    {
        const Ranks ranks = readRanks(*run);
        const std::vector<std::uint32_t> clocks = clocksOf(*run, ranks);
        const std::map<std::uint32_t, DurationNs> offsets = offsetsOf(differencesOf(*run, ranks, clocks));
        for (std::size_t i = 0; i < ranks.size(); ++i) {
            const auto offset = offsets.find(clocks[i]);
            if (offset == offsets.end() && std::ranges::any_of(ranks[i]->types, &ExchangeType::isMpi))
                alone.insert(clocks[i]);
            else if (const std::string host = hostOf(run->start, (*run)[ranks[i]->time.process]);
                     offset != offsets.end() && offset->second != 0 && !host.empty())
                byHost[host] = offset->second;
        }
    }
    if (byHost.empty() && alone.empty())
        return run;
    const std::shared_ptr<Run> aligned = withClocksShifted(*run, byHost);
    if (!byHost.empty()) {
        std::erase_if(aligned->notices,
                      [](const NoticeRecord& notice) { return notice.code == "files-apart"; }); // By the clocks.
        const auto& [host, offsetNs] =
            *std::ranges::max_element(byHost, {}, [](const auto& entry) { return std::abs(entry.second); });
        aligned->notices.push_back(
            {"clocks-aligned",
             fmt::format("The times of {} are shifted so that collectives end together. The clock that differs most is "
                         "that of {}, which is {} {}.",
                         formatCounted(byHost.size(), "host"), host,
                         formatDuration(static_cast<double>(std::abs(offsetNs))), offsetNs > 0 ? "ahead" : "behind"),
             Severity::Info});
    }
    if (!alone.empty())
        aligned->notices.push_back(
            {"clocks-not-aligned",
             fmt::format("The clocks of {} could not be checked, for lack of collectives such as MPI_Barrier. A wait "
                         "for a message between hosts is wrong by as much as their clocks differ.",
                         formatCounted(alone.size(), "host"))});
    return aligned;
}

} // namespace wg
