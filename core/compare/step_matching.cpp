#include "core/compare/step_matching.h"

#include "core/base/units.h"

#include <fmt/format.h>
#include <set>

namespace wg {
namespace {

struct LevelOf {
    const Run& run;
    std::size_t index;

    const StepLevel& level() const { return StepLevels::of(run).all[index]; }
};

/// Of what one loop launches once a round, the share that the other does too.
double sharedMembers(LevelOf a, LevelOf b, bool kernels)
{
    const auto namesOf = [kernels](LevelOf of) {
        std::set<std::string_view> names;
        for (const TypeId type : std::get<Loop>(of.level().by).members) {
            if (of.run[type].kernel.valid() == kernels)
                names.insert(of.run[of.run[type].name]);
        }
        return names;
    };
    const std::set<std::string_view> ours = namesOf(a);
    const std::set<std::string_view> theirs = namesOf(b);
    const auto shared = std::ranges::count_if(ours, [&](std::string_view name) { return theirs.contains(name); });
    return static_cast<double>(shared) /
           static_cast<double>(std::max<std::size_t>(std::min(ours.size(), theirs.size()), 1));
}

/// The evidence that two levels are the same loop of a program. The same marks settle it. Otherwise equal counts and
/// the same kernels once a round count most, and it takes `enough`.
constexpr double enough = 1.5;

double likeness(LevelOf a, LevelOf b)
{
    const auto* ours = std::get_if<MarkSeries>(&a.level().by);
    const auto* theirs = std::get_if<MarkSeries>(&b.level().by);
    if (ours && theirs && ours->label == theirs->label)
        return 10;
    const StepLevels& levels = StepLevels::of(b.run);
    const bool isUsual = b.index == levels.automatic || b.index == levels.automaticPattern;
    const bool equallyMany =
        std::max(a.level().count(), b.level().count()) <= std::min(a.level().count(), b.level().count()) + 1;
    if (ours || theirs)
        return ours && theirs && isUsual && equallyMany ? enough : 0;
    return (equallyMany ? 2 : 0) + 2 * sharedMembers(a, b, true) + sharedMembers(a, b, false) / 2 + (isUsual ? 1 : 0);
}

std::optional<std::size_t> counterpart(LevelOf reference, const Run& run)
{
    if (&run == &reference.run)
        return reference.index;
    std::optional<std::size_t> best;
    double most = 0;
    for (std::size_t i = 0; i < StepLevels::of(run).all.size(); ++i) {
        if (const double score = likeness(reference, {run, i}); score >= enough && score > most) {
            most = score;
            best = i;
        }
    }
    return best;
}

StepMatching modelsLike(LevelOf reference, const BothSides<Recordings>& runs)
{
    StepMatching matching;
    for (std::size_t side = 0; side < 2; ++side) {
        for (const RunPtr& run : runs[side]) {
            const std::optional<std::size_t> level = counterpart(reference, *run);
            if (!level)
                return {};
            matching.models[side].push_back(&Model::of(*run, {.level = level}));
        }
    }
    return matching;
}

std::string describeSteps(const Run& run, std::optional<std::size_t> index)
{
    if (!index)
        return "no steps";
    const StepLevel& level = StepLevels::of(run).all[*index];
    return fmt::format("{} by {}", formatCounted(level.count(), "step"), level.describe(run));
}

} // namespace

Result<StepMatching> matchSteps(const BothSides<Recordings>& runs, const StepChoice& choice)
{
    if (!choice.range.empty()) {
        StepMatching matching;
        for (std::size_t side = 0; side < 2; ++side) {
            for (const RunPtr& run : runs[side]) {
                WG_TRY(check(*run, choice));
                matching.models[side].push_back(&Model::of(*run, choice));
            }
        }
        return matching;
    }
    const Run& base = *runs.base.front();
    const Run& next = *runs.next.front();
    WG_TRY(check(base, choice));
    const StepLevels& ours = StepLevels::of(base);
    const StepLevels& theirs = StepLevels::of(next);
    std::vector<LevelOf> references;
    const auto add = [&](const Run& run, std::optional<std::size_t> index) {
        if (index)
            references.push_back({run, *index});
    };
    add(base, choice.level ? choice.level : ours.automatic);
    if (!choice.level) {
        add(next, theirs.automatic);
        add(base, ours.automaticPattern);
    }
    for (const LevelOf reference : references) {
        if (StepMatching matching = modelsLike(reference, runs); matching.found())
            return matching;
    }
    if (references.empty())
        return StepMatching();
    return StepMatching{
        .notice = NoticeRecord{
            "steps-differ", fmt::format("The runs cannot be compared by steps, because no loop is in all of them. The "
                                        "base has {}, and the new run has {}. Mark each step with an NVTX range, and "
                                        "name it with --step-range.",
                                        describeSteps(base, choice.level ? choice.level : ours.automatic),
                                        describeSteps(next, theirs.automatic))}};
}

} // namespace wg
