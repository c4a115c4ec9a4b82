#include "core/analysis/time/steps.h"

#include "core/store/merged_cursor.h"
#include "core/store/type_sums.h"

#include <unordered_map>

namespace wg {
namespace {

constexpr std::uint64_t fewestSteps = 4;
constexpr std::size_t earlySteps = 20;

/// How far into a GPU's kernels something is.
struct Progress {
    double launches = 0;
    double kernelNs = 0;
};

/// The launches of a variant, or of all variants of a symbol: with dynamic shapes only the symbol recurs.
struct Candidate {
    KernelId kernel;
    bool anyShape = false;
    std::uint64_t count = 0;
    double totalNs = 0;
    Progress first;
    Progress last;
    double lastGap = 0;
    std::uint64_t evenGaps = 0; ///< Those that held about as many launches as the gap before.

    void add(Progress now, DurationNs durationNs)
    {
        const double gap = now.launches - last.launches;
        first = count == 0 ? now : first;
        evenGaps += count > 1 && std::abs(gap - lastGap) <= lastGap / 10 ? 1 : 0;
        lastGap = gap;
        last = now;
        totalNs += static_cast<double>(durationNs);
        ++count;
    }

    /// Set-up and autotuning may take a good part of the run before the loop, but little may follow it.
    bool isRegular(Progress all) const
    {
        const auto spans = [&](double Progress::* field) {
            const double period = (last.*field - first.*field) / static_cast<double>(count - 1);
            return first.*field <= 0.4 * all.*field && all.*field - last.*field <= period + 0.1 * all.*field;
        };
        return count >= fewestSteps && 5 * evenGaps >= 3 * (count - 3) && spans(&Progress::launches) &&
               spans(&Progress::kernelNs);
    }
};

DeviceId busiestDevice(const Run& run)
{
    std::vector<double> kernelNs(run.devices.size());
    const std::vector<TypeSum> sums = sumGpuWork(run, TimeRange::all());
    for (std::size_t i = 0; i < sums.size(); ++i) {
        if (run.types[i].kind == EventKind::Kernel)
            kernelNs[run.types[i].device.index()] += static_cast<double>(sums[i].totalNs);
    }
    return DeviceId(static_cast<std::size_t>(std::ranges::max_element(kernelNs) - kernelNs.begin()));
}

std::vector<Candidate> regularCandidates(const Run& run, std::span<const Row* const> rows)
{
    std::vector<Candidate> candidates;
    std::unordered_map<std::uint32_t, std::size_t> ofSymbol;
    std::vector<std::array<std::size_t, 2>> ofKernel;
    for (std::size_t i = 0; i < run.kernels.size(); ++i) {
        const auto [symbol, isNew] = ofSymbol.try_emplace(run.kernels[i].symbol.index(), candidates.size());
        if (isNew)
            candidates.push_back({KernelId(i), true});
        ofKernel.push_back({symbol->second, candidates.size()});
        candidates.push_back({KernelId(i), false});
    }
    Progress now;
    for (MergedCursor at(rows, TimeRange::all().begin); !at.atEnd(); at.next()) {
        const Event event = at.event();
        const EventType& type = run[event.type];
        if (type.kind != EventKind::Kernel)
            continue;
        for (const std::size_t candidate : ofKernel[type.kernel.index()])
            candidates[candidate].add(now, event.durationNs);
        now = {now.launches + 1, now.kernelNs + static_cast<double>(event.durationNs)};
    }
    std::erase_if(candidates, [&](const Candidate& candidate) { return !candidate.isRegular(now); });
    return candidates;
}

/// A layer's kernels recur more often than the step, and logging less often. The step is the rarest count that real
/// work has; its earliest kernel is the anchor.
Candidate chooseAnchor(std::vector<Candidate> candidates)
{
    std::ranges::stable_sort(candidates, {}, &Candidate::count);
    double allNs = 0;
    for (const Candidate& candidate : candidates)
        allNs += candidate.totalNs;
    auto rarest = candidates.begin();
    double rarerNs = rarest->totalNs;
    while (rarerNs < 0.01 * allNs)
        rarerNs += (++rarest)->totalNs;

    // A kernel may miss the first step, or be used once more in the set-up, so near counts vote.
    const std::uint64_t count = rarest->count;
    std::erase_if(candidates, [&](const Candidate& c) { return c.count + 1 < count || c.count > count + 1; });
    std::map<std::uint64_t, int> votes;
    for (const Candidate& candidate : candidates)
        ++votes[candidate.count];
    return *std::ranges::min_element(
        candidates, {}, [&](const Candidate& c) { return std::tuple(-votes[c.count], c.first.launches, c.anyShape); });
}

std::vector<TimeNs> startsOf(const Run& run, std::span<const Row* const> rows, const Candidate& anchor)
{
    std::vector<char> isAnchor;
    for (const EventType& type : run.types) {
        const bool matches =
            type.kind == EventKind::Kernel &&
            (anchor.anyShape ? run[type.kernel].symbol == run[anchor.kernel].symbol : type.kernel == anchor.kernel);
        isAnchor.push_back(matches ? 1 : 0);
    }
    std::vector<TimeNs> starts;
    starts.reserve(anchor.count);
    for (const Row* row : rows) {
        const auto merged = static_cast<std::ptrdiff_t>(starts.size());
        row->forEach(TimeRange::all(), [&](const Event& event) {
            if (isAnchor[event.type.index()] != 0)
                starts.push_back(event.startNs);
        });
        std::inplace_merge(starts.begin(), starts.begin() + merged, starts.end());
    }
    return starts;
}

std::size_t warmUpOf(const std::vector<TimeNs>& starts)
{
    const std::size_t whole = starts.size() - 1;
    const auto lengthNs = [&](std::size_t step) { return starts[step + 1] - starts[step]; };
    std::vector<DurationNs> late;
    const std::size_t stride = 1 + whole / 100'000;
    for (std::size_t step = whole / 2; step < whole; step += stride)
        late.push_back(lengthNs(step));
    const DurationNs typicalNs = medianOf(late);
    const DurationNs slowestNs = *std::ranges::max_element(late);
    for (DurationNs& ns : late)
        ns = std::abs(ns - typicalNs);
    const DurationNs usualLimitNs = typicalNs + typicalNs / 20 + 3 * medianOf(late);

    // Compilers and graph capture often wait for a few calls, so a very slow step early on ends no warm-up yet.
    std::size_t warmUp = 1;
    for (std::size_t step = 1; step < std::min<std::size_t>(whole / 2, earlySteps); ++step)
        warmUp = lengthNs(step) > 2 * slowestNs ? step + 1 : warmUp;
    while (warmUp < whole / 2 && lengthNs(warmUp) > usualLimitNs)
        ++warmUp;
    return warmUp;
}

} // namespace

std::optional<Steps> findSteps(const Run& run)
{
    if (run.kernels.empty() || run.devices.empty())
        return std::nullopt;
    Steps steps{busiestDevice(run)};
    const std::vector<const Row*> rows = run.gpuRows(steps.device);
    std::vector<Candidate> candidates = regularCandidates(run, rows);
    if (candidates.empty())
        return std::nullopt;
    const Candidate anchor = chooseAnchor(std::move(candidates));
    steps.anchor = anchor.kernel;
    steps.starts = startsOf(run, rows, anchor);
    steps.warmUp = warmUpOf(steps.starts);
    // A warm-up that never ends is a phase of its own.
    if (steps.warmUp > earlySteps && steps.warmUp == (steps.starts.size() - 1) / 2)
        return std::nullopt;
    return steps;
}

} // namespace wg
