#include "core/compare/finding_changes.h"

#include "core/advice/advice.h"

#include <future>

namespace wg {
namespace {

bool isSampledTrack(const Track& track)
{
    return track.name.starts_with("pm.");
}

Advice adviseOnSharedData(const Comparison& comparison, std::size_t side, const std::atomic<bool>* cancelled)
{
    Run run = comparison.run(side);
    const Run& other = comparison.run(1 - side);
    if (other.sampleIntervals.empty())
        run.sampleIntervals = {};
    if (other.measurements.empty())
        run.measurements = {};
    if (std::ranges::none_of(other.tracks, isSampledTrack))
        std::erase_if(run.tracks, isSampledTrack);
    return advise(Model::of(run, comparison.options.steps.range.empty() ? StepChoice() : comparison.options.steps),
                  {.cancelled = cancelled});
}

bool isSameFinding(const Comparison& comparison, const Finding& base, const Finding& next)
{
    const auto isInNext = [&](KernelId kernel) {
        return std::ranges::any_of(
            next.kernels, [&](KernelId other) { return comparison.find(0, kernel) == comparison.find(1, other); });
    };
    return base.rule == next.rule &&
           (base.kernels.empty() || next.kernels.empty() || std::ranges::any_of(base.kernels, isInNext));
}

} // namespace

const char* statusName(FindingStatus status)
{
    return status == FindingStatus::New ? "new" : status == FindingStatus::Resolved ? "resolved" : "remains";
}

std::vector<FindingChange> findingChanges(const Comparison& comparison, const std::atomic<bool>* cancelled)
{
    if (!comparison.hasCommonKernels())
        return {};
    auto pending = std::async(std::launch::async, [&] { return adviseOnSharedData(comparison, 0, cancelled); });
    const Advice next = adviseOnSharedData(comparison, 1, cancelled);
    const Advice base = pending.get();

    // A finding on the edge of being minor would otherwise come and go with the noise.
    const auto isIn = [&](const Advice& advice, std::size_t side, const Finding& finding) {
        const auto isIt = [&](const Finding& other) {
            return side == 0 ? isSameFinding(comparison, other, finding) : isSameFinding(comparison, finding, other);
        };
        const auto isItStill = [&](const Finding& minor) {
            return isIt(minor) && minor.savingShare > finding.savingShare / 2;
        };
        return std::ranges::any_of(advice.findings, isIt) || std::ranges::any_of(advice.minor, isItStill);
    };
    std::vector<FindingChange> changes;
    for (const Finding& finding : next.findings)
        changes.push_back({isIn(base, 0, finding) ? FindingStatus::Remains : FindingStatus::New, finding});
    for (const Finding& finding : base.findings) {
        if (!isIn(next, 1, finding))
            changes.push_back({FindingStatus::Resolved, finding});
    }
    std::ranges::stable_sort(changes, {}, &FindingChange::status);
    return changes;
}

} // namespace wg
