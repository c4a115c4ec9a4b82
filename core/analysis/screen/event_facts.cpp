#include "core/analysis/screen/event_facts.h"

#include "core/analysis/kernels/occupancy.h"
#include "core/analysis/operators/module_totals.h"
#include "core/analysis/screen/carried_ranges.h"
#include "core/analysis/stacks/carried_stacks.h"
#include "core/analysis/stacks/stack_frames.h"
#include "core/analysis/time/copied_bytes.h"
#include "core/analysis/time/summary.h"
#include "core/base/units.h"
#include "core/format/names/communication.h"
#include "core/store/launch_links.h"

#include <fmt/format.h>
#include <utility>

namespace wg {
namespace {

std::string duration(DurationNs ns)
{
    return formatDuration(static_cast<double>(ns));
}

std::string withShare(DurationNs part, DurationNs whole)
{
    return duration(part) + " (" + formatPercent(static_cast<double>(part) / static_cast<double>(whole)) + ')';
}

std::string dimensions(std::uint32_t x, std::uint32_t y, std::uint32_t z)
{
    return formatCount(x) + (y > 1 || z > 1 ? " × " + formatCount(y) : "") + (z > 1 ? " × " + formatCount(z) : "");
}

const char* kindName(const EventType& type)
{
    constexpr std::array ranges{"NVTX range",  "NVTX range",    "NVTX mark",     "Operator", "Python call",
                                "Driver",      "Pause",         "Driver",        "Module",   "MPI call",
                                "MPI request", "OpenMP region", "OpenMP barrier"};
    static_assert(ranges.size() == static_cast<std::size_t>(RangeKind::OpenMpWait) + 1);
    switch (type.kind) {
    case EventKind::Kernel:
        return type.replayed ? "Kernel, replayed for counters" : "Kernel";
    case EventKind::Transfer:
        return "Transfer";
    case EventKind::Call:
        return "CUDA call";
    case EventKind::Range:
        return ranges.at(static_cast<std::size_t>(type.range));
    default:
        return type.waiting ? "Host sample, waiting" : "Host sample, running";
    }
}

void addKernelFacts(const Run& run, KernelId kernel, std::vector<Fact>& facts)
{
    const ShapeRecord& shape = run[kernel].shape;
    if (shape.registers > 0) {
        facts.push_back({"Registers", formatCount(shape.registers) + " a thread"});
        facts.push_back(
            {"Shared memory", formatBytes(static_cast<double>(shape.staticSharedBytes) + shape.dynamicSharedBytes)});
    }
    if (const auto occupancy = occupancyOf(run, kernel))
        facts.push_back({"Occupancy", "up to " + formatPercent(occupancy->theoretical)});
}

/// The innermost range on the call's thread.
StringId rangeAround(const Run& run, const Event& call)
{
    StringId name;
    if (const Lane* ranges = laneOfThread(run, run[run[call.type].lane], LaneKind::Ranges)) {
        for (const Row& row : ranges->rows) {
            if (const auto range = row.lastBefore(call.startNs + 1); range && range->endNs() > call.startNs)
                name = run[range->type].name;
        }
    }
    return name;
}

void addWorkFacts(const Run& run, const Event& work, std::vector<Fact>& facts)
{
    const EventType& type = run[work.type];
    facts.push_back({"Stream", std::to_string(type.stream) + (type.inGraph ? ", in a graph" : "")});
    const auto launch = launchOf(run, work);
    if (!launch)
        return;
    facts.push_back({"Launched by", run[run[launch->type].name]});
    facts.push_back({"After launch", duration(std::max<DurationNs>(work.startNs - launch->startNs, 0))});
    if (const StringId range = rangeAround(run, *launch); range.valid())
        facts.push_back({"NVTX range", run[range]});
}

void addCallFacts(const Run& run, const Event& call, std::vector<Fact>& facts)
{
    if (const StringId range = rangeAround(run, call); range.valid())
        facts.push_back({"NVTX range", run[range]});
    const std::vector<Event> work = workOf(run, call);
    if (work.empty())
        return;
    TimeRange span = work.front().range();
    for (const Event& event : work)
        span = span.united(event.range());
    facts.push_back({"GPU work", work.size() == 1 ? run[run[work.front().type].name]
                                                  : formatCount(work.size()) + " kernels and transfers"});
    facts.push_back({"On the GPU", duration(span.length())});
    facts.push_back({"Began after", duration(std::max<DurationNs>(span.begin - call.startNs, 0))});
}

const char* causeSentence(GapCause cause)
{
    constexpr std::array<const char*, gapCauseCount> sentences{
        "The thread that launched the next work was running or waiting outside CUDA.",
        "The thread that launched the next work was inside launch or synchronisation calls.",
        "The thread that launched the next work was inside a copy call.",
        "The thread that launched the next work was allocating or freeing memory.",
        "The driver was loading or compiling code.",
        "The next work was already launched: it waited for an event, or for another process.",
        "The profiler held the program up, or was not capturing."};
    return sentences.at(static_cast<std::size_t>(cause));
}

bool isKnown(const GapExplanation& explanation)
{
    return explanation.launch || explanation.cause == GapCause::Paused;
}

std::string causeText(const Run& run, const GapExplanation& explanation)
{
    std::string cause = causeName(explanation.cause);
    if (explanation.cause == GapCause::Paused || explanation.cause == GapCause::Queued)
        return cause;
    if (explanation.cause == GapCause::HostCode && explanation.stack.valid())
        return cause + " in " + describeStack(run, explanation.stack);
    return cause + (explanation.range.valid() ? " in " + run[explanation.range] : "");
}

void addCarriedStack(const Run& run, const EventType& type, Facts& about)
{
    const auto* parts = CarriedStacks::of(run).find(type);
    if (!parts)
        return;
    about.stack = run[parts->front().type].stack;
    const std::string place = describeStack(run, about.stack);
    const bool hasOthers = std::ranges::any_of(
        *parts, [&](const CarriedStacks::Part& part) { return describeStack(run, run[part.type].stack) != place; });
    about.facts.push_back({"In detailed steps", (hasOthers ? "called most from " : "called from ") + place});
}

void addOperatorFacts(const Run& run, Facts& about)
{
    const Origin& origin = Origins::of(run)[about.stack];
    if (origin.compiled.valid()) {
        about.facts.push_back({"Operator", run[origin.compiled].sources});
    } else if (origin.call.valid()) {
        const FrameRecord& frame = run[run[origin.call].frame];
        about.facts.push_back({"Operator", frame.function + ' ' + describeTensors(inputsOf(frame))});
    }
    if (origin.forward.valid())
        about.facts.push_back({"Backward of", run[origin.forward].function});
    if (origin.module.valid())
        about.facts.push_back({"Module", std::string(moduleNameOf(run, origin))});
}

void addPayloadFacts(const Run& run, const Event& range, std::vector<Fact>& facts)
{
    const EventType& type = run[range.type];
    if (range.bytes != 0)
        facts.push_back({"Size", formatBytes(static_cast<double>(range.bytes))});
    // A message's number also holds its tag.
    if (range.sequence() != 0 && !run.numberArgument(type, argument::toRank) &&
        !run.numberArgument(type, argument::fromRank))
        facts.push_back({"Number", formatCount(range.sequence())});
    for (const Argument& each : run.argumentsOf(type)) {
        std::string label = run[each.name];
        const bool isId = label == argument::communicator || label == nccl_field::communicator;
        if (!label.empty())
            label[0] = static_cast<char>(std::toupper(static_cast<unsigned char>(label[0])));
        facts.push_back({label, each.text.valid() ? run[each.text]
                                : isId            ? communicatorName(each.number)
                                                  : std::to_string(each.number)});
    }
}

} // namespace

std::string eventLabel(const Run& run, TypeId type)
{
    if (run[type].kind != EventKind::HostSample)
        return run[run[type].name];
    return run[type].stack.valid() ? describeStack(run, run[type].stack) : "no stack";
}

Facts briefFacts(const Run& run, const Event& event, bool projected)
{
    const EventType& type = run[event.type];
    Facts about{.kind = kindName(type) + std::string(projected ? " on the GPU" : ""),
                .title = eventLabel(run, event.type),
                .facts = {{"Duration", duration(event.durationNs)}, {"Start", formatMoment(event.startNs)}},
                .stack = type.stack};
    if (projected && isCarried(run, event))
        about.facts.push_back({"Name", "carried over from the same launches in a detailed step"});
    if (type.stack.valid() && type.kind != EventKind::HostSample)
        about.facts.push_back({"Called from", describeStack(run, type.stack)});
    if (type.kind == EventKind::Kernel) {
        const Kernel& kernel = run[type.kernel];
        about.text = run[kernel.name];
        if (const ShapeRecord& shape = kernel.shape; kernel.blocks() > 0) {
            about.facts.push_back({"Grid", dimensions(shape.gridX, shape.gridY, shape.gridZ)});
            about.facts.push_back({"Block", dimensions(shape.blockX, shape.blockY, shape.blockZ)});
        }
    } else if (type.kind == EventKind::Range && type.range != RangeKind::Operator && !projected) {
        addPayloadFacts(run, event, about.facts);
    } else if (type.kind == EventKind::Transfer) {
        const auto bytes = static_cast<double>(event.bytes);
        about.facts.push_back({"Size", bytes > 0 ? formatBytes(bytes) : "not in the trace"});
        if (bytes > 0 && event.durationNs > 0)
            about.facts.push_back(
                {"Rate", formatQuantity(bytes * second / static_cast<double>(event.durationNs), "B/s")});
    }
    return about;
}

Facts eventFacts(const Run& run, const Event& event, bool projected)
{
    Facts about = briefFacts(run, event, projected);
    const EventType& type = run[event.type];
    const Lane& lane = run[type.lane];
    if (type.kind == EventKind::Kernel)
        addKernelFacts(run, type.kernel, about.facts);
    if (lane.isGpu())
        addWorkFacts(run, event, about.facts);
    else
        about.facts.push_back({"Thread", threadLabel(run, lane)});
    if (type.kind == EventKind::Call)
        addCallFacts(run, event, about.facts);
    if (lane.isGpu() && !type.stack.valid())
        addCarriedStack(run, type, about);
    addOperatorFacts(run, about);
    for (const Argument& each : run.argumentsOf(type))
        about.facts.push_back({run[each.name], each.text.valid() ? run[each.text] : std::to_string(each.number)});
    if (projected)
        about.text = "From the start to the end of the GPU work that was launched inside this range.";
    if (run.processes.size() > 1)
        about.facts.push_back({"Process", processLabel(run, lane.process)});
    return about;
}

Facts gapFacts(const Run& run, const Gap& gap)
{
    const GapExplanation why = explainGap(run, gap);
    Facts about{"GPU idle",
                isKnown(why) ? causeText(run, why) : "cause not known",
                isKnown(why) ? causeSentence(why.cause) : "The call that launched the next work was not traced.",
                {{"Duration", duration(gap.range.length())}, {"Start", formatMoment(gap.range.begin)}},
                why.stack};
    about.facts.push_back({"Next work", run[run[gap.next.type].name]});
    if (why.launch)
        about.facts.push_back({"Thread", threadLabel(run, run[run[why.launch->type].lane])});
    if (why.range.valid())
        about.facts.push_back({"Host was in", run[why.range]});
    if (why.call.valid()) {
        about.facts.push_back({"Main CUDA call", run[why.call]});
        about.facts.push_back({"Time in it", withShare(why.callNs, gap.range.length())});
    }
    return about;
}

Facts rangeFacts(const Run& run, TimeRange range)
{
    const Summary summary = summarize(run, range);
    Facts about{"Time range",
                duration(range.length()),
                "The overview, the kernel table and the flame graph show only this range.",
                {{"From", formatMoment(range.begin)},
                 {"To", formatMoment(range.end)},
                 {"Kernels", formatCount(summary.kernels)},
                 {"Kernel time", duration(summary.kernelTimeNs)},
                 {"Copies", formatCount(summary.memcpys)},
                 {"Copied", copiedText(summary)}}};
    for (const GpuTime& gpu : summary.gpus)
        about.facts.push_back(
            {fmt::format("GPU {} busy", gpu.device.index()), withShare(gpu.busyNs(), range.length())});
    return about;
}

std::string quickGapCause(const Run& run, const Gap& gap)
{
    constexpr std::size_t maxBlocksInside = 1;
    std::size_t inside = 0;
    for (const Lane& lane : run.lanes) {
        for (const Row& row : lane.isGpu() ? std::span<const Row>() : lane.rows)
            inside += std::max<std::size_t>(row.partsNear(gap.range).size(), 2) - 2;
    }
    if (inside > maxBlocksInside)
        return {};
    const GapExplanation why = explainGap(run, gap);
    return isKnown(why) ? causeText(run, why) : "";
}

std::vector<std::string> stackLines(const Run& run, StackId stack, std::size_t maxLines)
{
    std::vector<std::string> lines;
    for (; stack.valid() && lines.size() < maxLines; stack = run[stack].parent) {
        if (const FrameView frame = viewOf(run[run[stack].frame]);
            frame.role != FrameRole::Plumbing && frame.role != FrameRole::Cuda)
            lines.push_back(frame.label());
    }
    return lines;
}

std::string formatMoment(TimeNs time)
{
    const TimeNs size = std::abs(time);
    std::string text = fmt::format("{}{}", time < 0 ? "-" : "", size / second);
    const char* separator = ".";
    for (DurationNs unit = millisecond; unit > 0 && size % (unit * 1000) != 0; unit /= 1000)
        text += fmt::format("{}{:03}", std::exchange(separator, " "), size / unit % 1000);
    return text + " s";
}

std::string threadLabel(const Run& run, const Lane& hostLane)
{
    const Process& process = run[hostLane.process];
    const auto name = process.threadNames.find(hostLane.number);
    // A thread that was never named has its process's name.
    if (name != process.threadNames.end() && !name->second.empty() && !process.name.starts_with(name->second))
        return name->second;
    return hostLane.number == process.pid ? "main thread" : "thread " + std::to_string(hostLane.number);
}

} // namespace wg
