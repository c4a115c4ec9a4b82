#include "core/record/telemetry.h"

#include "core/format/names/track_names.h"
#include "core/record/nvml_api.h"

#include <algorithm>
#include <array>
#include <span>

namespace wg {
namespace {

/// GPM needs more than 100 ms between two samples.
constexpr DurationNs sampleIntervalNs = 110 * millisecond;

} // namespace

/// The tracks of one GPU. A quantity that the GPU does not report has no track, and a point is written on a change.
class Telemetry::Gpu {
public:
    Gpu(const Nvml& nvml, SourceWriter& out, const DeviceRecord& device)
        : m_nvml(nvml), m_out(out), m_ordinal(device.ordinal)
    {
        out.writeOne(device);
        if (!Nvml::call(nvml.nvmlDeviceGetHandleByUUID, device.uuid.c_str(), &m_handle)) {
            out.notice("telemetry-unavailable", "NVML does not list " + device.name + ", so it has no telemetry.",
                       Severity::Info);
            m_handle = nullptr;
            return;
        }
        if (!Nvml::call(nvml.nvmlDeviceGetDeviceHandleFromMigDeviceHandle, m_handle, &m_card))
            m_card = m_handle;
        nvmlGpmSupport_t support{NVML_GPM_SUPPORT_VERSION, 0};
        if (Nvml::call(nvml.nvmlGpmQueryDeviceSupport, m_handle, &support) && support.isSupportedDevice != 0) {
            for (nvmlGpmSample_t& sample : m_gpm)
                Nvml::call(nvml.nvmlGpmSampleAlloc, &sample);
        }
    }
    Gpu(const Gpu&) = delete;
    Gpu& operator=(const Gpu&) = delete;
    ~Gpu()
    {
        for (nvmlGpmSample_t sample : m_gpm) {
            if (sample)
                Nvml::call(m_nvml.nvmlGpmSampleFree, sample);
        }
    }

    void sample(std::size_t ourProcesses)
    {
        if (!m_handle)
            return;
        sampleGpm();
        const TimeNs now = wallClockNs();
        nvmlUtilization_t utilisation{};
        if (Nvml::call(m_nvml.nvmlDeviceGetUtilizationRates, m_handle, &utilisation))
            add(track::utilisation, now, utilisation.gpu);
        unsigned value = 0;
        if (Nvml::call(m_nvml.nvmlDeviceGetPowerUsage, m_card, &value))
            add(track::power, now, value / 1e3);
        if (Nvml::call(m_nvml.getTemperature, m_card, NVML_TEMPERATURE_GPU, &value))
            add(track::temperature, now, value);
        if (Nvml::call(m_nvml.nvmlDeviceGetFanSpeed, m_card, &value))
            add(track::fan, now, value);
        if (Nvml::call(m_nvml.nvmlDeviceGetClockInfo, m_card, NVML_CLOCK_SM, &value))
            add(track::smClock, now, value * 1e6);
        if (Nvml::call(m_nvml.nvmlDeviceGetClockInfo, m_card, NVML_CLOCK_MEM, &value))
            add(track::memoryClock, now, value * 1e6);
        if (unsigned long long reasons = 0; Nvml::call(m_nvml.getThrottleReasons, m_card, &reasons))
            add(track::throttleReasons, now, static_cast<double>(reasons));
        if (unsigned lanes = 0; Nvml::call(m_nvml.nvmlDeviceGetCurrPcieLinkGeneration, m_card, &value) && value > 0 &&
                                Nvml::call(m_nvml.nvmlDeviceGetCurrPcieLinkWidth, m_card, &lanes) && lanes > 0)
            add(track::pcieSpeed, now, track::pcieBytesPerSecond(value, lanes));
        if (nvmlMemory_t memory{}; Nvml::call(m_nvml.nvmlDeviceGetMemoryInfo, m_handle, &memory))
            add(track::memoryUsed, now, static_cast<double>(memory.used));
        sampleProcesses(now, ourProcesses);
        m_out.write(std::exchange(m_points, {}));
    }

private:
    struct Track {
        std::uint32_t id = 0;
        float last = 0;
    };

    void add(std::string_view name, TimeNs time, double value)
    {
        Track& track = m_tracks[name];
        const auto stored = static_cast<float>(value);
        if (track.id != 0 && track.last == stored)
            return;
        if (track.id == 0)
            track.id = m_out.define(TrackRecord{std::string(name), m_ordinal});
        track.last = stored;
        m_points.push_back({time, track.id, stored});
    }

    /// GPM gives averages since its previous sample, so they are dated from then.
    void sampleGpm()
    {
        std::swap(m_gpm[0], m_gpm[1]);
        const bool sampled = m_gpm[0] && m_gpm[1] && Nvml::call(m_nvml.nvmlGpmSampleGet, m_handle, m_gpm[1]);
        const TimeNs since = std::exchange(m_gpmTimeNs, sampled ? wallClockNs() : 0);
        if (!sampled || since == 0)
            return;
        const auto query = std::make_unique<nvmlGpmMetricsGet_t>();
        query->version = NVML_GPM_METRICS_GET_VERSION;
        query->numMetrics = 2;
        query->sample1 = m_gpm[0];
        query->sample2 = m_gpm[1];
        query->metrics[0].metricId = NVML_GPM_METRIC_SM_UTIL;
        query->metrics[1].metricId = NVML_GPM_METRIC_SM_OCCUPANCY;
        if (!Nvml::call(m_nvml.nvmlGpmMetricsGet, query.get()))
            return;
        for (unsigned i = 0; i < query->numMetrics; ++i) {
            const nvmlGpmMetric_t& metric = query->metrics[i];
            if (metric.nvmlReturn == NVML_SUCCESS && metric.value >= 0 && metric.value <= 101)
                add(i == 0 ? track::smActivity : track::smOccupancy, since, metric.value);
        }
    }

    /// In a container NVML gives the host's process ids, so processes are counted, not matched. A process shows in
    /// NVML a moment before it reports its context and after it has gone, so only a lasting surplus counts.
    void sampleProcesses(TimeNs now, std::size_t ours)
    {
        constexpr int lastingSamples = 10;
        std::array<nvmlProcessInfo_t, 128> processes{};
        unsigned count = processes.size();
        if (!Nvml::call(m_nvml.nvmlDeviceGetComputeRunningProcesses_v3, m_handle, &count, processes.data()))
            return;
        double bytes = 0;
        for (const nvmlProcessInfo_t& process :
             std::span(processes).first(count <= ours ? std::min<std::size_t>(count, processes.size()) : 0))
            bytes += process.usedGpuMemory != static_cast<unsigned long long>(NVML_VALUE_NOT_AVAILABLE)
                         ? static_cast<double>(process.usedGpuMemory)
                         : 0;
        if (bytes > 0 || m_tracks.contains(track::processMemory))
            add(track::processMemory, now, bytes);
        m_surplusSamples = count > ours && ours > 0 ? m_surplusSamples + 1 : 0;
        if (m_surplusSamples == 0 || m_surplusSamples >= lastingSamples)
            add(track::otherProcesses, now, m_surplusSamples == 0 ? 0 : static_cast<double>(count - ours));
        if (m_surplusSamples == lastingSamples)
            m_out.notice("gpu-shared",
                         "Another process used the same GPU during this run. It can stretch kernel "
                         "durations, and it shows in utilisation, power and the other whole-GPU figures.");
    }

    const Nvml& m_nvml;
    SourceWriter& m_out;
    std::uint32_t m_ordinal;
    nvmlDevice_t m_handle = nullptr;
    nvmlDevice_t m_card = nullptr; ///< The same, or the whole card of a MIG slice.
    std::array<nvmlGpmSample_t, 2> m_gpm{};
    TimeNs m_gpmTimeNs = 0;
    int m_surplusSamples = 0;
    std::map<std::string_view, Track> m_tracks;
    std::vector<TrackPointRecord> m_points;
};

Telemetry::Telemetry(SourceWriter& out) : m_out(out)
{
    m_thread.emplace("warpglass-nvml", sampleIntervalNs, [this] { sample(); });
}

Telemetry::~Telemetry() = default;

void Telemetry::watch(const DeviceRecord& device, SourceNumber source)
{
    const std::scoped_lock lock(m_mutex);
    auto found = std::find_if(m_watched.begin(), m_watched.end(),
                              [&](const Watched& w) { return w.device.uuid == device.uuid; });
    if (found == m_watched.end()) {
        found = m_watched.insert(m_watched.end(), {device, {}});
        found->device.ordinal = static_cast<std::uint32_t>(m_watched.size() - 1);
    }
    found->sources.insert(source);
}

void Telemetry::forget(SourceNumber source)
{
    const std::scoped_lock lock(m_mutex);
    for (Watched& watched : m_watched)
        watched.sources.erase(source);
}

bool Telemetry::startNvml()
{
    if (!std::exchange(m_nvmlTried, true)) {
        if (const auto nvml = Nvml::load())
            m_nvml = std::make_unique<Nvml>(*nvml);
        else
            m_out.notice("telemetry-unavailable",
                         "There is no telemetry (utilisation, power, clocks), because " + nvml.error().message + '.',
                         Severity::Info);
    }
    return m_nvml != nullptr;
}

void Telemetry::sample()
{
    std::unique_lock lock(m_mutex);
    const std::vector<Watched> watched = m_watched;
    lock.unlock();
    if (watched.empty() || !startNvml())
        return;
    for (std::size_t i = 0; i < watched.size(); ++i) {
        if (i == m_gpus.size())
            m_gpus.push_back(std::make_unique<Gpu>(*m_nvml, m_out, watched[i].device));
        m_gpus[i]->sample(watched[i].sources.size() + m_unrecorded);
    }
}

} // namespace wg
