#include "core/load/trace/call_stacks.h"

#include "core/base/text.h"
#include "core/format/call_kinds.h"
#include "core/format/names/operator_names.h"
#include "core/load/json/json_numbers.h"

#include <algorithm>
#include <ranges>
#include <utility>

namespace wg {
namespace {

constexpr std::size_t mostFrames = 512;
constexpr std::string_view modulePrefix = "nn.Module: ";

/// From "model.py(12): forward". A built-in function has only a name.
FrameRecord pythonFrame(std::string_view text)
{
    const std::size_t close = text.rfind("): ");
    const std::size_t open = text.rfind('(', close);
    if (close == std::string_view::npos || open == std::string_view::npos)
        return {FrameKind::Python, std::string(text)};
    return {FrameKind::Python, std::string(text.substr(close + 3)), std::string(text.substr(0, open)),
            smallNumber(text.substr(open + 1, close - open - 1))};
}

/// A trace has only a module's class and a running number, as in "Linear_3". Its name is then the path of those.
FrameRecord moduleFrame(const std::string& instance, const FrameRecord* outer)
{
    constexpr std::size_t longestName = 1024;
    FrameRecord frame{FrameKind::Module, instance.substr(0, instance.rfind('_'))};
    frame.root = outer ? outer->root : instance.ends_with("_0") ? frame.function : instance;
    if (outer)
        frame.module =
            outer->module.empty() || outer->module.size() > longestName ? instance : outer->module + '.' + instance;
    return frame;
}

/// Whether it is one of the annotations that tell the optimiser's work and the DataLoader's from the rest.
bool marksPhase(std::string_view name)
{
    return name.starts_with("Optimizer.") || name.starts_with("enumerate(DataLoader)#");
}

template <class Range>
auto placeOf(const Range& range)
{
    return std::pair(range.startNs, range.thread);
}

/// Defines each frame and stack once.
class StackTable {
public:
    explicit StackTable(Trace& trace) : m_trace(trace) {}

    /// What tells a frame from others. `detail` is an operator's arguments, or the frame of the module around a module.
    struct Key {
        FrameKind kind{};
        std::uint32_t name = 0;
        std::uint32_t detail = 0;
        bool isFirstOwn = false;
        bool isFirstInside = false;

        auto operator<=>(const Key&) const = default;
    };

    std::uint32_t frame(const Key& key)
    {
        std::uint32_t& id = m_frames[key];
        if (id == 0) {
            m_trace.frames.push_back(describe(key));
            id = static_cast<std::uint32_t>(m_trace.frames.size());
        }
        return id;
    }

    std::uint32_t push(std::uint32_t parent, const Key& key)
    {
        const std::uint32_t itsFrame = frame(key);
        std::uint32_t& stack = m_stacks[std::uint64_t{parent} << 32 | itsFrame];
        if (stack == 0) {
            m_trace.stacks.push_back({parent, itsFrame});
            stack = static_cast<std::uint32_t>(m_trace.stacks.size());
        }
        return stack;
    }

    /// The text has the innermost frame first, and semicolons between frames.
    std::uint32_t fromText(std::uint32_t text)
    {
        const auto [known, isNew] = m_fromText.try_emplace(text, 0);
        std::string_view rest = isNew ? m_trace.names[text] : std::string_view();
        for (std::size_t depth = 0; !rest.empty() && depth < mostFrames; ++depth) {
            const std::size_t begin = rest.rfind(';') + 1;
            if (const std::string_view line = trim(rest.substr(begin)); !line.empty())
                known->second = push(known->second, {FrameKind::Python, m_trace.names.id(line)});
            rest = rest.substr(0, begin == 0 ? 0 : begin - 1);
        }
        return known->second;
    }

private:
    FrameRecord describe(const Key& key) const
    {
        const std::string& name = m_trace.names[key.name];
        if (key.kind == FrameKind::Python)
            return pythonFrame(name);
        if (key.kind == FrameKind::Module)
            return moduleFrame(name.substr(modulePrefix.size()),
                               key.detail != 0 ? &m_trace.frames[key.detail - 1] : nullptr);
        FrameRecord frame{.kind = key.kind,
                          .function = name.substr(name.starts_with(backwardNodePrefix) ? backwardNodePrefix.size() : 0),
                          .isFirstOwn = key.isFirstOwn,
                          .isFirstInside = key.isFirstInside};
        for (std::size_t i = 0; key.detail != 0 && i < m_trace.arguments[key.detail - 1].names.size(); ++i) {
            const ArgumentsRecord& arguments = m_trace.arguments[key.detail - 1];
            const std::string& which = m_trace.names[arguments.names[i]];
            (which == argument::shapes    ? frame.shapes
             : which == argument::dtypes  ? frame.dtypes
             : which == argument::layouts ? frame.layouts
                                          : frame.values) = m_trace.names[arguments.texts[i]];
        }
        return frame;
    }

    Trace& m_trace;
    std::map<Key, std::uint32_t> m_frames;
    std::unordered_map<std::uint64_t, std::uint32_t> m_stacks;
    std::unordered_map<std::uint32_t, std::uint32_t> m_fromText;
};

/// Goes through one process's ranges and calls in the order of time.
class StackBuilder {
public:
    StackBuilder(Trace& trace, StackTable& table, TraceProcess& process)
        : m_trace(trace), m_table(table), m_process(process), m_texts(std::move(process.callStacks)),
          m_nodes(std::move(process.autogradNodes))
    {
        std::ranges::sort(m_texts, {}, placeOf<RangeRecord>);
        std::ranges::sort(m_nodes, {}, placeOf<AutogradNode>);
    }

    void attach();

private:
    struct Open {
        TimeNs endNs = 0;
        StackTable::Key key;
        bool isAten = false;
        std::uint32_t text = 0;   ///< Of its Python stack, as a name.
        std::uint32_t caller = 0; ///< If set, this stack takes the place of the ranges further out.
        std::uint32_t stack = 0;  ///< Up to and with it, once that is needed.
        bool hasOwn = false;
        bool hasInside = false;
    };

    struct Thread {
        std::vector<Open> open;
        std::uint32_t lastForward = 0;
        std::uint64_t launches = 0;
        std::uint64_t backwardLaunches = 0;
    };

    Thread& threadAt(const auto& event);
    void begin(const RangeRecord& range);
    void beginOperator(Thread& thread, const RangeRecord& range);
    std::uint32_t forwardOf(const AutogradNode& node);
    std::uint32_t moduleAround(Thread& thread);
    std::uint32_t stackOf(Thread& thread, std::size_t depth, bool isLaunch);

    Trace& m_trace;
    StackTable& m_table;
    TraceProcess& m_process;
    std::deque<RangeRecord> m_texts;
    std::deque<AutogradNode> m_nodes;
    std::map<std::uint32_t, Thread> m_threads;
    std::unordered_map<std::uint32_t, std::map<std::uint32_t, std::uint32_t>>
        m_forwards;                                          ///< Stacks, by node and thread.
    std::map<std::uint32_t, std::uint32_t> m_forwardThreads; ///< PyTorch's number for a thread, once it is known.
};

StackBuilder::Thread& StackBuilder::threadAt(const auto& event)
{
    Thread& thread = m_threads[event.thread];
    while (!thread.open.empty() && thread.open.back().endNs <= event.startNs)
        thread.open.pop_back();
    return thread;
}

void StackBuilder::begin(const RangeRecord& range)
{
    Thread& thread = threadAt(range);
    const std::string& name = m_trace.names[range.name];
    if (thread.open.size() >= mostFrames)
        return;
    if (range.kind == RangeKind::Operator && !name.starts_with("ProfilerStep#") && !marksPhase(name))
        return beginOperator(thread, range);
    if (range.kind == RangeKind::Python ? name.starts_with("<built-in") : !marksPhase(name))
        return;
    StackTable::Key key{FrameKind::Python, range.name};
    if (name.starts_with(modulePrefix))
        key = {FrameKind::Module, range.name, moduleAround(thread)};
    thread.open.push_back({range.startNs + range.durationNs, key});
}

/// Each thread numbers its own nodes, so this is 0 where it could be that of several.
std::uint32_t StackBuilder::forwardOf(const AutogradNode& node)
{
    std::map<std::uint32_t, std::uint32_t> candidates = m_forwards[node.number];
    for (const auto& [thread, number] : m_forwardThreads) {
        if (number == node.forwardThread)
            return candidates[thread];
        candidates.erase(thread);
    }
    if (candidates.size() != 1)
        return 0;
    m_forwardThreads[candidates.begin()->first] = node.forwardThread;
    return candidates.begin()->second;
}

/// The frame of the innermost module, which for a recomputation is that of its forward pass; 0 for none.
std::uint32_t StackBuilder::moduleAround(Thread& thread)
{
    for (std::uint32_t at = stackOf(thread, thread.open.size(), false); at != 0; at = m_trace.stacks[at - 1].parent) {
        if (const std::uint32_t frame = m_trace.stacks[at - 1].frame;
            m_trace.frames[frame - 1].kind == FrameKind::Module)
            return frame;
    }
    return 0;
}

void StackBuilder::beginOperator(Thread& thread, const RangeRecord& range)
{
    const std::string& name = m_trace.names[range.name];
    const auto nodes = std::ranges::equal_range(m_nodes, placeOf(range), {}, placeOf<AutogradNode>);
    const auto node = std::ranges::find(nodes, range.name, &AutogradNode::name);
    const bool hasNode = node != nodes.end();
    const bool isEngine = name.starts_with(backwardNodePrefix);
    const bool isBackward = isEngine || (hasNode && node->forwardThread != 0) || name.ends_with("::AccumulateGrad") ||
                            (!hasNode && !contains(name, "::") && contains(name, "Backward"));
    const Open* outer = thread.open.empty() ? nullptr : &thread.open.back();
    // The engine's range around a node also holds the work on its results, so that is the one that is kept.
    if (!isBackward || isEngine || !outer || outer->key.kind != FrameKind::Backward ||
        !m_trace.names[outer->key.name].ends_with(name)) {
        const auto texts = std::ranges::equal_range(m_texts, placeOf(range), {}, placeOf<RangeRecord>);
        const auto text = std::ranges::find(texts, range.durationNs, &RangeRecord::durationNs);
        Open open{
            range.startNs + range.durationNs,
            {isBackward ? FrameKind::Backward : FrameKind::Operator, range.name, isBackward ? 0 : range.arguments},
            name.starts_with("aten::"),
            text != texts.end() ? text->name
            : outer             ? outer->text
                                : 0};
        if (open.text != (outer ? outer->text : 0))
            open.caller = m_table.fromText(open.text);
        thread.open.push_back(open);
    }
    if (isBackward) {
        // A parameter's node has no number, and runs right after the last node that gives it a gradient.
        if (!name.ends_with("::AccumulateGrad"))
            thread.lastForward = hasNode ? forwardOf(*node) : 0;
        thread.open.back().caller = thread.lastForward;
        thread.open.back().stack = 0;
    } else if (hasNode) {
        // Operators that make no node have the number of the next one, so the last one counts.
        const auto first = std::ranges::find(thread.open, true, &Open::isAten);
        m_forwards[node->number][range.thread] = stackOf(
            thread, std::min(static_cast<std::size_t>(first - thread.open.begin()) + 1, thread.open.size()), false);
    }
}

/// Of the outermost `depth` ranges.
std::uint32_t StackBuilder::stackOf(Thread& thread, std::size_t depth, bool isLaunch)
{
    const auto isCall = [](const Open& o) {
        return o.key.kind == FrameKind::Operator || o.key.kind == FrameKind::Backward;
    };
    const auto innermost = std::ranges::find_if(std::views::reverse(thread.open), isCall);
    std::uint32_t stack = 0;
    bool isPlain = true; // No frame so far is marked as a first launch.
    for (Open& open : std::span(thread.open).first(depth)) {
        StackTable::Key key = open.key;
        if (isLaunch && isCall(open)) {
            key.isFirstOwn = &open == &*innermost && !std::exchange(open.hasOwn, true);
            key.isFirstInside = !std::exchange(open.hasInside, true);
        }
        isPlain = isPlain && key == open.key;
        stack = isPlain && open.stack != 0 ? open.stack : m_table.push(open.caller != 0 ? open.caller : stack, key);
        open.stack = isPlain ? stack : open.stack;
    }
    return stack;
}

void StackBuilder::attach()
{
    std::vector<std::pair<std::uint32_t, std::uint32_t>> launches; // A correlation id and its stack.
    auto range = m_process.ranges.begin();
    const auto reach = [&](const auto& event) -> Thread& {
        for (; range != m_process.ranges.end() && range->startNs <= event.startNs; ++range)
            begin(*range);
        return threadAt(event);
    };
    auto allocation = m_process.allocations.begin();
    auto failure = m_process.allocationFailures.begin();
    const auto attachToNext = [&](auto& next, const auto& list, TimeNs untilNs) {
        for (; next != list.end() && next->startNs <= untilNs; ++next) {
            Thread& thread = reach(*next);
            next->stack = next->bytes > 0 ? stackOf(thread, thread.open.size(), false) : 0;
        }
    };
    const auto attachToAllocations = [&](TimeNs untilNs) {
        while (failure != m_process.allocationFailures.end() && failure->startNs <= untilNs) {
            attachToNext(allocation, m_process.allocations, failure->startNs);
            attachToNext(failure, m_process.allocationFailures, failure->startNs);
        }
        attachToNext(allocation, m_process.allocations, untilNs);
    };
    for (CallRecord& call : m_process.calls) {
        attachToAllocations(call.startNs);
        Thread& thread = reach(call);
        const bool isLaunch = !thread.open.empty() && submitsWork(callKind(m_trace.names[call.name]));
        call.stack = stackOf(thread, thread.open.size(), isLaunch);
        if (call.correlation != 0 && call.stack != 0)
            launches.emplace_back(call.correlation, call.stack);
        thread.launches += isLaunch ? 1 : 0;
        thread.backwardLaunches += isLaunch && thread.open.front().key.kind == FrameKind::Backward ? 1 : 0;
    }
    attachToAllocations(INT64_MAX);
    std::ranges::stable_sort(launches, {}, [](const auto& entry) { return entry.first; });
    const auto inherit = [&](auto& records) {
        for (auto& record : records) {
            const auto launch = std::ranges::lower_bound(launches, record.correlation, {},
                                                         [](const auto& entry) { return entry.first; });
            record.stack = launch != launches.end() && launch->first == record.correlation ? launch->second : 0;
        }
    };
    inherit(m_process.kernels);
    inherit(m_process.transfers);

    // Older traces do not name the thread of the backward pass.
    for (const auto& [id, thread] : m_threads) {
        if (thread.backwardLaunches > thread.launches / 10 * 9 && !m_process.threadNames[id].starts_with("pt_autograd"))
            m_process.threadNames[id] = "pt_autograd";
    }
}

} // namespace

void attachCallStacks(Trace& trace)
{
    if (!trace.stacks.empty()) // The work has named its own operators.
        return;
    StackTable table(trace);
    for (auto& [key, process] : trace.processes) {
        const auto isCall = [](const RangeRecord& range) {
            return range.kind == RangeKind::Operator || range.kind == RangeKind::Python;
        };
        if (std::ranges::any_of(process.ranges, isCall))
            StackBuilder(trace, table, process).attach();
    }
}

} // namespace wg
