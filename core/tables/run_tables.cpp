#include "core/tables/run_tables.h"

#include "core/advice/advice_notices.h"
#include "core/analysis/kernels/gpu_load.h"
#include "core/analysis/time/copied_bytes.h"
#include "core/analysis/time/notices.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/format/names/cupti_release.h"
#include "core/format/names/track_names.h"
#include "core/store/type_sums.h"
#include "core/tables/text_layout.h"

#include <fmt/format.h>

namespace wg {
namespace {

std::string describeGpu(const Run& run, const GpuTime& gpu, DurationNs wallNs)
{
    std::vector<std::string> parts;
    for (const auto& [name, ns] : {std::pair{"kernels", gpu.kernelNs},
                                   {"copies", gpu.transferNs},
                                   {"idle", gpu.idleNs},
                                   {"start-up and exit", gpu.outsideNs},
                                   {"profiler pauses", gpu.pausedNs},
                                   {"unknown", gpu.unknownNs}}) {
        if (ns > 0)
            parts.push_back(
                fmt::format("{} {}", name, formatPercent(static_cast<double>(ns) / static_cast<double>(wallNs))));
    }
    return labelledLine("GPU", deviceLabel(run, gpu.device).substr(4)) + labelledLine("", join(parts, ", "));
}

std::string summaryText(const Run& run, const Summary& summary)
{
    std::string text;
    if (!run.start.command.empty())
        text += labelledLine("Program", shellQuote(run.start.command));
    if (!run.digests.empty() && summary.gpus.empty())
        return text +
               labelledLine("Run", fmt::format("{}, {}; it {}", formatDuration(static_cast<double>(summary.wallNs)),
                                               formatCounted(run.digests.size(), "digest"), describeEnd(run)));
    text += labelledLine("Run", fmt::format("{}, {}; it {}", formatDuration(static_cast<double>(summary.wallNs)),
                                            formatCounted(summary.processes, "CUDA process", "CUDA processes"),
                                            describeEnd(run)));
    text += labelledLine("Kernels", fmt::format("{}, {}", formatCounted(summary.kernels, "launch", "launches"),
                                                formatDuration(static_cast<double>(summary.kernelTimeNs))));
    if (summary.memcpys > 0)
        text += labelledLine("Copies", fmt::format("{}, {}, {}", formatCount(summary.memcpys), copiedText(summary),
                                                   formatDuration(static_cast<double>(summary.memcpyTimeNs))));
    constexpr std::size_t mostListedGpus = 8;
    if (summary.gpus.size() > mostListedGpus) {
        const auto [least, most] = std::ranges::minmax(summary.gpus, {}, &GpuTime::busyNs);
        return text +
               labelledLine("GPUs",
                            formatCount(summary.gpus.size()) + ", of which these are the most and the least busy") +
               describeGpu(run, most, summary.wallNs) + describeGpu(run, least, summary.wallNs);
    }
    for (const GpuTime& gpu : summary.gpus)
        text += describeGpu(run, gpu, summary.wallNs);
    return text;
}

auto overGpus(DurationNs GpuTime::* part)
{
    return [part](const Summary& summary) {
        DurationNs totalNs = 0;
        for (const GpuTime& gpu : summary.gpus)
            accumulate(totalNs, gpu.*part);
        return totalNs;
    };
}

Cell cuptiOf(const Run& run, const Summary& /*summary*/)
{
    const auto traced = std::ranges::find_if(run.processes, [](const Process& p) { return p.cuptiVersion != 0; });
    return textOrNull(traced != run.processes.end() ? cuptiRelease(traced->cuptiVersion) : "");
}

const char* severityName(const NoticeRecord& notice)
{
    constexpr std::array names{"info", "warning", "error"};
    return names.at(static_cast<std::size_t>(notice.severity));
}

} // namespace

Table summaryTable(ReportContext& context)
{
    static const Fields<Summary> fields{
        {{"kernels"}, [](const Summary& s) { return s.hasGpuTimes ? integer(s.kernels) : Cell(); }},
        {{"kernel_time_ns"}, [](const Summary& s) { return s.hasGpuTimes ? integer(s.kernelTimeNs) : Cell(); }},
        {{"memcpys"}, &Summary::memcpys},
        {{"gpu_busy_ns"}, [](const Summary& s) { return s.hasGpuTimes ? integer(s.gpuBusyNs) : Cell(); }},
        {{"wall_ns"}, &Summary::wallNs},
        {{"processes"}, &Summary::processes},
        {{"complete"}, &Summary::complete},
        {{"lost_records"}, &Summary::lostRecords},
        {{"memcpy_bytes"}, [](const Summary& s) { return knowsCopiedBytes(s) ? integer(s.memcpyBytes) : Cell(); }},
        {{"memcpy_time_ns"}, &Summary::memcpyTimeNs},
        {{"memsets"}, &Summary::memsets},
        {{"paused_ns"}, &Summary::pausedNs},
        {{"gpus"}, [](const Summary& s) { return s.gpus.size(); }},
        {{"gpu"},
         [](const Run& run, const Summary& s) { return textOrNull(s.gpus.empty() ? "" : run[s.gpus[0].device].name); }},
        {{"cupti"}, cuptiOf},
        {{"driver"}, [](const Run& run, const Summary&) { return textOrNull(run.start.driver); }},
        {{"command"}, [](const Run& run, const Summary&) { return textOrNull(shellQuote(run.start.command)); }},
        {{"exit_code"},
         [](const Run& run, const Summary&) {
             return run.end && run.end->signal == 0 && !run.wasImported() ? integer(run.end->exitCode) : Cell();
         }},
        {{"signal"},
         [](const Run& run, const Summary&) {
             return run.end && run.end->signal != 0 ? integer(run.end->signal) : Cell();
         }},
        {{"gpu_idle_ns"}, overGpus(&GpuTime::idleNs)},
        {{"gpu_unknown_ns"}, overGpus(&GpuTime::unknownNs)}};
    const Summary summary = summarize(context.run);
    Table table = tabulateOne("Summary", fields, context.run, summary);
    table.text = summaryText(context.run, summary);
    return table;
}

Table noticesTable(ReportContext& context)
{
    static const Fields<NoticeRecord> fields{
        {{"code"}, &NoticeRecord::code}, {{"message"}, &NoticeRecord::message}, {{"severity"}, severityName}};
    std::vector<NoticeRecord> notices = noticesOf(context.run);
    if (!context.options.forText) // The text report has them under its advice.
        std::ranges::copy(adviceNotices(context.run), std::back_inserter(notices));
    Table table = tabulate("Notices", fields, context.run, notices);
    table.text = "";
    for (const NoticeRecord& notice : notices)
        *table.text += labelledLine(severityName(notice), notice.message);
    return table;
}

Table loadTable(ReportContext& context)
{
    static const Fields<GpuLoad> fields{
        {{"utilisation", "Utilisation", Style::Percent}, &GpuLoad::utilisation},
        {{"kernel_share", "In kernels", Style::Percent}, &GpuLoad::kernelShare},
        {{"real_load", "Real load", Style::Percent}, &GpuLoad::realLoad},
        {{"warp_fill", "Warp fill", Style::Percent}, &GpuLoad::warpFill},
        {{"sm_activity", "SM activity", Style::Percent}, &GpuLoad::smActivity},
        {{"occupancy"}, &GpuLoad::occupancy},
        {{"communication_share", "Collectives", Style::Percent}, &GpuLoad::communicationShare},
        {{"mean_power_w", "Watts", Style::Number}, &GpuLoad::meanPowerWatts},
        {{"mean_sm_clock_hz"}, &GpuLoad::meanSmClockHz},
        {{"peak_temperature_c"}, &GpuLoad::peakTemperature},
        {{"peak_memory_bytes"}, &GpuLoad::peakMemoryBytes},
        {{"throttle_reasons"}, [](const GpuLoad& load) { return textOrNull(join(load.throttleReasons, ", ")); }},
        {{"other_processes"},
         [](const Run& run, const GpuLoad& load) {
             return run.track(track::otherProcesses, load.device) ? integer(load.otherProcesses) : Cell();
         }},
        {{"gpu", "GPU"}, [](const Run& run, const GpuLoad& load) { return deviceLabel(run, load.device); }},
        {{"uuid"}, [](const Run& run, const GpuLoad& load) { return textOrNull(run[load.device].uuid); }}};
    const std::vector<GpuLoad> loads = gpuLoads(context.run);
    Table table = tabulate("GPU load", fields, context.run, loads);
    for (const GpuLoad& load : loads) {
        if (!load.throttleReasons.empty())
            table.note = "Clocks were held down at times, by: " + join(load.throttleReasons, ", ") + '.';
    }
    return table;
}

} // namespace wg
