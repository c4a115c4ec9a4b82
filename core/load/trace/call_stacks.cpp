#include "core/load/trace/call_stacks.h"

#include "core/base/text.h"
#include "core/format/names/operator_frames.h"
#include "core/load/json/json_numbers.h"

#include <algorithm>
#include <span>

namespace wg {
namespace {

constexpr std::size_t mostFrames = 512;
constexpr std::size_t mostOperators = 32;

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

auto placeOf(const RangeRecord& range)
{
    return std::tuple(range.startNs, range.durationNs, range.thread);
}

class StackBuilder {
public:
    explicit StackBuilder(Trace& trace) : m_trace(trace) {}

    void attach(TraceProcess& process);

private:
    struct OpenOperator {
        TimeNs endNs;
        std::uint32_t name;
        std::uint32_t text; ///< Of its Python stack, as a name; 0 for none.
    };

    std::uint32_t push(std::uint32_t parent, std::uint32_t name, FrameKind kind);
    std::uint32_t pythonStack(std::uint32_t text);
    std::uint32_t stackOf(const std::vector<OpenOperator>& open);

    Trace& m_trace;
    std::map<std::pair<std::uint32_t, FrameKind>, std::uint32_t> m_frames;
    std::map<std::pair<std::uint32_t, std::uint32_t>, std::uint32_t> m_stacks;
    std::unordered_map<std::uint32_t, std::uint32_t> m_pythonStacks;
};

std::uint32_t StackBuilder::push(std::uint32_t parent, std::uint32_t name, FrameKind kind)
{
    std::uint32_t& frame = m_frames[{name, kind}];
    if (frame == 0) {
        const std::string& text = m_trace.names[name];
        m_trace.frames.push_back(kind == FrameKind::Python
                                     ? pythonFrame(text)
                                     : FrameRecord{.function = text, .module = std::string(operatorModule)});
        frame = static_cast<std::uint32_t>(m_trace.frames.size());
    }
    std::uint32_t& stack = m_stacks[{parent, frame}];
    if (stack == 0) {
        m_trace.stacks.push_back({parent, frame});
        stack = static_cast<std::uint32_t>(m_trace.stacks.size());
    }
    return stack;
}

/// The text has the innermost frame first, and semicolons between frames.
std::uint32_t StackBuilder::pythonStack(std::uint32_t text)
{
    const auto [known, isNew] = m_pythonStacks.try_emplace(text, 0);
    std::string_view rest = isNew && text != 0 ? m_trace.names[text] : std::string_view();
    for (std::size_t depth = 0; !rest.empty() && depth < mostFrames; ++depth) {
        const std::size_t begin = rest.rfind(';') + 1;
        if (const std::string_view frame = trim(rest.substr(begin)); !frame.empty())
            known->second = push(known->second, m_trace.names.id(frame), FrameKind::Python);
        rest = rest.substr(0, begin == 0 ? 0 : begin - 1);
    }
    return known->second;
}

/// An operator with another Python stack than the innermost one's lies further out than that stack's end.
std::uint32_t StackBuilder::stackOf(const std::vector<OpenOperator>& open)
{
    const auto inner = std::span(open).last(std::min(open.size(), mostOperators));
    const auto last = std::find_if(inner.rbegin(), inner.rend(), [](const OpenOperator& op) { return op.text != 0; });
    const std::uint32_t text = last != inner.rend() ? last->text : 0;
    std::uint32_t stack = pythonStack(text);
    for (auto op = std::ranges::find(inner, text, &OpenOperator::text); op != inner.end(); ++op)
        stack = push(stack, op->name, FrameKind::Native);
    return stack;
}

void StackBuilder::attach(TraceProcess& process)
{
    std::deque<RangeRecord> texts = std::move(process.callStacks);
    std::ranges::sort(texts, {}, placeOf);
    std::map<std::uint32_t, std::vector<OpenOperator>> threads;
    const auto openAt = [&](const auto& event) -> std::vector<OpenOperator>& {
        std::vector<OpenOperator>& open = threads[event.thread];
        while (!open.empty() && open.back().endNs <= event.startNs)
            open.pop_back();
        return open;
    };
    std::unordered_map<std::uint32_t, std::uint32_t> launches;
    auto range = process.ranges.begin();
    for (CallRecord& call : process.calls) {
        for (; range != process.ranges.end() && range->startNs <= call.startNs; ++range) {
            if (range->kind != RangeKind::Operator)
                continue;
            const auto text = std::ranges::lower_bound(texts, placeOf(*range), {}, placeOf);
            const bool hasText = text != texts.end() && placeOf(*text) == placeOf(*range);
            openAt(*range).push_back({range->startNs + range->durationNs, range->name, hasText ? text->name : 0});
        }
        call.stack = stackOf(openAt(call));
        if (call.correlation != 0 && call.stack != 0)
            launches[call.correlation] = call.stack;
    }
    const auto inherit = [&](auto& records) {
        for (auto& record : records) {
            if (const auto launch = launches.find(record.correlation); launch != launches.end())
                record.stack = launch->second;
        }
    };
    inherit(process.kernels);
    inherit(process.transfers);
}

} // namespace

void attachCallStacks(Trace& trace)
{
    StackBuilder builder(trace);
    for (auto& [key, process] : trace.processes) {
        // Where there are Python calls as events, those say more.
        const auto isPython = [](const RangeRecord& range) { return range.kind == RangeKind::Python; };
        if (!process.callStacks.empty() && std::ranges::none_of(process.ranges, isPython))
            builder.attach(process);
    }
}

} // namespace wg
