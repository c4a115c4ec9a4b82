#include "core/advice/advice_notices.h"

#include "core/advice/evidence.h"
#include "core/analysis/hotspots/hotspots.h"
#include "core/analysis/hotspots/source_lines.h"
#include "core/base/units.h"
#include "core/code/nvdisasm_search.h"

#include <fmt/format.h>

namespace wg {

std::vector<NoticeRecord> adviceNotices(const Run& run)
{
    constexpr double smallestKernelShare = 0.05;
    const Worker* busiest = Coverage::of(run).busiest();
    if (run.sampleIntervals.empty() || !busiest)
        return {};
    // Kernels that are a small part of the run could save little, and a run that is too short has a verdict of its own.
    const GpuTime time = Coverage::of(run).gpuTime(busiest->device, busiest->span);
    const auto kernelNs = static_cast<double>(time.kernelNs);
    if (kernelNs < std::max(shortestJudgedNs, smallestKernelShare * static_cast<double>(time.busyNs() + time.idleNs)))
        return {};
    double unsampled = 0;
    double withoutCode = 0;
    double withCode = 0;
    const Hotspots hot = hotspots(run);
    for (const HotFunction& function : hot.functions) {
        if (function.profile.kernels.empty() || isLibrary(run, function.profile.kernels.front()))
            continue;
        (function.samples() < enoughSamples ? unsampled
         : cubinImage(run, function.names)  ? withCode
                                            : withoutCode) += function.share;
    }
    std::vector<NoticeRecord> notices;
    const auto add = [&](double share, std::string_view why) {
        if (share >= notableUnjudgedShare)
            notices.push_back(
                {"not-judged",
                 fmt::format("The advice does not judge the code of kernels with {} of the kernel time, because {}.",
                             formatPercent(share), why),
                 Severity::Info});
    };
    add(unsampled,
        fmt::format("they have too few PC samples. {}, or lower `--sampling-period`",
                    run.isPlanned("hotspots") ? "Record with `--collect trace,hotspots`" : "Run for longer"));
    add(withoutCode, "the recording lacks their cubins");
    if (withCode >= notableUnjudgedShare && !findNvdisasm())
        add(withCode, std::string("nvdisasm was not found. ") + nvdisasmFix);
    return notices;
}

} // namespace wg
