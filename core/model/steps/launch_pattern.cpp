#include "core/model/steps/launch_pattern.h"

#include "core/base/name_pattern.h"
#include "core/base/quantile.h"
#include "core/model/steps/launch_sample.h"

#include <cmath>
#include <numeric>
#include <ranges>
#include <set>
#include <unordered_map>
#include <utility>

namespace wg {
namespace {

constexpr std::size_t mostLoops = 8;

/// With less of the work in it, a loop does not stand for the program.
constexpr double smallestStepShare = 0.3;

/// A loop of fewer rounds around one that talks to the host is a loop of epochs or requests.
constexpr std::size_t fewestOuterSteps = 8;

/// Reading a loss or a residual now and then takes no more launches than this.
constexpr std::size_t mostLoggingLaunches = 8;
constexpr double largestLoggingShare = 0.1;

/// A loop of more rounds between two such readings is no stack of layers.
constexpr std::size_t mostLayers = 49;

/// Rounds this long and of equal length are the same work, whatever kernels a library picks for some of them.
constexpr std::size_t fewestLaunchesInRichRound = 16;

/// The anchors of one loop.
struct Level {
    std::vector<const Recurrence*> members;
    const Recurrence* anchor = nullptr;
    std::size_t optimiserKernels = 0;
    std::size_t kernels = 0; ///< Names that are launched once a round.
    bool uploads = false;
    bool readsResult = false;
    bool waits = false;

    bool talksToHost() const { return uploads || readsResult || waits; }
};

bool overlap(const Recurrence& a, const Recurrence& b)
{
    const auto shared = std::int64_t{std::min(a.positions.back(), b.positions.back())} -
                        std::int64_t{std::max(a.positions.front(), b.positions.front())};
    return 3 * shared >= std::max(a.positions.back() - a.positions.front(), b.positions.back() - b.positions.front());
}

/// A kernel may miss the first round, or be used in the set-up too, so the members vote on the count. Kernels
/// have the last word, since waits and memsets are common outside loops too.
const Recurrence* chooseAnchor(std::vector<const Recurrence*> members, const LaunchSample& sample)
{
    const Anchor::By best = (*std::ranges::min_element(members, {}, [](auto* m) { return m->anchor.by; }))->anchor.by;
    std::erase_if(members, [&](const Recurrence* each) { return each->anchor.by != best; });
    std::map<std::size_t, int> votes;
    for (const Recurrence* each : members)
        votes[each->count()] += sample.type(each->positions.back()).kernel.valid() ? 4 : 1;
    return *std::ranges::max_element(members, {}, [&](const Recurrence* each) {
        const std::int64_t place =
            each->isEven ? std::int64_t{each->positions.back()} : -std::int64_t{each->positions.front()};
        return std::tuple(votes[each->count()], each->isEven, each->count(), place);
    });
}

std::vector<Level> groupIntoLevels(std::span<const Recurrence> recurrences, const LaunchSample& sample)
{
    std::vector<Level> levels;
    for (const Recurrence& each : recurrences) {
        auto level = std::ranges::find_if(levels, [&](const Level& known) {
            const Recurrence& first = *known.members.front();
            return each.count() <= first.count() + first.count() / 8 + 1 && overlap(first, each);
        });
        if (level == levels.end())
            level = levels.emplace(level);
        level->members.push_back(&each);
        if (each.anchor.by != Anchor::By::Name)
            continue;
        const EventType& type = sample.type(each.positions.back());
        level->kernels += type.kernel.valid() ? 1 : 0;
        level->optimiserKernels += type.kernel.valid() && isOptimiserKernel(sample.run[StringId(each.anchor.symbol)]);
        level->readsResult |= type.transfer == TransferKind::DeviceToHost;
        level->uploads |= type.transfer == TransferKind::HostToDevice;
        level->waits |= type.call == CallKind::Sync;
    }
    for (Level& level : levels)
        level.anchor = chooseAnchor(level.members, sample);
    std::ranges::stable_sort(levels, {}, [](const Level& level) { return level.anchor->count(); });
    return levels;
}

/// What a round of the outer loop adds to the round of the inner one in which its anchor lies, typically.
struct Extra {
    std::int64_t launches = 0;
    double timeShare = 0; ///< Of the outer round.
    bool readsResult = false;
};

Extra extraOf(const Recurrence& outer, const Recurrence& inner, const LaunchSample& sample)
{
    std::vector<std::int64_t> launches;
    std::vector<double> timesNs;
    std::size_t reads = 0;
    for (const std::uint32_t position : outer.positions) {
        const auto next = std::ranges::upper_bound(inner.positions, position);
        if (next == inner.positions.begin() || next == inner.positions.end())
            continue;
        launches.push_back(std::int64_t{*next} - *(next - 1) - static_cast<std::int64_t>(inner.launches));
        timesNs.push_back(sample.timeNs(*(next - 1), *next) - inner.timeNs / static_cast<double>(inner.count()));
        reads += std::ranges::any_of(std::views::iota(*(next - 1), *next), [&](std::uint32_t each) {
            return sample.type(each).transfer == TransferKind::DeviceToHost;
        });
    }
    if (launches.empty())
        return {INT64_MAX, 1};
    return {quantile(launches, 0.5), quantile(timesNs, 0.5) * static_cast<double>(outer.count()) / outer.timeNs,
            2 * reads > launches.size()};
}

/// Whether the inner loop's rounds are the steps, and the outer loop only something that happens to some of them.
bool innerIsStep(const Level& outer, const Level& inner, const LaunchSample& sample)
{
    const Recurrence& rare = *outer.anchor;
    const Recurrence& often = *inner.anchor;
    // Rounds of one length are one loop, of which some anchors mark only a phase.
    if (rare.isEven && often.isEven && areAlike(rare.launches, often.launches))
        return inner.kernels > std::max<std::size_t>(outer.kernels, 1) || inner.members.size() > outer.members.size();
    if (inner.kernels == 0 || 2 * often.count() < 3 * rare.count() || often.share < 0.6 * rare.share)
        return false;
    const Extra extra = extraOf(rare, often, sample);
    // Shapes that come round again, as the stages of a transform do, are a loop where the names show next to none.
    if (rare.anchor.by == Anchor::By::Shape)
        return extra.launches <= 0 && (inner.talksToHost() || often.launches > 3);
    // Other kernels for other shapes take the place of the usual ones in some rounds, and add nothing.
    if (!rare.isEven && (extra.launches <= 0 || rare.launches < 3 * often.launches))
        return true;
    if (rare.count() < fewestOuterSteps && inner.talksToHost())
        return true;
    const bool isRich = often.launches >= fewestLaunchesInRichRound;
    if (isRich && (extra.launches <= 0 || outer.kernels == 0) && inner.kernels > outer.kernels)
        return true;
    if (!rare.isEven || often.count() < 4 * rare.count())
        return false;
    if (extra.launches <= 0 && inner.talksToHost())
        return true;
    // Logging or a test of convergence, which saves or reads a small result now and then.
    if (outer.kernels == 0 && !outer.talksToHost() &&
        sample.type(rare.positions.back()).transfer == TransferKind::DeviceToDevice)
        return true;
    if (!(outer.readsResult || (extra.readsResult && !inner.readsResult)) || outer.uploads ||
        extra.timeShare > largestLoggingShare)
        return false;
    return rare.count() < fewestOuterSteps || (std::cmp_less_equal(extra.launches, mostLoggingLaunches) &&
                                               (inner.talksToHost() || often.count() >= mostLayers * rare.count()));
}

/// Whether most rounds spend most of their time in kernels that no other round launches, as when a benchmark waits
/// after each of its kernels. Nothing repeats then but the wait.
bool roundsArePhases(const Recurrence& anchor, const LaunchSample& sample)
{
    struct Use {
        std::size_t firstRound = 0;
        std::size_t lastRound = 0;
        double timeNs = 0;
    };
    std::unordered_map<std::uint32_t, Use> uses;
    std::size_t round = 0;
    for (std::size_t i = anchor.positions.front(); i < anchor.positions.back(); ++i) {
        round += i == anchor.positions[round + 1] ? 1 : 0;
        Use& use = uses.try_emplace(sample.symbols[i].index(), Use{.firstRound = round}).first->second;
        use.lastRound = round;
        use.timeNs += sample.timeNs(i, i + 1);
    }
    std::map<std::size_t, double> ownNs;
    for (const Use& use : uses | std::views::values) {
        if (use.firstRound == use.lastRound)
            ownNs[use.firstRound] += use.timeNs;
    }
    const auto phases = std::ranges::count_if(ownNs, [&](const auto& own) {
        return 2 * own.second > sample.timeNs(anchor.positions[own.first], anchor.positions[own.first + 1]);
    });
    return std::cmp_greater(2 * phases, anchor.count() - 1);
}

/// The loop in which the optimiser runs, or else the outermost one of the program's largest phase.
std::optional<std::size_t> chooseStep(std::span<const Level> levels, const LaunchSample& sample)
{
    double most = 0;
    for (const Level& level : levels)
        most = std::max(most, level.anchor->share);
    std::optional<std::size_t> chosen;
    for (std::size_t i = 0; i < levels.size(); ++i) {
        const Level& level = levels[i];
        if (level.anchor->share < std::max(most / 2, smallestStepShare))
            continue;
        const auto beats = [&](const Level& best) {
            if (level.optimiserKernels > 0 || best.optimiserKernels > 0)
                return level.optimiserKernels > best.optimiserKernels;
            return overlap(*best.anchor, *level.anchor) ? innerIsStep(best, level, sample)
                                                        : level.anchor->share > best.anchor->share;
        };
        if (!chosen || beats(levels[*chosen]))
            chosen = i;
    }
    return chosen && roundsArePhases(*levels[*chosen].anchor, sample) ? std::nullopt : chosen;
}

/// The last round ends where its launches stop being those of the round before.
std::size_t launchesAfterAnchor(const Recurrence& anchor, const LaunchSample& sample)
{
    const std::size_t last = anchor.positions.back();
    const std::size_t before = anchor.positions[anchor.count() - 2];
    std::size_t count = 0;
    while (last + count + 1 < sample.symbols.size() && before + count + 1 < last &&
           sample.symbols[last + count + 1] == sample.symbols[before + count + 1])
        ++count;
    return std::min(count, anchor.launches - 1);
}

Loop describe(const Level& level, const LaunchSample& sample)
{
    const Recurrence& anchor = *level.anchor;
    Loop loop{.anchor = anchor.anchor,
              .count = static_cast<std::uint64_t>(std::llround(static_cast<double>(anchor.count()) * sample.scale)),
              .countIsEstimate = sample.scale > 1,
              .launches = anchor.launches,
              .isEven = anchor.isEven,
              .launchesAfter = anchor.isEven ? launchesAfterAnchor(anchor, sample) : 0,
              .contains = std::vector<bool>(sample.run.strings.size())};
    for (std::size_t i = anchor.positions.front(); i <= anchor.positions.back(); ++i)
        loop.contains[sample.symbols[i].index()] = true;

    std::vector<const Recurrence*> members = level.members;
    std::erase_if(members, [&](const Recurrence* each) { return each->anchor.by != anchor.anchor.by; });
    std::ranges::stable_sort(members, std::greater(), [&](const Recurrence* each) {
        return sample.timeNs(each->positions.back(), each->positions.back() + 1);
    });
    for (const Recurrence* each : members)
        loop.members.push_back(sample.types[each->positions.back()]);
    return loop;
}

} // namespace

Loops findLoops(const Run& run, const Worker& worker)
{
    const LaunchSample sample(run, worker);
    if (sample.earlierNs.back() <= 0)
        return {};
    const std::vector<Recurrence> recurrences = findRecurrences(sample);
    const std::vector<Level> levels = groupIntoLevels(recurrences, sample);
    const std::optional<std::size_t> step = chooseStep(levels, sample);

    // The step, and the largest loops whose rounds differ in length from those before.
    std::vector<std::size_t> offered(levels.size());
    std::iota(offered.begin(), offered.end(), 0);
    std::ranges::stable_sort(offered, std::greater(),
                             [&](std::size_t i) { return std::pair(i == step, levels[i].anchor->share); });
    std::set<std::size_t> lengths;
    std::erase_if(offered, [&](std::size_t i) {
        return lengths.size() >= mostLoops || !lengths.insert(levels[i].anchor->launches).second;
    });
    std::ranges::sort(offered);
    Loops loops;
    for (const std::size_t i : offered) {
        loops.step = i == step ? loops.all.size() : loops.step;
        loops.all.push_back(describe(levels[i], sample));
    }
    return loops;
}

} // namespace wg
