#include "core/load/json/json_events.h"

#include "core/base/text.h"
#include "core/format/call_kinds.h"
#include "core/format/names/operator_names.h"
#include "core/load/json/collective_arguments.h"
#include "core/load/json/json_numbers.h"
#include "core/load/trace/transfer_names.h"

#include <algorithm>

namespace wg {
namespace {

/// GPU events name the GPU as their process. They gather under this key until their launcher is known.
constexpr std::int64_t gpuKey = -1;

enum class Meaning : std::uint8_t { Kernel, Copy, Memset, Call, Range, Wait, Overhead, Capture, Nothing };

struct Category {
    std::string_view name;
    Meaning meaning;
    RangeKind range{};
};

constexpr auto categories = std::to_array<Category>({
    {"cpu_op", Meaning::Range, RangeKind::Operator},
    {"python_function", Meaning::Range, RangeKind::Python},
    {"cuda_runtime", Meaning::Call},
    {"kernel", Meaning::Kernel},
    {"cuda_driver", Meaning::Call},
    {"gpu_memcpy", Meaning::Copy},
    {"gpu_memset", Meaning::Memset},
    {"user_annotation", Meaning::Range, RangeKind::Nested},
    {"cuda_sync", Meaning::Wait},
    {"overhead", Meaning::Overhead},
    {"Trace", Meaning::Capture},
    // PyTorch before 1.12
    {"Operator", Meaning::Range, RangeKind::Operator},
    {"Runtime", Meaning::Call},
    {"Kernel", Meaning::Kernel},
    {"Memcpy", Meaning::Copy},
    {"Memset", Meaning::Memset},
    // Other accelerators
    {"mtia_ccp_events", Meaning::Kernel},
    {"mtia_runtime", Meaning::Call},
    {"xpu_runtime", Meaning::Call},
    {"xpu_driver", Meaning::Call},
    {"privateuse1_runtime", Meaning::Call},
    {"privateuse1_driver", Meaning::Call},
    // Drawn on a GPU's rows, but no work of its own
    {"gpu_user_annotation", Meaning::Nothing},
    {"cuda_event", Meaning::Nothing},
    {"cuda_profiler_range", Meaning::Nothing},
    // Our own export
    {"nvtx_span", Meaning::Range, RangeKind::Spanning},
    {"code_loading", Meaning::Range, RangeKind::Setup},
    {"full_queue", Meaning::Range, RangeKind::FullQueue},
    {"profiler_pause", Meaning::Range, RangeKind::Pause},
    {"module", Meaning::Range, RangeKind::Module},
    {"mpi", Meaning::Range, RangeKind::MpiCall},
    {"mpi_request", Meaning::Nothing},
    {"openmp", Meaning::Range, RangeKind::Spanning},
    {"openmp_barrier", Meaning::Range, RangeKind::Spanning},
    {"host_sample", Meaning::Nothing},
});

template <class Record>
void moveAll(std::deque<Record>& from, std::deque<Record>& to)
{
    if (to.empty())
        to.swap(from);
    for (; !from.empty(); from.pop_front())
        to.push_back(from.front());
}

/// A JSON array without its quotes, and with a space after each comma alone. Types such as "long int" keep theirs.
std::string asPythonList(std::string_view json)
{
    std::string list;
    bool isQuoted = false;
    for (const char c : json) {
        if (c == '"')
            isQuoted = !isQuoted;
        else if (isQuoted || static_cast<unsigned char>(c) > ' ')
            list += c;
        if (c == ',' && !isQuoted)
            list += ' ';
    }
    return list.erase(list.rfind(']') + 1); // The parser gives what follows the array too.
}

std::uint32_t inputsOf(const JsonEvent& event, Trace& trace)
{
    if (event.inputShapes.empty())
        return 0;
    ArgumentsRecord inputs;
    const auto add = [&](std::string_view name, std::string_view json) {
        if (!json.empty())
            inputs.add(trace.names.id(name), trace.names.id(asPythonList(json)), 0);
    };
    add(argument::shapes, event.inputShapes);
    add(argument::dtypes, event.inputTypes);
    if (const std::string layouts = layoutsOf(asPythonList(event.inputShapes), asPythonList(event.inputStrides));
        !layouts.empty())
        inputs.add(trace.names.id(argument::layouts), trace.names.id(layouts), 0);
    // Other operators' values, such as a learning rate, would make each call one of its kind.
    if (contains(event.name, "convolution"))
        add(argument::values, event.inputValues);
    return trace.argumentsId(inputs);
}

} // namespace

void JsonEvents::add(const JsonEvent& event)
{
    if (event.phase.size() != 1)
        return;
    m_sawEvents = true;
    const char phase = event.phase.front();
    if (phase == 'M') {
        addMetadata(event);
        return;
    }
    const auto timeNs = microsecondsToNs(event.ts);
    const auto durationNs = microsecondsToNs(event.dur);
    if (!timeNs || (phase == 'X' && !durationNs)) {
        m_trace.untimedEvents += phase == 'X' ? 1 : 0;
    } else if (phase == 'X') {
        addTimed(event, *timeNs, *durationNs);
    } else if (phase == 'i' || phase == 'I') {
        addInstant(event, *timeNs);
    } else if (phase == 'B') {
        m_open[m_rows.rowOf(event)].push_back(
            {*timeNs, m_trace.names.id(event.category), m_trace.names.id(event.name)});
        ++m_begun;
    } else if (phase == 'E') {
        addEnd(event, *timeNs);
    }
}

void JsonEvents::addMetadata(const JsonEvent& event)
{
    if (event.name == "thread_name") {
        m_rows.nameThread(event.pid, event.tid, event.label);
    } else if (event.name == "process_name") {
        m_rows.nameProcess(event.pid, event.label);
        if (const auto rank = scaledNumber(event.rank))
            m_rows.process(rowNumber(event.pid)).record.rank = static_cast<std::int32_t>(*rank);
    }
}

void JsonEvents::addInstant(const JsonEvent& event, TimeNs timeNs)
{
    constexpr std::uint32_t cudaDeviceType = 1;
    if (event.category == "user_annotation")
        addRange(event, timeNs, 0, RangeKind::Mark);
    if ((event.name == "[memory]" || event.name == "[OutOfMemory]") && smallNumber(event.deviceType) == cudaDeviceType)
        addMemory(event, timeNs);
}

void JsonEvents::addMemory(const JsonEvent& event, TimeNs timeNs)
{
    TraceProcess& process = m_trace.process(gpuKey);
    const std::int64_t bytes = scaledNumber(event.bytes).value_or(0);
    const std::uint32_t device = smallNumber(event.device);
    const std::uint32_t thread = m_rows.rowOf(event).second;
    if (event.name == "[OutOfMemory]")
        process.allocationFailures.push_back(
            {.startNs = timeNs, .bytes = bytes, .device = device, .allocator = Allocator::Tensor, .thread = thread});
    else
        process.allocations.push_back({.startNs = timeNs,
                                       .bytes = bytes,
                                       .device = device,
                                       .allocator = Allocator::Tensor,
                                       .address = static_cast<std::uint64_t>(scaledNumber(event.address).value_or(0)),
                                       .thread = thread});
    if (const auto allocated = scaledNumber(event.totalAllocated))
        process.tensorTotals.push_back({timeNs, device, *allocated, scaledNumber(event.totalReserved).value_or(0)});
}

void JsonEvents::addEnd(const JsonEvent& event, TimeNs endNs)
{
    const auto open = m_open.find(m_rows.rowOf(event));
    if (open == m_open.end() || open->second.empty())
        return;
    const Begun begun = open->second.back();
    open->second.pop_back();
    --m_begun;
    JsonEvent whole = event;
    whole.category = m_trace.names[begun.category];
    whole.name = m_trace.names[begun.name];
    addTimed(whole, begun.startNs, std::clamp<DurationNs>(endNs - begun.startNs, -1, maxTraceTimeNs));
}

template <class Record>
Record JsonEvents::gpuWork(const JsonEvent& event, TimeNs startNs, DurationNs durationNs)
{
    constexpr std::string_view streamLabel = "stream ";
    const std::string_view row = event.tid.substr(event.tid.starts_with(streamLabel) ? streamLabel.size() : 0);
    return {.startNs = startNs,
            .durationNs = durationNs,
            .correlation = smallNumber(event.correlation),
            .device = smallNumber(event.device.empty() ? event.pid : event.device),
            .stream = rowNumber(scaledNumber(event.stream) ? event.stream : row),
            .inGraph = event.graph == "true" || smallNumber(event.graph) != 0};
}

TraceProcess& JsonEvents::ownerOf(const JsonEvent& work)
{
    return work.hostPid.empty() ? m_trace.process(gpuKey) : m_rows.process(rowNumber(work.hostPid));
}

void JsonEvents::addTimed(const JsonEvent& event, TimeNs startNs, DurationNs durationNs)
{
    const auto category = std::ranges::find(categories, event.category, &Category::name);
    if (category == categories.end()) {
        m_sawTimedOperators = m_sawTimedOperators || event.pid == "CUDA functions";
        m_rows.add(event, startNs, durationNs);
        return;
    }
    m_sawCategories = true;
    if (category->meaning == Meaning::Range) {
        addRange(event, startNs, durationNs, category->range);
    } else if (category->meaning == Meaning::Call) {
        const auto [pid, thread] = m_rows.rowOf(event);
        m_rows.process(pid).calls.push_back(
            {startNs, durationNs, smallNumber(event.correlation), m_trace.names.id(plainCallName(event.name)), thread});
        m_arguments.note(event);
    } else if (category->meaning == Meaning::Kernel) {
        auto kernel = gpuWork<KernelRecord>(event, startNs, durationNs);
        // PyTorch gives only the sum of static and dynamic shared memory, and only the dynamic part can be that large.
        kernel.shape = m_trace.shapeId({m_trace.names.id(event.name), 0, event.grid[0], event.grid[1], event.grid[2],
                                        event.block[0], event.block[1], event.block[2], smallNumber(event.registers), 0,
                                        smallNumber(event.sharedBytes)});
        kernel.arguments = collectiveArguments(event, m_trace);
        ownerOf(event).kernels.push_back(kernel);
    } else if (category->meaning == Meaning::Wait) {
        addWait(event);
    } else if (category->meaning == Meaning::Overhead) {
        // PyTorch gives these the process -1 and no thread.
        if (event.name == "Command Buffer Full")
            m_trace.process(gpuKey).ranges.push_back(
                {startNs, durationNs, m_trace.names.id(event.name), 0, 0, RangeKind::FullQueue});
    } else if (category->meaning == Meaning::Capture) {
        const TimeRange capture{startNs, startNs + std::max<DurationNs>(durationNs, 0)};
        m_trace.span = m_trace.span.value_or(capture).united(capture);
    } else if (category->meaning != Meaning::Nothing) {
        auto transfer = gpuWork<TransferRecord>(event, startNs, durationNs);
        transfer.bytes = static_cast<std::uint64_t>(std::max<std::int64_t>(scaledNumber(event.bytes).value_or(0), 0));
        transfer.kind = TransferKind::Memset;
        if (category->meaning == Meaning::Copy)
            readCopyName(event.name, transfer);
        ownerOf(event).transfers.push_back(transfer);
    }
}

void JsonEvents::addRange(const JsonEvent& event, TimeNs startNs, DurationNs durationNs, RangeKind kind)
{
    const auto [pid, thread] = m_rows.rowOf(event);
    TraceProcess& process = m_rows.process(pid);
    std::deque<RangeRecord>& ranges = process.ranges;
    // Old files have operators in the order of their ends, and new ones in that of their starts.
    const auto order = static_cast<std::uint32_t>(ranges.size());
    ranges.push_back({startNs, durationNs, m_trace.names.id(event.name),
                      event.hostThread.empty() ? thread : rowNumber(event.hostThread),
                      event.category == "Operator" ? ~order : order, kind});
    if (kind == RangeKind::Operator)
        ranges.back().arguments = inputsOf(event, m_trace);
    if (const auto number = kind == RangeKind::Operator ? scaledNumber(event.sequence) : std::nullopt)
        process.autogradNodes.push_back({startNs, ranges.back().thread, ranges.back().name,
                                         static_cast<std::uint32_t>(*number), smallNumber(event.forwardThread)});
    if (kind == RangeKind::Operator && !event.callStack.empty())
        process.callStacks.emplace_back(ranges.back()).name = m_trace.names.id(event.callStack);
}

/// PyTorch writes -1, signed or not, for a stream or a call that does not apply or that it does not know.
void JsonEvents::addWait(const JsonEvent& event)
{
    const auto known = [](std::string_view text) {
        const std::int64_t number = scaledNumber(text).value_or(-1);
        return number >= 0 && number < UINT32_MAX ? std::optional(static_cast<std::uint32_t>(number)) : std::nullopt;
    };
    m_sawWaits = true;
    const std::uint32_t call = smallNumber(event.correlation);
    if (const auto stream = known(event.stream); stream && event.name != "Event Sync")
        m_waits.setStream(call, *stream);
    const auto record = known(event.awaitedCall);
    if (const auto stream = known(event.awaitedStream); record && stream) {
        m_waits.setAwaited(call, *record);
        m_waits.setStream(*record, *stream);
    }
}

void JsonEvents::finish()
{
    m_trace.untimedEvents += m_begun;
    TraceProcess gpu = std::move(m_trace.process(gpuKey));
    m_trace.processes.erase(gpuKey);
    m_arguments.complete(gpu);
    const bool xla = m_rows.finish(gpu);
    if (m_sawTimedOperators)
        m_trace.notices.push_back({"trace-without-kernels",
                                   "This trace is from the legacy torch.autograd.profiler, which times operators and "
                                   "sees no kernels. Their GPU times are the rows of \"CUDA functions\". Profile with "
                                   "torch.profiler to get kernels."});
    if (m_trace.start.producer.empty())
        m_trace.start.producer = m_sawCategories ? "the PyTorch profiler"
                                 : xla           ? "the XLA profiler"
                                                 : "Trace Event JSON";
    if (gpu.kernels.empty() && gpu.transfers.empty() && gpu.allocations.empty() && gpu.allocationFailures.empty())
        return;
    const auto busiest = std::ranges::max_element(m_trace.processes, {}, [](const auto& entry) {
        return std::pair(entry.second.calls.size(), entry.second.ranges.size());
    });
    TraceProcess& launcher = busiest != m_trace.processes.end() ? busiest->second : m_trace.process(0);
    moveAll(gpu.kernels, launcher.kernels);
    moveAll(gpu.transfers, launcher.transfers);
    moveAll(gpu.allocations, launcher.allocations);
    moveAll(gpu.tensorTotals, launcher.tensorTotals);
    moveAll(gpu.allocationFailures, launcher.allocationFailures);
    moveAll(gpu.ranges, launcher.ranges);
    if (m_sawWaits)
        m_waits.complete(m_trace, launcher);
}

} // namespace wg
