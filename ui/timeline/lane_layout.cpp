#include "ui/timeline/lane_layout.h"

#include "core/analysis/screen/event_facts.h"
#include "core/analysis/time/cpu_threads.h"
#include "core/analysis/time/summary.h"
#include "core/format/names/track_names.h"

namespace wg::ui {
namespace {

constexpr int groupHeight = 26;
constexpr int rowHeight = 20;
constexpr int thinRowHeight = 8;
constexpr int trackHeight = 42;
constexpr std::size_t maxFullRows = 16;
constexpr std::size_t maxOpenProcesses = 4;

/// They seldom change, so they begin folded.
constexpr std::array quietTracks{
    track::temperature,     track::fan,        track::smClock,       track::memoryClock,
    track::throttleReasons, track::memoryUsed, track::processMemory, track::otherProcesses};

struct Group {
    LaneEntry heading;
    std::vector<LaneEntry> lanes;
};

/// A stable sort that works out each place once.
template <class Item>
void sortBy(std::vector<Item>& items, const auto& placeOf)
{
    std::multimap<decltype(placeOf(items.front())), Item> sorted;
    for (Item& item : items) {
        const auto place = placeOf(item);
        sorted.emplace(place, std::move(item));
    }
    items.clear();
    for (auto& entry : sorted)
        items.push_back(std::move(entry.second));
}

struct KindText {
    const char* title;
    const char* help;
    int order;
};

KindText textOf(LaneKind kind)
{
    constexpr auto texts = std::to_array<KindText>({
        {"Stream", "The kernels and transfers of one stream. Those that overlap are on separate rows.", 0},
        {"Graphs, other streams",
         "The streams that graphs create and those past the first few dozen, packed into rows.", 1},
        {"CUDA calls", "The thread's launch, copy, event, synchronisation and allocation calls.", 4},
        {"NVTX", "The thread's nested NVTX ranges and marks.", 1},
        {"NVTX spans", "The NVTX start/end ranges that the thread began.", 0},
        {"Operators", "The framework's operators and Python calls.", 3},
        {"Driver", "The driver loading or compiling code, or waiting for room in the GPU's queue.", 5},
        {"Host samples", "Where a timer found the thread. Grey is waiting.", 6},
        {"Page migrations", "Pages of managed memory that the driver moved between the host and the GPU.", 2},
        {"Modules", "PyTorch's modules, from the first of their operators that launched work to the last.", 2},
        {"MPI",
         "The thread's MPI calls. Arrows lead from a send to its receive, and from the last rank to arrive at a "
         "collective.",
         3},
        {"OpenMP", "The thread's parallel regions, and below them its waits at barriers.", 3},
    });
    return texts.at(static_cast<std::size_t>(kind));
}

bool isFramework(const Lane& lane)
{
    return lane.kind == LaneKind::Operators || lane.kind == LaneKind::Modules;
}

LaneEntry rowsEntry(LaneKey key, const Lane& lane, const std::vector<Row>& rows)
{
    LaneEntry entry{
        .key = key, .title = textOf(lane.kind).title, .help = textOf(lane.kind).help, .process = lane.process};
    for (const Row& row : rows) {
        if (!row.empty())
            entry.rows.push_back(&row);
    }
    entry.nested = lane.kind == LaneKind::Ranges || lane.kind == LaneKind::Mpi || lane.kind == LaneKind::OpenMp ||
                   isFramework(lane);
    entry.foldable = entry.rows.size() > 1;
    entry.rowHeight = lane.isGpu() && entry.rows.size() > maxFullRows ? thinRowHeight : rowHeight;
    return entry;
}

std::string shortProcessLabel(const Process& process)
{
    return process.rank >= 0 ? "rank " + std::to_string(process.rank) : "pid " + std::to_string(process.pid);
}

/// By process and thread with the main thread first, or by process and stream.
std::vector<std::uint32_t> lanesInOrder(const Run& run)
{
    std::vector<std::uint32_t> order(run.lanes.size());
    for (std::uint32_t i = 0; i < order.size(); ++i)
        order[i] = i;
    const auto place = [&](std::uint32_t index) {
        const Lane& lane = run.lanes[index];
        const bool late = lane.isGpu() ? lane.kind != LaneKind::Stream : lane.number != run[lane.process].pid;
        return std::tuple(run[lane.process].rank, lane.process, late, lane.number, textOf(lane.kind).order, index);
    };
    std::sort(order.begin(), order.end(), [&](std::uint32_t a, std::uint32_t b) { return place(a) < place(b); });
    return order;
}

/// As the other pages call it.
std::string gpuTitle(const Run& run, DeviceId device)
{
    const std::string label = deviceLabel(run, device);
    return label.substr(0, label.find(':'));
}

class Grouping {
public:
    explicit Grouping(const Run& run) : m_run(run) {}

    void add(const ProjectedLane& projected)
    {
        const Lane& source = m_run[projected.source];
        LaneEntry entry = rowsEntry({LaneRole::Projection, projected.source.index(), projected.device.index()}, source,
                                    projected.rows);
        entry.title += " on GPU";
        entry.detail =
            m_run.processes.size() > 1 ? shortProcessLabel(m_run[source.process]) : threadLabel(m_run, source);
        entry.help = "Each host range, from the start to the end of the GPU work that was launched inside it.";
        entry.device = projected.device;
        // One long kernel can make dozens of ranges overlap, which must not make the lane tall for the whole run.
        entry.lastRow = source.rows.size() + 1;
        entry.folded = source.kind == LaneKind::Operators;
        gpu(projected.device).lanes.push_back(std::move(entry));
    }

    void add(LaneId id)
    {
        const Lane& lane = m_run[id];
        LaneEntry entry = rowsEntry({LaneRole::Events, id.index()}, lane, lane.rows);
        if (lane.kind == LaneKind::Stream)
            entry.title += ' ' + std::to_string(lane.number);
        if (!lane.isGpu())
            entry.detail = threadLabel(m_run, lane);
        else if (m_run.processes.size() > 1)
            entry.detail = shortProcessLabel(m_run[lane.process]);
        if (isFramework(lane) && m_run.isPlanned("operators")) {
            entry.folded = true;
            entry.help += " Only the warm-up and the detailed steps have them on the host.";
        }
        entry.device = lane.device;
        Group& parent = lane.isGpu() ? gpu(lane.device) : process(lane.process);
        if (lane.isGpu())
            m_firstRanks.try_emplace(lane.device, m_run[lane.process].rank);
        if (lane.isGpu() || lane.kind == LaneKind::Calls || lane.kind == LaneKind::Mpi)
            parent.heading.rows.insert(parent.heading.rows.end(), entry.rows.begin(), entry.rows.end());
        parent.lanes.push_back(std::move(entry));
    }

    void addTracks()
    {
        const auto known = track::descriptions();
        std::multimap<std::ptrdiff_t, std::uint32_t> order;
        for (std::uint32_t i = 0; i < m_run.tracks.size(); ++i) {
            const auto same = [&](const track::Description& other) { return other.name == m_run.tracks[i].name; };
            if (!m_run.tracks[i].points.empty() && !m_run.tracks[i].thread)
                order.emplace(std::find_if(known.begin(), known.end(), same) - known.begin(), i);
        }
        for (const auto& [place, index] : order) {
            const Track& shown = m_run.tracks[index];
            const track::Description about = track::describe(shown.name);
            // Telemetry is one row until it is wanted. Tracks that the user asked for are open, on the GPUs in use.
            const bool unused =
                !m_groups.contains({LaneRole::GpuGroup, shown.device.index()}) && m_run.devices.size() > 1;
            Group& parent =
                group({LaneRole::MetricsGroup, shown.device.index()}, gpuTitle(m_run, shown.device) + " metrics");
            parent.heading.folded = unused || !m_run.asked("throughput");
            parent.heading.help = "Utilisation, memory, power and clocks. Click to show or hide them.";
            parent.lanes.push_back({.key = {LaneRole::Track, index},
                                    .title = std::string(about.title),
                                    .help = std::string(about.meaning),
                                    .foldable = true,
                                    .folded = std::ranges::count(quietTracks, shown.name) > 0});
        }
    }

    /// A process's threads, the busiest first. Those that hardly ran are only in the table.
    void addThreadTracks()
    {
        constexpr std::int64_t partsOfBusiest = 100;
        const std::vector<CpuThread>& threads = cpuThreads(m_run);
        std::map<std::pair<std::uint32_t, std::string>, std::uint32_t> firstTracks;
        for (const CpuThread& thread : threads) {
            std::uint32_t& first = firstTracks.try_emplace({thread.pid, thread.processName}, UINT32_MAX).first->second;
            first = std::min(first, thread.tracks.front());
        }
        std::size_t groups = 0;
        for (const CpuThread& thread : threads) {
            if (thread.totals[0] < threads.front().totals[0].value_or(0) / partsOfBusiest)
                break;
            Group& parent = group({LaneRole::CpuGroup, firstTracks[{thread.pid, thread.processName}]},
                                  "CPU · " + thread.processName + " (pid " + std::to_string(thread.pid) + ')');
            if (parent.lanes.empty())
                parent.heading.folded = ++groups > maxOpenProcesses;
            for (const std::uint32_t index : thread.tracks) {
                const track::Description about = track::describe(m_run.tracks[index].name);
                parent.lanes.push_back({.key = {LaneRole::Track, index},
                                        .title = std::string(about.title),
                                        .detail = thread.thread == thread.pid
                                                      ? "main"
                                                      : thread.threadName + ' ' + std::to_string(thread.thread),
                                        .help = std::string(about.meaning),
                                        .foldable = true,
                                        .folded = about.name != track::cpuTime});
            }
        }
    }

    /// GPUs and then processes by rank, then the CPU's and the GPUs' metrics.
    std::vector<Group> take()
    {
        std::vector<Group> groups;
        for (auto& entry : m_groups)
            groups.push_back(std::move(entry.second));
        const auto place = [&](const Group& of) {
            return std::pair(of.heading.key.role, of.heading.process.valid()  ? m_run[of.heading.process].rank
                                                  : of.heading.device.valid() ? m_firstRanks[of.heading.device]
                                                                              : 0);
        };
        sortBy(groups, place);
        return groups;
    }

private:
    Group& group(LaneKey key, std::string title)
    {
        return m_groups
            .try_emplace(key, Group{{.key = key,
                                     .title = std::move(title),
                                     .foldable = true,
                                     .rowHeight = groupHeight - 2 * LaneEntry::padding}})
            .first->second;
    }

    Group& gpu(DeviceId device)
    {
        Group& found = group({LaneRole::GpuGroup, device.index()}, gpuTitle(m_run, device));
        const std::string& name = m_run[device].name;
        constexpr std::string_view maker = "NVIDIA ";
        found.heading.detail = name.starts_with(maker) ? name.substr(maker.size()) : name;
        found.heading.device = device;
        found.heading.help = "This row marks the gaps in which no stream had work. Click one to see what the host did.";
        return found;
    }

    Group& process(ProcessId id)
    {
        Group& found = group({LaneRole::ProcessGroup, id.index()}, processLabel(m_run, id));
        found.heading.process = id;
        found.heading.folded = m_run.processes.size() > maxOpenProcesses;
        return found;
    }

    const Run& m_run;
    std::map<LaneKey, Group> m_groups;
    std::map<DeviceId, std::int32_t> m_firstRanks;
};

int heightOf(const LaneEntry& entry)
{
    if (entry.key.role == LaneRole::Track)
        return entry.folded ? rowHeight + 2 * LaneEntry::padding : trackHeight;
    return entry.rowTop(std::max<std::size_t>(entry.rows.size(), 1) - 1) + entry.rowHeight + LaneEntry::padding;
}

} // namespace

LaneLayout LaneLayout::of(const Run& run, std::span<const ProjectedLane> projections,
                          const LaneArrangement& arrangement)
{
    Grouping grouping(run);
    // Operators nest deeply, and would push the streams off the screen.
    const auto addProjections = [&](bool operators) {
        for (const ProjectedLane& projected : projections) {
            if (isFramework(run[projected.source]) == operators)
                grouping.add(projected);
        }
    };
    addProjections(false);
    for (const std::uint32_t index : lanesInOrder(run))
        grouping.add(LaneId(index));
    addProjections(true);
    grouping.addTracks();
    grouping.addThreadTracks();
    std::vector<Group> groups = grouping.take();
    sortBy(groups, [&](const Group& group) { return arrangement.rank({}, group.heading.key); });

    LaneLayout layout;
    const auto append = [&](LaneEntry entry, LaneKey parent) {
        entry.parent = parent;
        entry.folded = entry.foldable && arrangement.isFolded(entry.key, entry.folded);
        if (entry.folded)
            entry.rowHeight = std::max(entry.rowHeight, rowHeight);
        entry.top = layout.height;
        entry.height = entry.key.isGroup() ? groupHeight : heightOf(entry);
        layout.height += entry.height;
        layout.entryOf.try_emplace(entry.key, layout.entries.size());
        layout.entries.push_back(std::move(entry));
    };
    const auto appendAll = [&](std::vector<LaneEntry>& lanes, LaneKey parent) {
        sortBy(lanes, [&](const LaneEntry& lane) { return arrangement.rank(parent, lane.key); });
        for (LaneEntry& lane : lanes)
            append(std::move(lane), parent);
    };

    std::vector<LaneEntry> pinned;
    for (Group& group : groups) {
        const auto isPinned = [&](const LaneEntry& lane) { return arrangement.isPinned(lane.key); };
        std::copy_if(group.lanes.begin(), group.lanes.end(), std::back_inserter(pinned), isPinned);
        std::erase_if(group.lanes, isPinned);
    }
    appendAll(pinned, {LaneRole::Pinned});
    layout.pinnedHeight = layout.height;
    for (Group& group : groups) {
        const LaneKey key = group.heading.key;
        append(std::move(group.heading), {});
        if (!layout.entries.back().folded) {
            appendAll(group.lanes, key);
            continue;
        }
        for (const LaneEntry& lane : group.lanes)
            layout.entryOf[lane.key] = layout.entries.size() - 1;
    }
    return layout;
}

const LaneEntry* LaneLayout::at(int y) const
{
    const auto found = std::partition_point(entries.begin(), entries.end(),
                                            [&](const LaneEntry& entry) { return entry.top + entry.height <= y; });
    return y >= 0 && found != entries.end() ? &*found : nullptr;
}

const LaneEntry* LaneLayout::find(LaneKey key) const
{
    const auto found = entryOf.find(key);
    return found != entryOf.end() ? &entries[found->second] : nullptr;
}

std::vector<LaneKey> LaneLayout::childrenOf(LaneKey parent) const
{
    std::vector<LaneKey> children;
    for (const LaneEntry& entry : entries) {
        if (entry.parent == parent)
            children.push_back(entry.key);
    }
    return children;
}

} // namespace wg::ui
