#include "core/model/critical_path.h"

#include "core/base/name_pattern.h"
#include "core/base/text.h"
#include "core/model/graph/replay.h"
#include "core/model/job/job_model.h"
#include "core/store/launch_links.h"

#include <cmath>
#include <set>

namespace wg {
namespace {

using Link = Replay::Link;

/// The innermost range or operator around the middle of the host code before a call.
StringId rangeBefore(const Run& run, const Graph::Call& call)
{
    const TimeNs middleNs = call.recorded.begin - std::llround(call.beforeNs / 2);
    for (const LaneKind kind : {LaneKind::Operators, LaneKind::Ranges}) {
        const Lane* lane = laneOfThread(run, run[run[call.type].lane], kind);
        StringId innermost;
        for (const Row& row : lane ? lane->rows : std::span<const Row>()) {
            const std::optional<Event> range = row.lastBefore(middleNs + 1);
            if (!range || range->endNs() <= middleNs)
                break;
            innermost = run[range->type].name;
        }
        if (innermost.valid())
            return innermost;
    }
    return {};
}

/// A numbered series of ranges, such as "step 12", is one place in the code.
std::string hostCodeName(const Run& run, StringId range, bool isBackward)
{
    if (range.valid())
        return "Host code in " + withoutNumbers(run[range]);
    return isBackward ? "Host code in backward" : "Host code";
}

std::string ofProcess(const Run& run, ProcessId id)
{
    if (!id.valid())
        return {};
    return run[id].rank >= 0 ? ", on rank " + std::to_string(run[id].rank) : ", in pid " + std::to_string(run[id].pid);
}

struct Key {
    Link::Kind kind{};
    TypeId type;
    StringId range;
    bool isBackward = false; ///< Host code on autograd's thread.
    ProcessId otherProcess;  ///< Host code of another rank than the measured one.

    auto operator<=>(const Key&) const = default;
};

Key keyOf(const Run& run, const Graph& graph, const Link& link)
{
    if (link.kind == Link::Kind::Work)
        return {link.kind, graph.workAt(link.index).type};
    if (link.kind == Link::Kind::Call)
        return {link.kind, graph.callAt(link.index).type};
    if (link.kind != Link::Kind::HostCode || link.index == Graph::none)
        return {link.kind};
    const Graph::Call& call = graph.callAt(link.index);
    const Lane& lane = run[run[call.type].lane];
    return {link.kind,
            {},
            rangeBefore(run, call),
            run[lane.process].runsAutograd(lane.number),
            lane.process != Coverage::of(run).busiest()->process ? lane.process : ProcessId()};
}

PathItem describe(const Run& run, const Key& key)
{
    const auto named = [](PathKind kind, const std::string& name, std::string pattern = {}) {
        return PathItem{kind, name, name, {}, std::move(pattern)};
    };
    if (key.kind == Link::Kind::HostCode) {
        const std::string range = key.range.valid() ? run[key.range] : "";
        return named(PathKind::HostCode,
                     hostCodeName(run, key.range, key.isBackward) + ofProcess(run, key.otherProcess),
                     range.substr(0, range.find_first_of("0123456789")));
    }
    if (key.kind == Link::Kind::Latency)
        return named(PathKind::Latency, "Launch latency and gaps between kernels");
    if (key.kind == Link::Kind::Unexplained)
        return named(PathKind::Unexplained, "Waits of which the trace does not show the cause");
    const EventType& type = run[key.type];
    if (type.kind == EventKind::Kernel) {
        const std::string& name = run[run[type.kernel].name];
        return {isCommunicationKernel(name) ? PathKind::Collective : PathKind::Kernel, name, run[type.name],
                type.kernel, run[type.name]};
    }
    if (type.kind == EventKind::Transfer)
        return named(PathKind::Copy, run[type.name], run[type.name]);
    if (type.kind == EventKind::Range)
        return named(PathKind::Collective, run[type.name]);
    return named(key.kind == Link::Kind::Call ? PathKind::Call : PathKind::HostFunction, run[type.name]);
}

Event eventOf(const auto& item)
{
    return {item.recorded.begin, item.recorded.length(), item.type};
}

/// Through joins, the work that an edge really waits for.
void addSources(const Graph& graph, std::int32_t from, std::vector<std::int32_t>& sources)
{
    constexpr std::size_t mostSources = 8;
    for (std::vector<std::int32_t> left{from}; !left.empty() && sources.size() < mostSources;) {
        const Graph::Work& work = graph.workAt(left.back());
        if (work.type.valid())
            sources.push_back(left.back());
        left.pop_back();
        for (const Graph::Edge& edge : work.type.valid() ? std::span<const Graph::Edge>() : graph.edgesOf(work)) {
            if (edge.kind != Graph::EdgeKind::Observed)
                left.push_back(edge.from);
        }
    }
}

/// While a rank waits for another to arrive, the path runs through that other rank.
void removeWaitsForRanks(const Run& run, TimeRange range, std::vector<Event>& marks)
{
    const JobModel& job = JobModel::of(run);
    std::map<std::pair<ProcessId, TimeNs>, Event*> byStart;
    for (Event& mark : marks)
        byStart[{run[run[mark.type].lane].process, mark.startNs}] = &mark;
    for (const Meeting& meeting : job.meetingsEndingIn({range.begin, range.end + range.length()})) {
        for (const Participant& each : job.meetings.of(meeting)) {
            const TimeRange time = job.exchangeOf(each).range;
            const auto found = byStart.find({job.ranks[each.rank]->time.process, time.begin});
            if (found == byStart.end() || found->second->range().end != time.end)
                continue;
            Event& mark = *found->second;
            mark.startNs = std::clamp(time.begin + job.waitsNs[each.rank][each.exchange], mark.startNs, time.end);
            mark.durationNs = time.end - mark.startNs;
        }
    }
}

} // namespace

const char* pathKindName(PathKind kind)
{
    constexpr std::array names{"kernel",    "copy", "collective", "host function",
                               "host code", "call", "latency",    "unexplained"};
    return names.at(static_cast<std::size_t>(kind));
}

std::vector<PathItem> criticalPath(const Model& model, const Edit& edit)
{
    const Run& run = model.run();
    std::map<Key, double> timesNs;
    double totalNs = 0;
    Graph changed;
    for (const Graph& recorded : model.graph().windows) {
        if (edit)
            edit(changed = recorded);
        const Graph& graph = edit ? changed : recorded;
        for (const Link& link : Replay(graph).criticalPath()) {
            timesNs[keyOf(run, graph, link)] += graph.weight * link.timeNs;
            totalNs += graph.weight * link.timeNs;
        }
    }
    std::vector<PathItem> items;
    std::map<std::pair<PathKind, std::string>, std::size_t> places;
    for (const auto& [key, timeNs] : timesNs) {
        PathItem item = describe(run, key);
        const std::size_t at = places.try_emplace({item.kind, item.name}, items.size()).first->second;
        if (at == items.size())
            items.push_back(std::move(item));
        items[at].timeNs += model.perStep(timeNs);
        items[at].share += timeNs / totalNs;
    }
    std::ranges::stable_sort(items, std::greater(), &PathItem::timeNs);
    return items;
}

PathMarks pathMarks(const Model& model, TimeRange range)
{
    const Run& run = model.run();
    if (!model.coverage().busiest())
        return {};
    const Graph graph = model.graphOf(range);
    PathMarks marks;
    std::set<std::int32_t> criticalWork;
    for (const Link& link : Replay(graph).criticalPath()) {
        if (link.kind == Link::Kind::Work) {
            criticalWork.insert(link.index);
            marks.critical.push_back(eventOf(graph.workAt(link.index)));
        } else if (link.kind == Link::Kind::Call) {
            marks.critical.push_back(eventOf(graph.callAt(link.index)));
        } else if (link.kind == Link::Kind::HostCode && link.index != Graph::none) {
            const Graph::Call& call = graph.callAt(link.index);
            const DurationNs timeNs = std::llround(link.timeNs);
            marks.critical.push_back({call.recorded.begin - timeNs, timeNs, call.type});
        }
    }
    removeWaitsForRanks(run, range, marks.critical);
    std::ranges::sort(marks.critical, {}, &Event::startNs);

    for (std::int32_t index = 0; index < std::ssize(graph.work); ++index) {
        const Graph::Work& work = graph.workAt(index);
        if (!work.type.valid() || work.recorded.begin < range.begin)
            continue;
        std::vector<std::int32_t> sources;
        for (const Graph::Edge& edge : graph.edgesOf(work)) {
            if (edge.kind <= Graph::EdgeKind::GraphNode)
                addSources(graph, edge.from, sources);
        }
        for (const std::int32_t source : sources) {
            const EventType& from = run[graph.workAt(source).type];
            if (from.stream != run[work.type].stream || from.device != run[work.type].device)
                marks.waits.push_back({eventOf(graph.workAt(source)), eventOf(work),
                                       criticalWork.contains(source) && criticalWork.contains(index)});
        }
    }
    return marks;
}

} // namespace wg
