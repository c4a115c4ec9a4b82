#include "core/analysis/stacks/flame.h"

#include "core/analysis/stacks/carried_stacks.h"
#include "core/analysis/stacks/host_time.h"
#include "core/analysis/stacks/range_paths.h"
#include "core/base/text.h"
#include "core/format/names/operator_names.h"
#include "core/store/type_sums.h"

#include <cctype>
#include <unordered_map>

namespace wg {
namespace {

/// Past this, the time of a new path stays with the last of its frames that is in the graph.
constexpr std::size_t mostNodes = 1 << 20;

void sortLargestFirst(std::vector<std::uint32_t>& nodes, const Flame& flame)
{
    std::ranges::sort(nodes, {}, [&](std::uint32_t node) { return std::pair(-flame.nodes[node].totalNs, node); });
}

/// "h.#.attn (Attention)": the numbered layers of a model are one.
std::string labelOfLayers(const FrameRecord& module)
{
    return moduleLabel(withoutLayerNumbers(module.module), module.function, module.root);
}

class FlameBuilder {
public:
    FlameBuilder(const Run& run, const FlameOptions& options)
        : m_run(run), m_options(options), m_frameItems(run.frames.size())
    {}

    void addStack(const StackedWork& work);
    void addRanges(const RangeShare& share, const std::map<StringId, std::string>& series);
    void addHostTime(const std::vector<TypeSum>& sums);
    void addBytes(const StackedBytes& held);
    Flame finish(bool estimated);

private:
    using Path = std::vector<std::uint32_t>;

    std::uint32_t item(FlameItem item, const std::string& file = {});
    std::uint32_t frameItem(FrameId frame);
    bool addsNothing(std::uint32_t caller, std::uint32_t callee) const;
    Path pathOfStack(const EventType& type, StackId stack);
    void add(Path path, DurationNs totalNs, std::uint64_t count, const FlameExample& example);

    const Run& m_run;
    const FlameOptions& m_options;
    Flame m_flame;
    std::map<std::tuple<FlameKind, std::string, std::string>, std::uint32_t> m_items;
    std::vector<std::uint32_t> m_frameItems;
    std::unordered_map<std::uint64_t, std::uint32_t> m_children; ///< By parent and item.
};

std::uint32_t FlameBuilder::item(FlameItem item, const std::string& file)
{
    const auto [entry, isNew] = m_items.try_emplace({item.kind, item.label, file}, m_flame.items.size());
    if (isNew)
        m_flame.items.push_back(std::move(item));
    return entry->second;
}

std::uint32_t FlameBuilder::frameItem(FrameId frame)
{
    std::uint32_t& known = m_frameItems[frame.index()];
    if (known == 0) {
        const FrameView view = viewOf(m_run[frame]);
        const bool merges = view.role == FrameRole::Module && m_options.detail != FlameDetail::Everything;
        known = item({FlameKind::Frame, merges ? labelOfLayers(m_run[frame]) : view.label(), frame, view.role},
                     m_run[frame].file);
    }
    return known;
}

bool FlameBuilder::addsNothing(std::uint32_t caller, std::uint32_t callee) const
{
    const FlameItem& inner = m_flame.items[callee];
    if (caller == callee && m_run[inner.frame].function.empty())
        return true;
    if (m_options.detail == FlameDetail::Everything)
        return false;
    // The dispatcher enters an operator more than once, and the inside of cuBLAS is not the user's to change.
    const auto isVendors = [&](const FlameItem& item) {
        return item.role == FrameRole::Library && m_run[item.frame].kind == FrameKind::Native &&
               !item.label.starts_with("aten::");
    };
    return (caller == callee && inner.role != FrameRole::Own) || (isVendors(m_flame.items[caller]) && isVendors(inner));
}

FlameBuilder::Path FlameBuilder::pathOfStack(const EventType& type, StackId stack)
{
    const bool everything = m_options.detail == FlameDetail::Everything;
    Path path;
    std::uint32_t lastPlumbing = 0;
    for (const FrameId frame : framesOf(m_run, stack)) {
        const std::uint32_t next = frameItem(frame);
        const FrameRole role = m_flame.items[next].role;
        const std::string& function = m_run[frame].function;
        const bool isLaunchStub = type.kernel.valid() && m_run[frame].kind == FrameKind::Native &&
                                  !m_run[frame].module.empty() && function == m_run[m_run[type.kernel].name];
        if (!everything && role == FrameRole::Cuda && type.kind == EventKind::HostSample)
            path.push_back(next);
        if (!everything && (role == FrameRole::Cuda || isLaunchStub))
            break;
        // The dispatcher's native function for an operator has the name of the overload, as in aten::to_dtype.
        if (!everything && m_run[frame].kind == FrameKind::Operator && !path.empty() &&
            m_flame.items[path.back()].label.starts_with(function + '_') &&
            m_run[m_flame.items[path.back()].frame].kind == FrameKind::Native)
            path.pop_back();
        if (!everything && role == FrameRole::Plumbing)
            lastPlumbing = next;
        else if (path.empty() || !addsNothing(path.back(), next))
            path.push_back(next);
    }
    if (path.empty() && lastPlumbing != 0) // The caller was inlined into it.
        path.push_back(lastPlumbing);
    const auto isLibrary = [&](std::uint32_t index) { return m_flame.items[index].role == FrameRole::Library; };
    if (m_options.detail == FlameDetail::OwnCode && !std::ranges::all_of(path, isLibrary))
        std::erase_if(path, isLibrary);
    return path;
}

void FlameBuilder::addStack(const StackedWork& work)
{
    const DurationNs totalNs = work.sum.totalNs;
    if (!work.stack.valid())
        return add({item({FlameKind::Unknown, "(no stack)"})}, totalNs, work.sum.count, {work.type, totalNs});
    accumulate(m_flame.attributedNs, totalNs);
    accumulate(m_flame.carriedNs, work.isCarried ? totalNs : 0);
    // A launch that has the stack itself is a better example, so a carried one has no weight.
    add(pathOfStack(m_run[work.type], work.stack), totalNs, work.sum.count, {work.type, work.isCarried ? 0 : totalNs});
}

void FlameBuilder::addRanges(const RangeShare& share, const std::map<StringId, std::string>& series)
{
    Path path;
    for (const StringId name : share.ranges)
        path.push_back(item({FlameKind::Range, series.contains(name) ? series.at(name) : m_run[name]}));
    accumulate(m_flame.attributedNs, path.empty() ? 0 : share.totalNs);
    if (path.empty())
        path.push_back(item({FlameKind::Unknown, "(outside any range)"}));
    add(std::move(path), share.totalNs, share.count, {share.type, share.totalNs, share.longestStartNs});
}

void FlameBuilder::addHostTime(const std::vector<TypeSum>& sums)
{
    m_flame.items.front().label =
        m_options.time == FlameTime::Host ? "All sampled host time" : "Host time while the GPU was idle";
    m_flame.isOfHost = true;
    for (std::size_t i = 0; i < sums.size(); ++i) {
        const EventType& type = m_run.types[i];
        if (sums[i].totalNs <= 0)
            continue;
        Path path = pathOfStack(type, type.stack);
        accumulate(m_flame.attributedNs, path.empty() ? 0 : sums[i].totalNs);
        if (path.empty())
            path.push_back(item({FlameKind::Unknown, "(no stack)"}));
        if (type.waiting)
            path.push_back(item({FlameKind::Waiting, "(waiting)"}));
        if (const Lane& lane = m_run[type.lane]; m_run[lane.process].runsAutograd(lane.number))
            path.insert(path.begin(), item({FlameKind::Range, "(backward thread)"}));
        add(std::move(path), sums[i].totalNs, sums[i].count, {TypeId(i), sums[i].totalNs});
    }
}

void FlameBuilder::addBytes(const StackedBytes& held)
{
    m_flame.items.front().label = "All allocated memory";
    m_flame.isOfBytes = true;
    Path path = pathOfStack({.kind = EventKind::Call}, held.stack);
    accumulate(m_flame.attributedNs, path.empty() ? 0 : held.bytes);
    path.insert(path.begin(), item({path.empty() ? FlameKind::Unknown : FlameKind::Range, std::string(held.group)}));
    add(std::move(path), held.bytes, held.count, {});
}

void FlameBuilder::add(Path path, DurationNs totalNs, std::uint64_t count, const FlameExample& example)
{
    if (const EventType* type = example.type.valid() ? &m_run[example.type] : nullptr;
        type && type->kind != EventKind::HostSample)
        path.push_back(
            item({type->kind == EventKind::Kernel ? FlameKind::Kernel : FlameKind::Transfer, m_run[type->name]}));
    if (m_options.bottomUp)
        std::ranges::reverse(path);

    std::vector<FlameNode>& nodes = m_flame.nodes;
    const auto credit = [&](FlameNode& node) {
        accumulate(node.totalNs, totalNs);
        node.count += count;
        if (!node.example.type.valid() || example.weightNs > node.example.weightNs)
            node.example = example;
    };
    std::uint32_t at = 0;
    credit(nodes[at]);
    for (const std::uint32_t next : path) {
        const std::uint64_t key = std::uint64_t{at} << 32 | next;
        if (nodes.size() >= mostNodes && !m_children.contains(key))
            break;
        const auto [child, isNew] = m_children.try_emplace(key, nodes.size());
        if (isNew) {
            nodes[at].children.push_back(child->second);
            nodes.push_back({.item = next, .parent = at, .depth = nodes[at].depth + 1});
        }
        at = child->second;
        credit(nodes[at]);
    }
}

Flame FlameBuilder::finish(bool estimated)
{
    arrangeFlame(m_flame);
    m_flame.estimated = estimated;
    return std::move(m_flame);
}

double fraction(DurationNs part, DurationNs whole)
{
    return whole > 0 ? static_cast<double>(part) / static_cast<double>(whole) : 0;
}

} // namespace

double Flame::share(std::uint32_t node, std::uint32_t of) const
{
    return fraction(nodes[node].totalNs, nodes[of].totalNs);
}

double Flame::shareWithLaterSiblings(std::uint32_t node, std::uint32_t of) const
{
    const FlameNode& last = nodes[nodes[nodes[node].parent].children.back()];
    return fraction(last.offsetNs - nodes[node].offsetNs, nodes[of].totalNs) +
           fraction(last.totalNs, nodes[of].totalNs);
}

double Flame::attributedShare() const
{
    return fraction(attributedNs, root().totalNs);
}

double Flame::carriedShare() const
{
    return fraction(carriedNs, root().totalNs);
}

std::vector<std::string> Flame::pathOf(std::uint32_t node) const
{
    std::vector<std::string> path(nodes[node].depth);
    for (; node != 0; node = nodes[node].parent)
        path[nodes[node].depth - 1] = itemOf(node).label;
    return path;
}

std::uint32_t Flame::follow(const std::vector<std::string>& path) const
{
    std::uint32_t at = 0;
    for (const std::string& label : path) {
        const auto& children = nodes[at].children;
        const auto child = std::ranges::find_if(children, [&](std::uint32_t i) { return itemOf(i).label == label; });
        if (child == children.end())
            break;
        at = *child;
    }
    return at;
}

void arrangeFlame(Flame& flame)
{
    std::vector<FlameNode>& nodes = flame.nodes;
    for (FlameNode& node : nodes) {
        sortLargestFirst(node.children, flame);
        DurationNs offsetNs = node.offsetNs;
        for (const std::uint32_t child : node.children) {
            nodes[child].offsetNs = offsetNs;
            accumulate(offsetNs, nodes[child].totalNs);
        }
    }
}

Flame flameOf(const Run& run, const FlameOptions& options)
{
    if (options.time != FlameTime::Gpu) {
        FlameBuilder builder(run, options);
        builder.addHostTime(hostTimeByType(run, options.range, options.time == FlameTime::HostWhileIdle));
        return builder.finish(false);
    }
    std::vector<TypeSum> sums = sumGpuWork(run, options.range);
    for (std::size_t i = 0; options.kernel.valid() && i < sums.size(); ++i) {
        if (run.types[i].kernel != options.kernel)
            sums[i] = {};
    }
    FlameBuilder builder(run, options);
    if (options.grouping == FlameGrouping::Ranges) {
        const RangeShares split = splitByRanges(run, options.range, sums);
        for (const RangeShare& share : split.shares)
            builder.addRanges(share, split.series);
        return builder.finish(split.estimated);
    }
    for (const StackedWork& work : withStacks(run, sums))
        builder.addStack(work);
    return builder.finish(false);
}

Flame flameOfBytes(const Run& run, std::span<const StackedBytes> held, const FlameOptions& options)
{
    FlameBuilder builder(run, options);
    for (const StackedBytes& each : held)
        builder.addBytes(each);
    return builder.finish(false);
}

bool hasLaunchStacks(const Run& run)
{
    for (std::size_t i = 0; !run.stacks.empty() && i < run.types.size(); ++i) {
        if (run.types[i].stack.valid() && run[run.types[i].lane].isGpu())
            return true;
    }
    return false;
}

bool hasRanges(const Run& run)
{
    return std::ranges::any_of(
        run.lanes, [](const Lane& lane) { return lane.kind == LaneKind::Ranges || lane.kind == LaneKind::Operators; });
}

std::optional<Event> exampleOf(const Run& run, const FlameNode& node, TimeRange range)
{
    const auto& [type, weightNs, startNs] = node.example;
    if (!type.valid())
        return std::nullopt;
    return longestOfType(run, type, startNs ? TimeRange{*startNs, *startNs + 1} : range);
}

std::vector<FlameTotal> flameTotals(const Flame& flame)
{
    std::vector<FlameTotal> totals(flame.items.size());
    for (std::uint32_t i = 1; i < flame.nodes.size(); ++i) {
        const FlameNode& node = flame.nodes[i];
        std::uint32_t above = node.parent;
        while (above != 0 && flame.nodes[above].item != node.item)
            above = flame.nodes[above].parent;
        if (above != 0)
            continue;
        FlameTotal& total = totals[node.item];
        total.item = node.item;
        if (total.largestNode == 0 || node.totalNs > flame.nodes[total.largestNode].totalNs)
            total.largestNode = i;
        accumulate(total.totalNs, node.totalNs);
        total.count += node.count;
        total.share = fraction(total.totalNs, flame.root().totalNs);
    }
    std::erase_if(totals, [](const FlameTotal& total) { return total.largestNode == 0; });
    std::ranges::sort(totals, {}, [&](const FlameTotal& total) {
        return std::tuple(-total.totalNs, flame.nodes[total.largestNode].depth, total.item);
    });
    return totals;
}

FlameMatches searchFlame(const Flame& flame, std::string_view text)
{
    const auto lower = [](char c) { return std::tolower(static_cast<unsigned char>(c)); };
    FlameMatches matches{.items = std::vector<bool>(flame.items.size())};
    for (std::size_t i = 1; i < flame.items.size(); ++i)
        matches.items[i] = !std::ranges::search(flame.items[i].label, text, {}, lower, lower).empty();

    std::vector<bool> covered(flame.nodes.size());
    for (std::uint32_t i = 1; i < flame.nodes.size(); ++i) {
        const FlameNode& node = flame.nodes[i];
        covered[i] = covered[node.parent] || matches.items[node.item];
        if (covered[i] && !covered[node.parent]) {
            matches.nodes.push_back(i);
            matches.share += flame.share(i);
        }
    }
    sortLargestFirst(matches.nodes, flame);
    return matches;
}

} // namespace wg
