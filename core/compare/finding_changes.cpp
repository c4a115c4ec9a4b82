#include "core/compare/finding_changes.h"

#include "core/advice/advice.h"
#include "core/base/units.h"

#include <cmath>
#include <fmt/format.h>
#include <future>
#include <set>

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

/// A fault has changed if less than this share of it is left.
constexpr double leftOfResolved = 0.5;

bool isSameFinding(const Comparison& comparison, const Finding& base, const Finding& next)
{
    const auto isInNext = [&](KernelId kernel) {
        return std::ranges::any_of(
            next.kernels, [&](KernelId other) { return comparison.find(0, kernel) == comparison.find(1, other); });
    };
    return base.rule == next.rule && base.topic == next.topic &&
           (base.kernels.empty() || next.kernels.empty() || std::ranges::any_of(base.kernels, isInNext));
}

const Finding* findIn(const Advice& advice, const auto& isIt)
{
    for (const std::vector<Finding>* list : {&advice.findings, &advice.minor, &advice.negligible}) {
        if (const auto found = std::ranges::find_if(*list, isIt); found != list->end())
            return &*found;
    }
    return nullptr;
}

/// The time that a finding's kernels have gained. Nothing if it has none, or one was replaced by others.
std::optional<double> gainedByKernels(const Comparison& comparison, const Finding& finding)
{
    std::set<const ComparedKernel*> rows;
    for (const KernelId kernel : finding.kernels)
        rows.insert(comparison.find(0, kernel));
    rows.erase(nullptr);
    double gainedNs = 0;
    for (const ComparedKernel* row : rows) {
        if (!row->has(1) || row->launchesDiffer())
            return std::nullopt;
        gainedNs -= row->lostNs.value_or(0);
    }
    return rows.empty() ? std::nullopt : std::optional(gainedNs);
}

/// Over all its topics, since a run that lacks samples or ranges gives the same time another one.
double removedByRule(const Advice& advice, const Finding& like)
{
    double removedNs = 0;
    for (const std::vector<Finding>* list : {&advice.findings, &advice.minor, &advice.negligible}) {
        for (const Finding& each : *list)
            removedNs += each.rule == like.rule ? each.removedNs : 0;
    }
    return removedNs;
}

bool isAboutHost(const Finding& finding)
{
    return finding.kernels.empty() && !finding.isAboutMemory;
}

/// `later` is the same fault in the new run, if a rule sees it there.
bool hasEvidenceChanged(const Comparison& comparison, const Finding& finding, const Finding* later)
{
    if (later)
        return finding.removedNs > 0 && later->removedNs < leftOfResolved * finding.removedNs;
    // A kernel on the edge of a rule's threshold comes and goes with the noise, and is no faster for that.
    return finding.kernels.empty() || std::ranges::any_of(finding.kernels, [&](KernelId kernel) {
               const ComparedKernel* row = comparison.find(0, kernel);
               return row && row->changed && row->change.verdict != Verdict::Slower;
           });
}

/// Kernels that are still there tell what their one finding gained. The other resolved findings share the rest of the
/// change, in the proportions that were predicted.
void addMeasured(const Comparison& comparison, std::vector<FindingChange>& changes,
                 const std::vector<const Finding*>& earlier)
{
    double restNs = comparison.split[0].totalNs() - comparison.split[1].totalNs();
    double sharingNs = 0;
    for (std::size_t i = 0; i < changes.size(); ++i) {
        FindingChange& change = changes[i];
        if (!change.predictedNs)
            continue;
        const auto sharesKernels = [&](const Finding* other) {
            return other != earlier[i] && other->sharesKernels(*earlier[i]);
        };
        if (earlier[i]->kernelGain && std::ranges::none_of(earlier, sharesKernels))
            change.measuredNs = gainedByKernels(comparison, *earlier[i]);
        const bool isResolved = change.status == FindingStatus::Resolved;
        restNs -= isResolved ? change.measuredNs.value_or(0) : 0;
        sharingNs += isResolved && !change.measuredNs ? *change.predictedNs : 0;
    }
    for (FindingChange& change : changes) {
        if (change.predictedNs > 0 && !change.measuredNs && change.status == FindingStatus::Resolved)
            change.measuredNs = restNs * *change.predictedNs / sharingNs;
    }
}

} // namespace

const char* statusName(FindingStatus status)
{
    return status == FindingStatus::New ? "new" : status == FindingStatus::Resolved ? "resolved" : "remains";
}

std::vector<FindingChange> findingChanges(const Comparison& comparison, const std::atomic<bool>* cancelled)
{
    if (!comparison.hasCommonKernels() && comparison.basis != Basis::Step)
        return {};
    auto pending = std::async(std::launch::async, [&] { return adviseOnSharedData(comparison, 0, cancelled); });
    const Advice next = adviseOnSharedData(comparison, 1, cancelled);
    const Advice base = pending.get();

    const bool isByStep = comparison.basis == Basis::Step && base.steps > 0;
    const double unitNs = isByStep ? base.stepNs() : 0;
    std::vector<FindingChange> changes;
    std::vector<const Finding*> earlier;
    for (const Finding& finding : base.findings) {
        const Finding* later =
            findIn(next, [&](const Finding& each) { return isSameFinding(comparison, finding, each); });
        const bool isShown = std::ranges::any_of(next.findings, [&](const Finding& each) { return &each == later; });
        const bool isResolved =
            !isShown && hasEvidenceChanged(comparison, finding, later) &&
            (!isAboutHost(finding) || (next.judgedHost && removedByRule(base, finding) - removedByRule(next, finding) >=
                                                              leftOfResolved * finding.removedNs));
        FindingChange change{isResolved ? FindingStatus::Resolved : FindingStatus::Remains, isShown ? *later : finding};
        change.isOfNewRun = isShown;
        const auto inUnit = [&](DurationNs ns) {
            return isByStep ? finding.steadyShareOf(ns) * unitNs : static_cast<double>(ns);
        };
        if (finding.savingNs)
            std::tie(change.predictedNs, change.lowNs, change.highNs) =
                std::tuple(inUnit(*finding.savingNs), inUnit(finding.lowNs), inUnit(finding.highNs));
        changes.push_back(std::move(change));
        earlier.push_back(&finding);
    }
    if (isByStep || comparison.basis != Basis::Step)
        addMeasured(comparison, changes, earlier);
    for (const Finding& finding : next.findings) {
        const Finding* former =
            findIn(base, [&](const Finding& each) { return isSameFinding(comparison, each, finding); });
        if (std::ranges::count(earlier, former) > 0)
            continue;
        // One that larger findings had hidden is no news.
        const bool wasThere = (isAboutHost(finding) ? removedByRule(base, finding)
                               : former             ? former->removedNs
                                                    : 0) > leftOfResolved * finding.removedNs;
        changes.push_back({.status = wasThere ? FindingStatus::Remains : FindingStatus::New, .finding = finding});
    }
    std::ranges::stable_sort(changes, {}, &FindingChange::status);
    return changes;
}

std::string describeOutcome(const FindingChange& change)
{
    if (!change.predictedNs)
        return {};
    std::string text = fmt::format("Predicted {} ({} to {})", formatDuration(*change.predictedNs),
                                   formatDuration(change.lowNs), formatDuration(change.highNs));
    if (change.measuredNs)
        text += fmt::format(", measured {}{}", *change.measuredNs < 0 ? "a loss of " : "",
                            formatDuration(std::abs(*change.measuredNs)));
    return text;
}

} // namespace wg
