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

/// A process's calls by correlation id, so that finding one does not visit every thread.
struct CallIndex {
    /// Thread ids are reused, so the few calls of short-lived threads can span the whole run. They are listed singly.
    static constexpr std::size_t largestListedBlock = 64;

    struct Entry {
        const Block* block;
        std::uint32_t highestSoFar; ///< In this block and those before it.
    };
    std::vector<Entry> blocks; ///< By their lowest id.
    std::vector<Event> listed;

    void add(const Run& run, const Block& block)
    {
        if (block.size() > largestListedBlock)
            return blocks.push_back({&block, 0});
        for (std::size_t i = 0; i < block.size(); ++i) {
            if (run[block.type(i)].call != CallKind::HostFunction)
                listed.push_back(block.event(i));
        }
    }

    void sort()
    {
        std::ranges::stable_sort(listed, {}, &Event::correlation);
        std::ranges::stable_sort(blocks, {}, [](const Entry& entry) { return entry.block->minCorrelation(); });
        std::uint32_t highest = 0;
        for (Entry& entry : blocks)
            entry.highestSoFar = highest = std::max(highest, entry.block->maxCorrelation());
    }
};

/// By process.
std::vector<CallIndex> indexCalls(const Run& run)
{
    std::vector<CallIndex> indexes(run.processes.size());
    for (const Lane& lane : run.lanes) {
        for (const Row& row : lane.kind == LaneKind::Calls ? lane.rows : std::span<const Row>()) {
            for (const Row::Part& part : row.parts())
                indexes[lane.process.index()].add(run, *part.block);
        }
    }
    std::ranges::for_each(indexes, &CallIndex::sort);
    return indexes;
}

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
    const CallIndex& index = run.derived.get<std::vector<CallIndex>>([&] { return indexCalls(run); })[process.index()];
    const auto listed = std::ranges::lower_bound(index.listed, correlation, {}, &Event::correlation);
    if (listed != index.listed.end() && listed->correlation == correlation)
        return *listed;
    auto at = std::ranges::upper_bound(index.blocks, correlation, {},
                                       [](const CallIndex::Entry& entry) { return entry.block->minCorrelation(); });
    std::vector<Event> calls;
    while (at != index.blocks.begin() && std::prev(at)->highestSoFar >= correlation && calls.empty()) {
        --at;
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
