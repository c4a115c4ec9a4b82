#include "core/model/steps/launch_sample.h"

#include "core/base/quantile.h"
#include "core/model/steps/autotuning.h"
#include "core/model/steps/launch_order.h"

#include <unordered_map>

namespace wg {
namespace {

constexpr std::size_t mostLaunches = 500'000;

/// Three rounds make a loop only if they are exactly alike and long, so that it is no accident.
constexpr std::size_t fewestRounds = 4;
constexpr std::size_t fewestLaunchesInThreeRounds = 8;
constexpr std::size_t fewestUnevenRounds = 8;

/// A smaller loop is not worth offering.
constexpr double smallestShare = 0.05;
constexpr double timeWeight = 0.6;

bool measure(Recurrence& recurrence, const LaunchSample& sample)
{
    const std::vector<std::uint32_t>& at = recurrence.positions;
    if (at.size() < fewestRounds - 1)
        return false;
    std::vector<std::uint32_t> distances(at.size() - 1);
    for (std::size_t i = 0; i < distances.size(); ++i)
        distances[i] = at[i + 1] - at[i];
    const std::uint32_t usual = quantile(distances, 0.5);
    if (at.size() < fewestRounds && (distances[0] != distances[1] || usual < fewestLaunchesInThreeRounds))
        return false;

    std::size_t alike = 0;
    double launches = 0;
    for (std::size_t i = 0; i < distances.size(); ++i) {
        if (areAlike(usual, distances[i])) {
            ++alike;
            launches += distances[i];
            recurrence.timeNs += sample.timeNs(at[i], at[i + 1]);
        }
    }
    recurrence.launches = usual;
    recurrence.isEven = 5 * alike >= 3 * distances.size();
    if (!recurrence.isEven) {
        // A name that comes in bursts, or in some rounds of another loop, has many distances far below its usual one.
        if (recurrence.anchor.by != Anchor::By::Name || at.size() < fewestUnevenRounds ||
            4 * quantile(distances, 0.1) < quantile(distances, 0.75))
            return false;
        recurrence.timeNs = sample.timeNs(at.front(), at.back());
        launches = at.back() - at.front();
    }
    // One round lies before the first anchor or after the last.
    const double rounds = static_cast<double>(at.size()) / static_cast<double>(distances.size());
    recurrence.timeNs *= rounds;
    recurrence.share = timeWeight * recurrence.timeNs / sample.earlierNs.back() +
                       (1 - timeWeight) * rounds * launches / static_cast<double>(sample.types.size());
    return recurrence.share >= smallestShare;
}

} // namespace

StringId symbolOf(const Run& run, const EventType& type)
{
    return type.kernel.valid() ? run[type.kernel].name : type.name;
}

LaunchSample::LaunchSample(const Run& of, const Worker& worker) : run(of), earlierNs{0}
{
    std::size_t total = 0;
    for (const Row* row : worker.rows)
        total += row->size();
    TimeNs fromNs = TimeRange::all().begin;
    if (total > mostLaunches) {
        const auto parts = (*std::ranges::max_element(worker.rows, {}, &Row::size))->parts();
        fromNs = parts[parts.size() * (total - mostLaunches) / (2 * total)].whole.range.begin;
    }
    const EventKind timed = run.kernels.empty() ? EventKind::Transfer : EventKind::Kernel;
    std::vector<bool> isLeftOut;
    for (const Kernel& kernel : run.kernels)
        isLeftOut.push_back(isXlaAutotuner(run[kernel.shortName]));
    std::size_t work = 0;
    LaunchOrder order(run, worker, std::max(fromNs, endOfAutotuning(run, worker)));
    for (auto batch = order.read(); !batch.empty() && work <= mostLaunches && types.size() < 4 * mostLaunches;
         batch = order.read()) {
        for (const LaunchOrder::Launch& launch : batch) {
            const EventType& its = run[launch.type];
            work += its.kind != EventKind::Call ? 1 : 0;
            if (its.kernel.valid() && isLeftOut[its.kernel.index()])
                continue;
            types.push_back(launch.type);
            symbols.push_back(symbolOf(run, its));
            // Old traces have kernels of no duration.
            const DurationNs timeNs = its.kind == timed ? std::max<DurationNs>(launch.range.length(), 1) : 0;
            earlierNs.push_back(earlierNs.back() + static_cast<double>(timeNs));
        }
    }
    if (total > mostLaunches)
        scale = static_cast<double>(total) / static_cast<double>(std::max<std::size_t>(work, 1));
}

std::vector<Recurrence> findRecurrences(const LaunchSample& sample)
{
    std::unordered_map<std::uint64_t, Recurrence> byAnchor;
    const auto add = [&](Anchor anchor, std::uint32_t position) {
        const std::uint64_t key = (std::uint64_t{anchor.symbol} << 32 | anchor.previous) << 2;
        Recurrence& recurrence = byAnchor[key | static_cast<std::uint64_t>(anchor.by)];
        recurrence.anchor = anchor;
        recurrence.positions.push_back(position);
    };
    std::unordered_map<std::uint32_t, std::size_t> variants;
    for (const Kernel& kernel : sample.run.kernels)
        ++variants[kernel.name.index()];
    for (std::uint32_t i = 0; i < sample.symbols.size(); ++i) {
        const std::uint32_t symbol = sample.symbols[i].index();
        add({Anchor::By::Name, symbol}, i);
        if (const KernelId kernel = sample.type(i).kernel; kernel.valid() && variants[symbol] > 1)
            add({Anchor::By::Shape, kernel.index()}, i);
        if (i > 0 && sample.symbols[i - 1] != sample.symbols[i])
            add({Anchor::By::Pair, symbol, sample.symbols[i - 1].index()}, i);
    }
    std::vector<Recurrence> recurrences;
    for (auto& [key, recurrence] : byAnchor) {
        if (measure(recurrence, sample))
            recurrences.push_back(std::move(recurrence));
    }
    std::ranges::sort(recurrences, {}, [](const Recurrence& each) { return std::pair(each.count(), each.anchor); });
    return recurrences;
}

} // namespace wg
