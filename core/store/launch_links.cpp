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

/// Every block of calls by its lowest correlation id, so that finding a call does not visit every thread.
struct CallBlocks {
    struct Entry {
        const Block* block;
        std::uint32_t highestSoFar; ///< In this block and those before it.
    };
    std::vector<std::vector<Entry>> byProcess;

    explicit CallBlocks(const Run& run) : byProcess(run.processes.size())
    {
        for (const Lane& lane : run.lanes) {
            for (const Row& row : lane.kind == LaneKind::Calls ? lane.rows : std::span<const Row>()) {
                for (const Row::Part& part : row.parts())
                    byProcess[lane.process.index()].push_back({part.block.get(), 0});
            }
        }
        for (std::vector<Entry>& entries : byProcess) {
            std::ranges::stable_sort(entries, {}, [](const Entry& entry) { return entry.block->minCorrelation(); });
            std::uint32_t highest = 0;
            for (Entry& entry : entries)
                entry.highestSoFar = highest = std::max(highest, entry.block->maxCorrelation());
        }
    }
};

struct ThreadLanes {
    std::map<std::tuple<ProcessId, std::uint32_t, LaneKind>, const Lane*> lanes;

    explicit ThreadLanes(const Run& run)
    {
        for (const Lane& lane : run.lanes)
            lanes.try_emplace({lane.process, lane.number, lane.kind}, &lane);
    }
};

} // namespace

std::optional<Event> findCall(const Run& run, ProcessId process, std::uint32_t correlation)
{
    if (correlation == 0)
        return std::nullopt;
    const auto& entries = run.derived.get<CallBlocks>([&] { return CallBlocks(run); }).byProcess[process.index()];
    auto at = std::ranges::upper_bound(entries, correlation, {},
                                       [](const CallBlocks::Entry& entry) { return entry.block->minCorrelation(); });
    std::vector<Event> calls;
    while (at != entries.begin() && (--at)->highestSoFar >= correlation && calls.empty()) {
        // A thread's ids rise with time, so a search nearly always finds it.
        const auto ids = at->block->correlations();
        const auto found = std::lower_bound(ids.begin(), ids.end(), correlation);
        if (found != ids.end() && *found == correlation)
            calls.push_back(at->block->event(static_cast<std::size_t>(found - ids.begin())));
        else
            findIn(*at->block, correlation, calls);
        std::erase_if(calls, [&](const Event& call) { return run[call.type].call == CallKind::HostFunction; });
    }
    return calls.empty() ? std::nullopt : std::optional(calls.front());
}

std::optional<Event> launchOf(const Run& run, const Event& work)
{
    return findCall(run, run[run[work.type].lane].process, work.correlation);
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
    const auto& lanes = run.derived.get<ThreadLanes>([&] { return ThreadLanes(run); }).lanes;
    const auto found = lanes.find({hostLane.process, hostLane.number, kind});
    return found != lanes.end() ? found->second : nullptr;
}

} // namespace wg
