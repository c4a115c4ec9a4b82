#include "core/analysis/time/cpu_threads.h"

#include <cmath>

namespace wg {
namespace {

/// The integral of a track's values over nanoseconds.
double integralOf(const Track& track, TimeNs endNs)
{
    double sum = 0;
    for (std::size_t i = 0; i < track.points.size(); ++i) {
        const TimeRange held{track.points[i].timeNs, i + 1 < track.points.size() ? track.points[i + 1].timeNs : endNs};
        sum += static_cast<double>(track.points[i].value) * static_cast<double>(held.length());
    }
    return sum > 0 ? sum : 0;
}

std::vector<CpuThread> findThreads(const Run& run)
{
    std::map<WatchedThread, CpuThread> threads;
    for (std::uint32_t i = 0; i < run.tracks.size(); ++i) {
        const Track& each = run.tracks[i];
        const auto kind =
            static_cast<std::size_t>(std::ranges::find(track::ofThread, each.name) - track::ofThread.begin());
        if (!each.thread || kind == track::ofThread.size())
            continue;
        // A thread can be renamed between the definitions of its tracks.
        CpuThread& thread = threads
                                .try_emplace({each.thread->pid, each.thread->thread, each.thread->processName},
                                             CpuThread{*each.thread, {0, 0, 0}})
                                .first->second;
        thread.totals.at(kind) =
            std::llround(std::min(integralOf(each, run.span.end) / (kind == 0 ? 100.0 : second), 0x1p62));
        thread.tracks.push_back(i);
    }
    std::vector<CpuThread> list;
    for (auto& entry : threads)
        list.push_back(std::move(entry.second));
    std::ranges::stable_sort(list, std::greater(), [](const CpuThread& thread) { return thread.totals[0]; });
    return list;
}

} // namespace

const std::vector<CpuThread>& cpuThreads(const Run& run)
{
    return run.derived.get<std::vector<CpuThread>>([&] { return findThreads(run); });
}

} // namespace wg
