#include "core/load/trace/trace.h"

#include "core/base/text.h"
#include "core/base/units.h"
#include "core/format/call_kinds.h"
#include "core/load/trace/call_stacks.h"

#include <algorithm>
#include <unordered_set>

namespace wg {
namespace {

constexpr std::size_t maxProcesses = 4096;
constexpr DurationNs day = 86'400 * second;
constexpr DurationNs maxReachNs = 30 * day;

DurationNs durationOf(const auto& record)
{
    if constexpr (requires { record.durationNs; })
        return record.durationNs;
    else
        return 0;
}

template <class Record>
bool comesBefore(const Record& a, const Record& b)
{
    if (a.startNs != b.startNs)
        return a.startNs < b.startNs;
    if (durationOf(a) != durationOf(b))
        return durationOf(a) > durationOf(b);
    if constexpr (std::is_same_v<Record, RangeRecord>) {
        // A Python call encloses the operator that it runs.
        return std::pair(a.kind != RangeKind::Python, a.depth) < std::pair(b.kind != RangeKind::Python, b.depth);
    } else if constexpr (requires { a.durationNs; }) {
        return a.correlation < b.correlation;
    } else {
        return false;
    }
}

/// Returns the median time of the longest list, which no stray event can move.
TimeNs sortEvents(Trace& trace, const ImportProgress& progress)
{
    std::size_t longest = 0;
    TimeNs middleNs = trace.span ? trace.span->begin : 0;
    const auto before = [&](const auto& a, const auto& b) {
        progress.throwIfCancelled();
        return comesBefore(a, b);
    };
    for (auto& [key, process] : trace.processes) {
        process.forEachList([&](auto& records) {
            // Allocations of the same microsecond keep the order of the file.
            if constexpr (!requires { records.front().durationNs; })
                std::stable_sort(records.begin(), records.end(), before);
            else if (!std::is_sorted(records.begin(), records.end(), before))
                std::sort(records.begin(), records.end(), before);
            if (records.size() > longest) {
                longest = records.size();
                middleNs = records[longest / 2].startNs;
            }
        });
    }
    return middleNs;
}

void keepTimedEvents(Trace& trace, TimeNs middleNs)
{
    // CUPTI gives the time 0 to work that it could not time.
    const TimeRange possible{middleNs > day ? std::max<TimeNs>(middleNs - maxReachNs, 1) : middleNs - maxReachNs,
                             middleNs + maxReachNs};
    if (trace.span && !possible.contains(*trace.span))
        trace.span.reset();
    for (auto& [key, process] : trace.processes) {
        process.forEachList([&](auto& records) {
            trace.untimedEvents += std::erase_if(records, [&](const auto& record) {
                const TimeRange range{record.startNs, record.startNs + durationOf(record)};
                if (range.end < range.begin || !possible.contains(range))
                    return true;
                trace.span = trace.span.value_or(range).united(range);
                return false;
            });
        });
    }
    if (trace.untimedEvents > 0)
        trace.notices.push_back({"events-untimed", "The trace has " + formatCounted(trace.untimedEvents, "event") +
                                                       " whose time is missing or impossible. Those are left out."});
}

void assignDepths(std::deque<RangeRecord>& ranges)
{
    std::map<std::tuple<std::uint32_t, bool, bool>, std::vector<TimeNs>> openEnds;
    for (RangeRecord& range : ranges) {
        range.depth = 0;
        const bool framework = range.kind == RangeKind::Operator || range.kind == RangeKind::Python;
        if (!framework && range.kind != RangeKind::Nested && range.kind != RangeKind::Mark &&
            range.kind != RangeKind::Module)
            continue;
        std::vector<TimeNs>& ends = openEnds[{range.thread, framework, range.kind == RangeKind::Module}];
        while (!ends.empty() && ends.back() <= range.startNs)
            ends.pop_back();
        range.depth = static_cast<std::uint32_t>(ends.size());
        ends.push_back(range.startNs + range.durationNs);
    }
}

void markGraphWork(TraceProcess& process, const std::vector<bool>& launchesGraph)
{
    std::unordered_set<std::uint32_t> launches;
    for (const CallRecord& call : process.calls) {
        if (launchesGraph[call.name - 1] && call.correlation != 0)
            launches.insert(call.correlation);
    }
    const auto mark = [&](auto& records) {
        for (auto& record : records)
            record.inGraph = record.inGraph || launches.contains(record.correlation);
    };
    mark(process.kernels);
    mark(process.transfers);
}

/// PyTorch before 1.10 gives no totals. What was allocated before the trace began is then missing from them.
void sumTensors(TraceProcess& process)
{
    if (!process.tensorTotals.empty())
        return;
    std::map<std::uint32_t, double> sums;
    for (const AllocationRecord& record : process.allocations) {
        if (record.allocator != Allocator::Tensor)
            continue;
        double& sum = sums[record.device];
        sum = std::clamp(sum + static_cast<double>(record.bytes), 0.0, 0x1p62);
        process.tensorTotals.push_back({record.startNs, record.device, static_cast<std::int64_t>(sum)});
    }
}

bool isFromPyTorch(const std::string& name)
{
    return name.starts_with("aten::") || name.starts_with("_ZN2at6native") || contains(name, "at::native::");
}

} // namespace

std::uint32_t NameTable::id(std::string_view text)
{
    if (const auto found = m_ids.find(text); found != m_ids.end())
        return found->second;
    m_memoryBytes += text.size() + 96;
    const std::string& kept = m_texts.emplace_back(text);
    return m_ids[kept] = static_cast<std::uint32_t>(m_texts.size());
}

TraceProcess& Trace::process(std::int64_t key)
{
    TraceProcess& found = processes[key];
    if (processes.size() > maxProcesses)
        throw TraceRefusal{"has more than " + formatCount(maxProcesses) + " processes, which is the limit"};
    return found;
}

std::uint32_t Trace::shapeId(const ShapeRecord& shape)
{
    const auto [entry, isNew] = m_shapeIds.try_emplace(shape, static_cast<std::uint32_t>(shapes.size() + 1));
    if (isNew)
        shapes.push_back(shape);
    return entry->second;
}

std::uint32_t Trace::argumentsId(const ArgumentsRecord& record)
{
    const auto [entry, isNew] = m_argumentsIds.try_emplace(record, static_cast<std::uint32_t>(arguments.size() + 1));
    if (isNew)
        arguments.push_back(record);
    return entry->second;
}

std::uint64_t Trace::eventCount()
{
    std::uint64_t count = 0;
    for (auto& [key, each] : processes)
        each.forEachList([&](const auto& records) { count += records.size(); });
    return count;
}

std::uint64_t Trace::memoryBytes()
{
    std::uint64_t bytes = names.memoryBytes() + shapes.size() * 3 * sizeof(ShapeRecord);
    const auto count = [&](const auto& records) { bytes += records.size() * sizeof(records.front()); };
    for (auto& [key, each] : processes) {
        each.forEachList(count);
        count(each.callStacks);
        count(each.autogradNodes);
    }
    return bytes;
}

void settle(Trace& trace, const ImportProgress& progress)
{
    keepTimedEvents(trace, sortEvents(trace, progress));
    attachCallStacks(trace);
    std::vector<bool> launchesGraph;
    for (const std::string& name : trace.names.texts())
        launchesGraph.push_back(callKind(name) == CallKind::GraphLaunch);
    const bool pytorch = std::ranges::any_of(trace.names.texts(), isFromPyTorch);
    for (auto& [key, process] : trace.processes) {
        progress.throwIfCancelled();
        assignDepths(process.ranges);
        sumTensors(process);
        markGraphWork(process, launchesGraph);
        if (pytorch)
            process.record.framework = "pytorch";
    }
}

} // namespace wg
