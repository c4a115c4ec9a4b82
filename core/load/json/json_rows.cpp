#include "core/load/json/json_rows.h"

#include "core/base/text.h"
#include "core/base/units.h"
#include "core/load/json/json_numbers.h"
#include "core/load/trace/transfer_names.h"

#include <charconv>

namespace wg {
namespace {

constexpr std::size_t maxRows = 1 << 19;
constexpr std::uint32_t textIdBit = 1U << 31;
constexpr std::uint64_t xlaEventLimit = 1'000'000;

/// What follows `label` in `text`; empty if it is not there.
std::string_view after(std::string_view text, std::string_view label)
{
    const std::size_t at = text.find(label);
    return at == std::string_view::npos ? std::string_view() : text.substr(at + label.size());
}

/// Takes a number, and the character after it, off the front.
template <class Number = std::uint32_t>
std::optional<Number> takeNumber(std::string_view& text)
{
    Number number = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    text.remove_prefix(std::min(static_cast<std::size_t>(end - text.data()) + 1, text.size()));
    return error == std::errc() ? std::optional(number) : std::nullopt;
}

template <class Number = std::uint32_t>
std::optional<Number> numberAfter(std::string_view text, std::string_view label)
{
    text = after(text, label);
    return takeNumber<Number>(text);
}

/// From "regs:16 static_shared:0 dynamic_shared:0 grid:8,1,1 block:128,1,1".
ShapeRecord shapeOf(std::uint32_t name, std::string_view details)
{
    ShapeRecord shape{.name = name,
                      .registers = numberAfter(details, "regs:").value_or(0),
                      .staticSharedBytes = numberAfter(details, "static_shared:").value_or(0),
                      .dynamicSharedBytes = numberAfter(details, "dynamic_shared:").value_or(0)};
    std::string_view grid = after(details, "grid:");
    for (std::uint32_t* extent : {&shape.gridX, &shape.gridY, &shape.gridZ})
        *extent = takeNumber(grid).value_or(0);
    std::string_view block = after(details, "block:");
    for (std::uint32_t* extent : {&shape.blockX, &shape.blockY, &shape.blockZ})
        *extent = takeNumber(block).value_or(0);
    return shape;
}

/// The stream that a row of a GPU stands for. Its other rows (steps, operators, scopes) show the same time again.
std::optional<std::uint32_t> streamOf(std::string_view rowName, std::uint32_t tid, bool wasLaunched)
{
    for (const std::string_view derived : {"Steps", "TensorFlow ", "Framework ", "XLA ", "Source", "Launch Stats"}) {
        if (rowName.starts_with(derived))
            return std::nullopt;
    }
    if (!rowName.starts_with("Stream") && !wasLaunched)
        return std::nullopt;
    return numberAfter(rowName, "#").value_or(tid);
}

bool isCallName(std::string_view name)
{
    for (const std::string_view api : {"cuda", "cu", "hip"}) {
        if (name.size() > api.size() && name.starts_with(api) && name[api.size()] >= 'A' && name[api.size()] <= 'Z')
            return true;
    }
    return false;
}

/// PyTorch writes "thread 5786 (python)", and XLA "python/5786".
std::string plainThreadName(std::string_view name, std::uint32_t thread)
{
    const std::string number = std::to_string(thread);
    if (const std::string prefix = "thread " + number + " ("; name.starts_with(prefix) && name.ends_with(')'))
        name = name.substr(prefix.size(), name.size() - prefix.size() - 1);
    else if (name.ends_with('/' + number))
        name.remove_suffix(number.size() + 1);
    return std::string(name);
}

} // namespace

std::uint32_t rowNumber(std::string_view id)
{
    if (const auto number = scaledNumber(id))
        return static_cast<std::uint32_t>(*number);
    return id.empty() ? 0 : static_cast<std::uint32_t>(std::hash<std::string_view>()(id)) | textIdBit;
}

void JsonRows::nameProcess(std::string_view pid, std::string_view name)
{
    if (m_processNames.try_emplace(rowNumber(pid), name).second)
        m_nameBytes += name.size() + 96;
}

void JsonRows::nameThread(std::string_view pid, std::string_view tid, std::string_view name)
{
    if (m_threadNames.try_emplace({rowNumber(pid), rowNumber(tid)}, name).second)
        m_nameBytes += name.size() + 96;
}

TraceProcess& JsonRows::process(std::uint32_t pid)
{
    TraceProcess& found = m_trace.process(pid);
    found.record.pid = pid < textIdBit ? pid : 0;
    return found;
}

JsonRows::RowId JsonRows::rowOf(const JsonEvent& event)
{
    const RowId row{rowNumber(event.pid), rowNumber(event.tid)};
    if (row.first >= textIdBit && !scaledNumber(event.pid))
        nameProcess(event.pid, event.pid);
    if (row.second >= textIdBit && !scaledNumber(event.tid))
        nameThread(event.pid, event.tid, event.tid);
    return row;
}

void JsonRows::add(const JsonEvent& event, TimeNs startNs, DurationNs durationNs)
{
    Waiting waiting{startNs, durationNs,   m_trace.names.id(event.name), smallNumber(event.correlation),
                    0,       Details::None};
    for (const auto& [text, kind] : {std::pair(event.kernelDetails, Details::Kernel),
                                     {event.copyDetails, Details::Copy},
                                     {event.memsetDetails, Details::Memset}}) {
        if (!text.empty()) {
            waiting.details = m_trace.names.id(text);
            waiting.detailsOf = kind;
        }
    }
    waiting.label = waiting.correlation != 0 && !event.label.empty() ? m_trace.names.id(event.label) : 0;
    m_rows[rowOf(event)].push_back(waiting);
    ++m_count;
    if (m_rows.size() > maxRows)
        throw TraceRefusal{"has more than " + formatCount(maxRows) + " threads and streams, which is the limit"};
}

/// XLA does not tell an operator's calls apart, so each launch counts as one.
std::uint32_t JsonRows::stackOf(std::uint32_t label)
{
    std::uint32_t& stack = m_stacks[label];
    if (label != 0 && stack == 0) {
        m_trace.frames.push_back({.kind = FrameKind::Operator, .function = m_trace.names[label], .isFirstOwn = true});
        m_trace.stacks.push_back({0, static_cast<std::uint32_t>(m_trace.frames.size())});
        stack = static_cast<std::uint32_t>(m_trace.stacks.size());
    }
    return stack;
}

void JsonRows::addGpuWork(const Waiting& event, std::uint32_t device, std::uint32_t stream, TraceProcess& gpu)
{
    const std::string_view name = m_trace.names[event.name];
    const std::string_view details = event.details != 0 ? m_trace.names[event.details] : std::string_view();
    const bool undescribed = event.detailsOf == Details::None;
    const bool memset =
        event.detailsOf == Details::Memset || (undescribed && name.substr(0, name.find(' ')) == "Memset");
    const bool copy = event.detailsOf == Details::Copy ||
                      (undescribed && name.starts_with("Memcpy") && name.size() <= sizeof "MemcpyOther");
    if (!memset && !copy) {
        gpu.kernels.push_back({event.startNs, event.durationNs, event.correlation,
                               m_trace.shapeId(shapeOf(event.name, details)), device, stream, stackOf(event.label)});
        return;
    }
    TransferRecord transfer{.startNs = event.startNs,
                            .durationNs = event.durationNs,
                            .correlation = event.correlation,
                            .bytes = numberAfter<std::uint64_t>(details, memset ? "num_bytes:" : "size:").value_or(0),
                            .kind = TransferKind::Memset,
                            .from = memoryKindNamed(after(details, "kind_src:")),
                            .to = memoryKindNamed(after(details, "kind_dst:")),
                            .device = device,
                            .stream = stream,
                            .stack = stackOf(event.label)};
    if (copy)
        readCopyName(name, transfer);
    gpu.transfers.push_back(transfer);
}

void JsonRows::addHostEvent(const Waiting& event, std::uint32_t thread, TraceProcess& process)
{
    const std::string_view name = m_trace.names[event.name];
    if (event.correlation == 0) {
        const bool python = name.starts_with('$');
        process.ranges.push_back(
            {event.startNs, event.durationNs, python ? m_trace.names.id(name.substr(1)) : event.name, thread,
             static_cast<std::uint32_t>(process.ranges.size()), python ? RangeKind::Python : RangeKind::Operator});
        return;
    }
    // XLA names a driver call after the work that it submits.
    std::uint32_t call = event.name;
    if (event.detailsOf == Details::Copy || name.starts_with("Memcpy"))
        call = isCallName(name) ? call : m_trace.names.id("cuMemcpy");
    else if (event.detailsOf == Details::Memset || name.starts_with("Memset"))
        call = isCallName(name) ? call : m_trace.names.id("cuMemset");
    else if (!isCallName(name) && !name.starts_with("Memory"))
        call = m_trace.names.id("cuLaunchKernel");
    process.calls.push_back({event.startNs, event.durationNs, event.correlation, call, thread});
}

bool JsonRows::finish(TraceProcess& gpu)
{
    bool xla = false;
    for (auto& [row, events] : m_rows) {
        const std::string& processName = m_processNames[row.first];
        xla = xla || contains(processName, "/device:") || contains(processName, "/host:");
        const auto device = numberAfter(processName, "/device:GPU:");
        const auto stream = streamOf(m_threadNames[row], row.second, events.front().correlation != 0);
        for (; !events.empty() && (!device || stream); events.pop_front()) {
            if (device)
                addGpuWork(events.front(), *device, *stream, gpu);
            else
                addHostEvent(events.front(), row.second, process(row.first));
        }
    }
    m_rows.clear();
    if (xla && m_count >= xlaEventLimit && m_count < xlaEventLimit + 1000)
        m_trace.notices.push_back({"trace-limited", "XLA writes only the first million events to this file, so the "
                                                    "end of the run is missing. Profile fewer steps."});
    for (auto& [pid, each] : m_trace.processes)
        each.record.name = m_processNames[static_cast<std::uint32_t>(pid)];
    for (const auto& [row, name] : m_threadNames) {
        if (const auto owner = m_trace.processes.find(row.first); owner != m_trace.processes.end() && !name.empty())
            owner->second.threadNames[row.second] = plainThreadName(name, row.second);
    }
    return xla;
}

} // namespace wg
