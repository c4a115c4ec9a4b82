#include "core/analysis/kernels/kernel_throughput.h"

#include "core/format/names/track_names.h"

#include <cmath>

namespace wg {
namespace {

constexpr std::size_t mostSamples = 50'000;
constexpr std::size_t mostEventsInSample = 4096;
constexpr double ownShare = 0.9;

/// The index of the point in force at `time`, plus one; 0 before the first.
std::size_t pointsUpTo(const Track& track, TimeNs time)
{
    return track.points.partitionPoint([&](const TrackPoint& point) { return point.timeNs <= time; });
}

/// The kernel that had the GPU to itself during `sample`, if one did.
KernelId ownerOf(const Run& run, std::span<const Row* const> rows, TimeRange sample)
{
    std::map<KernelId, DurationNs> times;
    DurationNs allNs = 0;
    for (const Row* row : rows) {
        std::size_t count = 0;
        for (Row::Cursor at = row->from(sample.begin); !at.atEnd() && at.startNs() < sample.end; at.next()) {
            const Event event = at.event();
            const DurationNs insideNs = event.range().intersected(sample).length();
            times[run[event.type].kernel] += insideNs;
            allNs += insideNs;
            if (++count == mostEventsInSample)
                return {};
        }
    }
    for (const auto& [kernel, ns] : times) {
        if (static_cast<double>(ns) >= ownShare * static_cast<double>(std::max(sample.length(), allNs)))
            return kernel;
    }
    return {};
}

/// A point is stored only when its value changes, so the samples' edges are the times of all tracks together.
std::vector<TimeNs> sampleEdges(std::span<const Track* const> tracks, TimeRange range)
{
    std::vector<TimeNs> edges;
    for (const Track* track : tracks) {
        for (std::size_t i = track ? pointsUpTo(*track, range.begin - 1) : 0;
             track && i < track->points.size() && track->points[i].timeNs <= range.end; ++i)
            edges.push_back(track->points[i].timeNs);
    }
    std::sort(edges.begin(), edges.end());
    edges.erase(std::unique(edges.begin(), edges.end()), edges.end());
    return edges;
}

void addDevice(const Run& run, DeviceId device, TimeRange range, KernelThroughput& result,
               std::map<KernelId, double>& weights)
{
    std::vector<const Track*> tracks;
    for (const std::string_view name : result.tracks)
        tracks.push_back(run.track(name, device));
    const std::vector<TimeNs> edges = sampleEdges(tracks, range);
    const std::vector<const Row*> rows = run.gpuRows(device);
    for (std::size_t i = 0; i + 1 < edges.size(); i += edges.size() / mostSamples + 1) {
        const TimeRange sample{edges[i], edges[i + 1]};
        const KernelId kernel = ownerOf(run, rows, sample);
        if (!kernel.valid())
            continue;
        std::vector<double>& sums = result.averages.try_emplace(kernel, tracks.size()).first->second;
        weights[kernel] += static_cast<double>(sample.length());
        for (std::size_t t = 0; t < tracks.size(); ++t)
            sums[t] +=
                static_cast<double>(sample.length()) * (tracks[t] ? trackMean(*tracks[t], sample).value_or(NAN) : NAN);
    }
}

} // namespace

KernelThroughput kernelThroughput(const Run& run, TimeRange range)
{
    KernelThroughput result;
    for (const track::Description& known : track::descriptions()) {
        const auto isIt = [&](const Track& track) { return track.name == known.name; };
        if (known.name.starts_with("pm.") && std::any_of(run.tracks.begin(), run.tracks.end(), isIt))
            result.tracks.push_back(known.name);
    }
    std::map<KernelId, double> weights;
    for (std::size_t device = 0; device < run.devices.size() && !result.tracks.empty(); ++device)
        addDevice(run, DeviceId(device), range, result, weights);
    for (auto& [kernel, sums] : result.averages) {
        for (double& sum : sums)
            sum /= weights[kernel];
    }
    return result;
}

std::optional<double> trackMean(const Track& track, TimeRange range)
{
    double sum = 0;
    double coveredNs = 0;
    const AppendOnly<TrackPoint>& points = track.points;
    for (std::size_t i = std::max<std::size_t>(pointsUpTo(track, range.begin), 1) - 1;
         i < points.size() && points[i].timeNs < range.end; ++i) {
        const TimeRange held{points[i].timeNs, i + 1 < points.size() ? points[i + 1].timeNs : range.end};
        const auto ns = static_cast<double>(held.intersected(range).length());
        sum += ns * points[i].value;
        coveredNs += ns;
    }
    return coveredNs > 0 ? std::optional(sum / coveredNs) : std::nullopt;
}

} // namespace wg
