#include "core/analysis/time/copied_bytes.h"
#include "core/analysis/time/notices.h"
#include "core/analysis/time/summary.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/format/cupti_release.h"
#include "core/tables/sections.h"
#include "core/tables/text_layout.h"

#include <fmt/core.h>

namespace wg {
namespace {

std::string describeGpu(const Run& run, const GpuTime& gpu, DurationNs wallNs)
{
    std::vector<std::string> parts;
    for (const auto& [name, ns] : {std::pair{"kernels", gpu.kernelNs},
                                   {"copies", gpu.transferNs},
                                   {"idle", gpu.idleNs},
                                   {"start-up and exit", gpu.outsideNs},
                                   {"profiler pauses", gpu.pausedNs}}) {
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
    text += labelledLine("Run", fmt::format("{}, {}; it {}", formatDuration(static_cast<double>(summary.wallNs)),
                                            formatCounted(summary.processes, "CUDA process", "CUDA processes"),
                                            describeEnd(run)));
    text += labelledLine("Kernels", fmt::format("{}, {}", formatCounted(summary.kernels, "launch", "launches"),
                                                formatDuration(static_cast<double>(summary.kernelTimeNs))));
    if (summary.memcpys > 0)
        text += labelledLine("Copies", fmt::format("{}, {}, {}", formatCount(summary.memcpys), copiedText(summary),
                                                   formatDuration(static_cast<double>(summary.memcpyTimeNs))));
    for (const GpuTime& gpu : summary.gpus)
        text += describeGpu(run, gpu, summary.wallNs);
    return text;
}

} // namespace

Table summarySection(const Run& run, const ReportOptions& /*options*/)
{
    const Summary summary = summarize(run);
    Table table{.title = "Summary", .rows = {{}}, .single = true, .text = summaryText(run, summary)};
    const auto add = [&](const char* key, Cell value) {
        table.columns.push_back({key});
        table.rows[0].push_back(std::move(value));
    };
    add("kernels", integer(summary.kernels));
    add("kernel_time_ns", summary.kernelTimeNs);
    add("memcpys", integer(summary.memcpys));
    add("gpu_busy_ns", summary.gpuBusyNs);
    add("wall_ns", summary.wallNs);
    add("processes", integer(summary.processes));
    add("complete", summary.complete);
    add("lost_records", integer(summary.lostRecords));
    add("memcpy_bytes", knowsCopiedBytes(summary) ? Cell(integer(summary.memcpyBytes)) : Cell());
    add("memcpy_time_ns", summary.memcpyTimeNs);
    add("memsets", integer(summary.memsets));
    add("paused_ns", summary.pausedNs);
    add("gpus", integer(summary.gpus.size()));
    add("gpu", textOrNull(summary.gpus.empty() ? "" : run[summary.gpus[0].device].name));
    const auto traced =
        std::find_if(run.processes.begin(), run.processes.end(), [](const Process& p) { return p.cuptiVersion != 0; });
    add("cupti", textOrNull(traced != run.processes.end() ? cuptiRelease(traced->cuptiVersion) : ""));
    add("driver", textOrNull(run.start.driver));
    add("command", textOrNull(shellQuote(run.start.command)));
    add("exit_code", run.end && run.end->signal == 0 && !run.wasImported() ? integer(run.end->exitCode) : Cell());
    add("signal", run.end && run.end->signal != 0 ? integer(run.end->signal) : Cell());
    return table;
}

Table noticesSection(const Run& run, const ReportOptions& /*options*/)
{
    constexpr std::array severities{"info", "warning", "error"};
    Table table{.title = "Notices", .columns = {{"code"}, {"message"}, {"severity"}}};
    std::string text;
    for (const NoticeRecord& notice : noticesOf(run)) {
        const std::string severity = severities.at(static_cast<std::size_t>(notice.severity));
        table.rows.push_back({notice.code, notice.message, severity});
        text += labelledLine(severity, notice.message);
    }
    table.text = text;
    return table;
}

} // namespace wg
