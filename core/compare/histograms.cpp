#include "core/compare/histograms.h"

#include <cmath>
#include <numeric>

namespace wg {
namespace {

std::vector<DurationNs> durationsOf(const Comparison& comparison, const ComparedKernel& kernel, std::size_t side)
{
    const Run& run = comparison.run(side);
    std::vector<char> isIt;
    for (const EventType& type : run.types)
        isIt.push_back(type.kind == EventKind::Kernel && comparison.find(side, type.kernel) == &kernel ? 1 : 0);
    const TimeRange range = kernel.launches[side] > 0 ? comparison.range(side) : TimeRange::all();
    std::array<std::vector<DurationNs>, 2> byReplay;
    for (std::size_t device = 0; device < run.devices.size(); ++device) {
        for (const Row* row : run.gpuRows(DeviceId(device))) {
            row->forEach(range, [&](const Event& event) {
                if (isIt[event.type.index()] != 0 && event.startNs >= range.begin)
                    byReplay[run[event.type].replayed ? 1 : 0].push_back(std::max<DurationNs>(event.durationNs, 1));
            });
        }
    }
    return std::move(byReplay[byReplay[0].empty() ? 1 : 0]);
}

DurationNs nth(std::vector<DurationNs>& durations, std::size_t index)
{
    std::ranges::nth_element(durations, durations.begin() + static_cast<std::ptrdiff_t>(index));
    return durations[index];
}

} // namespace

PairedHistogram pairedHistogram(const Comparison& comparison, const ComparedKernel& kernel, std::size_t mostBins)
{
    PairedHistogram histogram;
    BothSides<std::vector<DurationNs>> durations;
    DurationNs lowNs = INT64_MAX;
    DurationNs highNs = 0;
    DurationNs tickNs = 0;
    for (std::size_t side = 0; side < 2; ++side) {
        std::vector<DurationNs>& list = durations[side] = durationsOf(comparison, kernel, side);
        histogram.launches[side] = list.size();
        if (list.empty())
            continue;
        // One slow launch would squeeze all the others into a single bin.
        lowNs = std::min(lowNs, nth(list, list.size() / 200));
        highNs = std::max(highNs, nth(list, list.size() - 1 - list.size() / 100));
        for (std::size_t i = 0; i < list.size() && tickNs != 1; ++i)
            tickNs = std::gcd(tickNs, list[i] - list[0]);
    }
    if (highNs == 0)
        return histogram;

    // The GPU's timer ticks in steps, and bins that are not whole steps would show a comb.
    const auto tick = static_cast<double>(std::clamp<DurationNs>(tickNs, 32, 1024));
    const auto low = static_cast<double>(lowNs);
    const auto high = static_cast<double>(highNs);
    const auto bins = static_cast<double>(mostBins);
    histogram.logarithmic = high > 8 * low;
    const double width = tick * std::ceil((high - low + tick) / tick / bins);
    for (double bin = 0; histogram.edgesNs.empty() || histogram.edgesNs.back() <= high; ++bin)
        histogram.edgesNs.push_back(histogram.logarithmic ? low * std::pow(1.001 * high / low, bin / bins)
                                                          : low - std::min(tick / 2, low) + bin * width);

    for (std::size_t side = 0; side < 2; ++side) {
        histogram.shares[side].resize(histogram.edgesNs.size() - 1);
        for (const DurationNs ns : durations[side]) {
            const auto edge = std::ranges::upper_bound(histogram.edgesNs, static_cast<double>(ns));
            if (edge == histogram.edgesNs.begin() || edge == histogram.edgesNs.end())
                ++histogram.outside;
            else
                histogram.shares[side][static_cast<std::size_t>(edge - histogram.edgesNs.begin()) - 1] +=
                    1 / static_cast<double>(durations[side].size());
        }
    }
    return histogram;
}

} // namespace wg
