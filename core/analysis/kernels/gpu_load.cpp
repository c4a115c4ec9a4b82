#include "core/analysis/kernels/gpu_load.h"

#include "core/analysis/kernels/kernel_throughput.h"
#include "core/analysis/kernels/occupancy.h"
#include "core/analysis/time/summary.h"
#include "core/base/name_pattern.h"
#include "core/format/names/track_names.h"
#include "core/store/type_sums.h"

namespace wg {
namespace {

/// A GPU's tracks over a range, less the time in which nothing was recorded.
class ObservedTracks {
public:
    ObservedTracks(const Run& run, DeviceId device, TimeRange range)
        : m_run(run), m_device(device), m_range(range),
          m_observed(IntervalSet({range}).without(Coverage::of(run).gaps(device).unobserved))
    {}

    std::optional<double> mean(std::string_view name, double scale = 1, DurationNs shortestBesidePauseNs = 0) const
    {
        const Track* track = m_run.track(name, m_device);
        double sum = 0;
        double weight = 0;
        for (const TimeRange range : m_observed.ranges()) {
            if (range != m_range && range.length() < shortestBesidePauseNs)
                continue;
            if (const auto value = track ? trackMean(*track, range) : std::nullopt) {
                sum += *value * static_cast<double>(range.length());
                weight += static_cast<double>(range.length());
            }
        }
        return weight > 0 ? std::optional(scale * sum / weight) : std::nullopt;
    }

    /// The values in force at some time in the range.
    std::vector<float> values(std::string_view name) const
    {
        std::vector<float> found;
        const Track* track = m_run.track(name, m_device);
        for (std::size_t i = 0; track && i < track->points.size() && track->points[i].timeNs < m_range.end; ++i) {
            if (track->points[i].timeNs <= m_range.begin)
                found.clear();
            found.push_back(track->points[i].value);
        }
        return found;
    }

    std::optional<double> peak(std::string_view name) const
    {
        const std::vector<float> all = values(name);
        return all.empty() ? std::nullopt : std::optional<double>(*std::max_element(all.begin(), all.end()));
    }

private:
    const Run& m_run;
    DeviceId m_device;
    TimeRange m_range;
    IntervalSet m_observed;
};

void addTelemetry(const Run& run, GpuLoad& load)
{
    const ObservedTracks time(run, load.device, load.range);
    const bool sampled = run.track(track::pmSmActivity, load.device) != nullptr;
    // NVML reports an average of the recent past, which says nothing about a shorter stretch.
    if (load.range.length() >= second)
        load.utilisation = time.mean(track::utilisation, 0.01, second);
    const DurationNs shortestNs = sampled ? 0 : 500 * millisecond;
    load.smActivity = time.mean(sampled ? track::pmSmActivity : track::smActivity, 0.01, shortestNs);
    load.occupancy = time.mean(sampled ? track::pmOccupancy : track::smOccupancy, 0.01, shortestNs);
    load.meanPowerWatts = time.mean(track::power);
    load.meanSmClockHz = time.mean(track::smClock);
    load.peakTemperature = time.peak(track::temperature);
    load.peakMemoryBytes = time.peak(track::memoryUsed);
    const auto bounded = [](double value) { return value > 0 && value < 0x1p24 ? value : 0; };
    load.otherProcesses = static_cast<int>(bounded(time.peak(track::otherProcesses).value_or(0)));
    std::uint32_t mask = 0;
    for (const float value : time.values(track::throttleReasons))
        mask |= static_cast<std::uint32_t>(bounded(value));
    load.throttleReasons = throttleReasonNames(mask);
}

void addTrace(const Run& run, const std::vector<TypeSum>& sums, const GpuTime& time, GpuLoad& load)
{
    std::map<KernelId, double> kernelNs;
    for (std::size_t i = 0; i < sums.size(); ++i) {
        if (const EventType& type = run.types[i];
            type.kind == EventKind::Kernel && type.device == load.device && sums[i].count > 0)
            kernelNs[type.kernel] += static_cast<double>(sums[i].totalNs);
    }
    double smNs = 0;
    double warpNs = 0;
    double communicationNs = 0;
    bool shapesKnown = true;
    for (const auto& [kernel, ns] : kernelNs) {
        if (isCommunicationKernel(run[run[kernel].name])) {
            communicationNs += ns;
        } else if (const std::optional<Occupancy> occupancy = occupancyOf(run, kernel)) {
            smNs += ns * occupancy->smShare;
            warpNs += ns * occupancy->fill;
        } else {
            shapesKnown = false;
        }
    }
    // Kernels that overlap cannot together fill more than the time in which any ran.
    const auto spanNs = static_cast<double>(
        std::max<DurationNs>(time.busyNs() + time.idleNs + time.unknownNs + time.pausedNs - time.unobservedNs, 1));
    load.kernelShare = static_cast<double>(time.kernelNs) / spanNs;
    load.communicationShare = std::min(communicationNs / spanNs, load.kernelShare);
    if (shapesKnown) {
        load.realLoad = std::min(smNs / spanNs, load.kernelShare);
        load.warpFill = std::min(warpNs / spanNs, load.kernelShare);
    }
}

} // namespace

std::vector<GpuLoad> gpuLoads(const Run& run, TimeRange range)
{
    std::vector<GpuLoad> loads;
    const std::vector<TypeSum> sums = sumGpuWork(run, range);
    for (const GpuTime& time : summarize(run, range).gpus) {
        GpuLoad load{time.device, Coverage::of(run).workSpan(time.device).value_or(TimeRange{}).intersected(range)};
        if (load.range.empty())
            continue;
        addTrace(run, sums, time, load);
        addTelemetry(run, load);
        loads.push_back(std::move(load));
    }
    return loads;
}

std::vector<std::string> throttleReasonNames(std::uint32_t mask)
{
    // NVML's bits. Those for an idle GPU and for clocks that the user has set are no news.
    constexpr auto reasons = std::to_array<std::pair<std::uint32_t, const char*>>({{0x04, "power cap"},
                                                                                   {0x08, "hardware slowdown"},
                                                                                   {0x10, "sync boost"},
                                                                                   {0x60, "temperature"},
                                                                                   {0x80, "power brake"}});
    std::vector<std::string> names;
    for (const auto& [bits, name] : reasons) {
        if ((mask & bits) != 0)
            names.emplace_back(name);
    }
    return names;
}

} // namespace wg
