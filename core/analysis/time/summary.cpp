#include "core/analysis/time/summary.h"

#include "core/store/type_sums.h"

#include <fmt/core.h>

namespace wg {
namespace {

/// A query of the busy index sweeps thousands of events, and a run can have as many pauses. A pause holds few.
DurationNs busyDuringPause(const Run& run, DeviceId device, std::span<const Row* const> rows, TimeRange pause)
{
    std::size_t count = 0;
    DurationNs onlyNs = 0;
    for (const Row* row : rows) {
        for (Row::Cursor at = row->from(pause.begin); count < 2 && !at.atEnd() && at.startNs() < pause.end; at.next()) {
            onlyNs = at.event().range().intersected(pause).length();
            ++count;
        }
    }
    return count < 2 ? onlyNs : run.busyTime(device, pause).anyNs;
}

GpuTime timeOf(const Run& run, DeviceId device, TimeRange range, TimeRange work, const std::vector<TimeRange>& pauses)
{
    const BusyTime busy = run.busyTime(device, range);
    GpuTime time{.device = device, .kernelNs = busy.kernelNs, .transferNs = busy.anyNs - busy.kernelNs};
    time.idleNs = work.intersected(range).length() - busy.anyNs;
    time.outsideNs = range.length() - work.intersected(range).length();
    const std::vector<const Row*> rows = run.gpuRows(device);
    for (const TimeRange pause : pauses) {
        const DurationNs withinWorkNs = pause.intersected(work).length();
        const DurationNs busyNs = busyDuringPause(run, device, rows, pause);
        time.pausedNs += pause.length() - busyNs;
        time.idleNs -= withinWorkNs - busyNs;
        time.outsideNs -= pause.length() - withinWorkNs;
    }
    return time;
}

} // namespace

Summary summarize(const Run& run, TimeRange range)
{
    Summary summary;
    const std::vector<TypeSum> sums = sumGpuWork(run, range);
    for (std::size_t i = 0; i < sums.size(); ++i) {
        const EventType& type = run.types[i];
        if (type.kind == EventKind::Kernel) {
            summary.kernels += sums[i].count;
            accumulate(summary.kernelTimeNs, sums[i].totalNs);
        } else if (type.transfer == TransferKind::Memset) {
            summary.memsets += sums[i].count;
        } else {
            summary.memcpys += sums[i].count;
            summary.memcpyBytes += sums[i].bytes;
            accumulate(summary.memcpyTimeNs, sums[i].totalNs);
        }
    }

    const TimeRange shown = range.intersected(run.span);
    const std::vector<TimeRange> pauses = pausesIn(run, shown);
    for (std::size_t i = 0; i < run.devices.size(); ++i) {
        if (const auto work = workSpan(run, DeviceId(i))) {
            summary.gpus.push_back(timeOf(run, DeviceId(i), shown, *work, pauses));
            accumulate(summary.gpuBusyNs, summary.gpus.back().busyNs());
        }
    }
    summary.wallNs = shown.length();
    for (const TimeRange pause : pauses)
        summary.pausedNs += pause.length();
    summary.processes = run.processes.size();
    summary.complete = run.state == RunState::Complete;
    for (const Loss& loss : run.losses)
        summary.lostRecords += loss.range.begin < range.end && loss.range.end >= range.begin ? loss.count : 0;
    return summary;
}

std::optional<TimeRange> workSpan(const Run& run, DeviceId device)
{
    std::optional<TimeRange> span;
    for (const Row* row : run.gpuRows(device)) {
        if (!row->empty())
            span = span.value_or(row->range()).united(row->range());
    }
    return span;
}

std::vector<Pause> pausesAndLosses(const Run& run, TimeRange range)
{
    std::vector<Pause> parts;
    const auto add = [&](Pause pause) {
        pause.range = pause.range.intersected(range);
        if (!pause.range.empty())
            parts.push_back(pause);
    };
    std::ranges::for_each(run.pauses, add);
    const std::size_t sorted = parts.size();
    for (const Loss& loss : run.losses) {
        if (loss.cause == LossCause::SlowReader || loss.cause == LossCause::NotWritten)
            add({loss.range, loss.process});
    }
    if (parts.size() > sorted)
        std::ranges::sort(parts, {}, [](const Pause& pause) { return pause.range.begin; });
    return parts;
}

std::vector<TimeRange> pausesIn(const Run& run, TimeRange range)
{
    std::vector<TimeRange> merged;
    for (const Pause& pause : pausesAndLosses(run, range)) {
        const TimeRange part = pause.range;
        if (!merged.empty() && part.begin <= merged.back().end)
            merged.back() = merged.back().united(part);
        else
            merged.push_back(part);
    }
    return merged;
}

std::string deviceLabel(const Run& run, DeviceId device)
{
    // Ranks that each see one GPU all call theirs 0.
    const Device& gpu = run[device];
    const auto sameOrdinal = std::count_if(run.devices.begin(), run.devices.end(),
                                           [&](const Device& other) { return other.ordinal == gpu.ordinal; });
    const std::string number = fmt::format("GPU {}", sameOrdinal > 1 ? device.index() : gpu.ordinal);
    return gpu.name.empty() ? number : number + ": " + gpu.name;
}

std::string processLabel(const Run& run, ProcessId process)
{
    const Process& p = run[process];
    return fmt::format("{}{} (pid {})", p.rank >= 0 ? fmt::format("rank {} · ", p.rank) : "",
                       p.name.empty() ? "process" : p.name, p.pid);
}

} // namespace wg
