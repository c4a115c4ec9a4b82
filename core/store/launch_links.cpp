#include "core/store/launch_links.h"

namespace wg {
namespace {

/// The GPU's clock is mapped onto the host's, so work can seem to start a little before its launch.
constexpr DurationNs clockSlackNs = 10 * millisecond;

void findIn(const Block& block, std::uint32_t correlation, std::vector<Event>& found)
{
    if (!block.mayHoldCorrelations(correlation, correlation))
        return;
    const auto ids = block.correlations();
    for (auto at = std::find(ids.begin(), ids.end(), correlation); at != ids.end();
         at = std::find(at + 1, ids.end(), correlation))
        found.push_back(block.event(static_cast<std::size_t>(at - ids.begin())));
}

} // namespace

std::optional<Event> launchOf(const Run& run, const Event& work)
{
    const ProcessId process = run[run[work.type].lane].process;
    std::vector<Event> calls;
    for (const Lane& lane : run.lanes) {
        if (lane.kind != LaneKind::Calls || lane.process != process || work.correlation == 0)
            continue;
        for (const Row& row : lane.rows) {
            // A thread's ids rise with time, so the search ends at the first block that has only earlier ones.
            const auto parts = row.partsNear({TimeRange::all().begin, work.startNs + clockSlackNs});
            for (auto part = parts.rbegin(); part != parts.rend() && calls.empty(); ++part) {
                if (!part->block->mayHoldCorrelations(work.correlation, UINT32_MAX))
                    break;
                findIn(*part->block, work.correlation, calls);
            }
            if (!calls.empty())
                return calls.front();
        }
    }
    return std::nullopt;
}

std::vector<Event> workOf(const Run& run, const Event& call)
{
    const ProcessId process = run[run[call.type].lane].process;
    std::vector<Event> work;
    for (const Lane& lane : run.lanes) {
        if (!lane.isGpu() || lane.process != process || call.correlation == 0)
            continue;
        for (const Row& row : lane.rows) {
            for (const Row::Part& part : row.partsNear({call.startNs - clockSlackNs, TimeRange::all().end}))
                findIn(*part.block, call.correlation, work);
        }
    }
    std::sort(work.begin(), work.end(), [](const Event& a, const Event& b) { return a.startNs < b.startNs; });
    return work;
}

const Lane* laneOfThread(const Run& run, const Lane& hostLane, LaneKind kind)
{
    for (const Lane& lane : run.lanes) {
        if (lane.kind == kind && lane.process == hostLane.process && lane.number == hostLane.number)
            return &lane;
    }
    return nullptr;
}

} // namespace wg
