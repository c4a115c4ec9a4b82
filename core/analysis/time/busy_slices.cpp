#include "core/analysis/time/busy_slices.h"

#include <cmath>

namespace wg {

std::vector<BusySlice> busySlices(const Run& run, TimeRange range, std::size_t count)
{
    std::vector<DeviceId> working;
    for (std::size_t i = 0; i < run.devices.size(); ++i) {
        if (Coverage::of(run).workSpan(DeviceId(i)))
            working.emplace_back(i);
    }
    const TimeRange shown = range.intersected(run.span);
    const DurationNs stepNs = (shown.length() - 1) / static_cast<DurationNs>(count) + 1;
    std::vector<BusySlice> slices;
    for (TimeNs from = shown.begin; from < shown.end && !working.empty(); from += stepNs) {
        BusySlice slice{{from, std::min(from + stepNs, shown.end)}};
        const double availableNs = static_cast<double>(slice.range.length()) * static_cast<double>(working.size());
        for (const DeviceId device : working) {
            const BusyTime busy = run.busyTime(device, slice.range);
            slice.kernels += static_cast<double>(busy.kernelNs) / availableNs;
            slice.transfers += static_cast<double>(busy.anyNs - busy.kernelNs) / availableNs;
        }
        slices.push_back(slice);
    }
    return slices;
}

double busyShare(const Summary& summary)
{
    double availableNs = 0;
    for (const GpuTime& gpu : summary.gpus)
        availableNs += static_cast<double>(summary.wallNs - gpu.unobservedNs);
    return availableNs > 0 ? static_cast<double>(summary.gpuBusyNs) / availableNs : NAN;
}

GpuTime meanOf(std::span<const GpuTime> gpus)
{
    GpuTime mean;
    for (const auto part : {&GpuTime::kernelNs, &GpuTime::transferNs, &GpuTime::idleNs, &GpuTime::outsideNs,
                            &GpuTime::pausedNs, &GpuTime::unknownNs, &GpuTime::unobservedNs}) {
        double sum = 0;
        for (const GpuTime& gpu : gpus)
            sum += static_cast<double>(gpu.*part);
        mean.*part = std::llround(sum / static_cast<double>(gpus.size()));
    }
    return mean;
}

} // namespace wg
