#include "core/analysis/time/summary.h"

#include "core/store/type_sums.h"

#include <fmt/format.h>

namespace wg {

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
    const Coverage& coverage = Coverage::of(run);
    for (std::size_t i = 0; i < run.devices.size(); ++i) {
        if (coverage.workSpan(DeviceId(i))) {
            summary.gpus.push_back(coverage.gpuTime(DeviceId(i), shown));
            accumulate(summary.gpuBusyNs, summary.gpus.back().busyNs());
        }
    }
    summary.wallNs = shown.length();
    summary.pausedNs = coverage.unobserved().lengthWithin(shown);
    summary.processes = coverage.cudaProcesses();
    summary.complete = run.isComplete();
    summary.hasGpuTimes = !run.kernels.empty() || std::ranges::none_of(run.losses, [](const Loss& loss) {
        return loss.cause == LossCause::NotDelivered;
    });
    for (const Loss& loss : run.losses)
        summary.lostRecords += loss.range.begin < range.end && loss.range.end >= range.begin ? loss.count : 0;
    return summary;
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
