#include "core/advice/ranking.h"

#include "core/base/units.h"

#include <cmath>
#include <fmt/format.h>

namespace wg {
namespace {

/// The same host code takes this many times as long in one run as in another, on a shared server.
constexpr float hostVariation = 1.4F;

/// Where a rule does not say, a fix reaches a replay's speed-up S to a power between these.
constexpr double leastPower = 0.75;
constexpr double mostPower = 1.25;

/// Of a replay's length. Its times are floats.
constexpr double roundingError = 1e-6;

double timeIn(const SteadyGraph& graph)
{
    return graph.sumOfCalls([](const Graph&, const Graph::Call& call) { return call.beforeNs + call.insideNs; }) +
           graph.sumOfWork([](const Graph&, const Graph::Work& work) { return work.durationNs; });
}

/// A rewrite of the user's kernel that also changes its results is the last resort. It would hide the next step from
/// one who cannot take it.
bool waitsForExactFix(const Proposal& proposal, const Proposal& other)
{
    constexpr double smallestGain = 0.1;
    return proposal.rule->gain == KernelGain::Rewrite && proposal.finding.changesResults &&
           proposal.finding.function.valid() && !other.finding.changesResults &&
           other.finding.function == proposal.finding.function && other.finding.kernelGain >= smallestGain;
}

bool isSymptomOf(const Proposal& proposal, const Proposal& cause)
{
    return cause.rule->ofRun && cause.rule->explains(*proposal.rule) && cause.finding.aloneNs > 0 &&
           (proposal.finding.kernels.empty() || cause.finding.sharesKernels(proposal.finding)) &&
           static_cast<double>(cause.finding.aloneNs) >= explainedShare * static_cast<double>(proposal.finding.aloneNs);
}

/// The graph's windows are weighted to fill the steady time, also the part that went to rare gaps which none of them
/// has.
double seenShareOf(const Evidence& evidence, const std::vector<Proposal>& proposals)
{
    double unseenNs = 0;
    for (const Proposal& proposal : proposals) {
        if (proposal.unseenNs > 0 && proposal.finding.kernels.empty())
            unseenNs += std::max(proposal.unseenNs - evidence.savedBy(proposal.edit), 0.0);
    }
    return std::max(1 - unseenNs / evidence.steadyNs, 0.0);
}

class Ranking {
public:
    Ranking(const Evidence& evidence, const std::vector<Proposal>& proposals)
        : m_evidence(evidence), m_allNs(timeIn(evidence.graph)), m_seenShare(seenShareOf(evidence, proposals))
    {}

    void tryAlone(Proposal& proposal) const
    {
        Finding& finding = proposal.finding;
        SteadyGraph fixed = m_evidence.graph;
        fixed.apply(proposal.edit);
        const double savedNs = m_seenShare * (m_evidence.steadyNs - fixed.lengthNs());
        const bool isOutsideLoop = proposal.affectedNs > 0 && proposal.scale == 0;
        finding.removedNs = m_evidence.model.perStep(m_allNs - timeIn(fixed));
        finding.steadyShare =
            isOutsideLoop ? 0 : std::clamp(std::max(savedNs, proposal.unseenNs) / m_evidence.steadyNs, 0.0, 1.0);
        finding.aloneNs = inWholeRun(proposal, savedNs);
        finding.mostNs =
            proposal.upperBound ? inWholeRun(proposal, m_evidence.savedBy(proposal.upperBound)) : finding.aloneNs;
        if (isOutsideLoop)
            finding.mostNs = std::llround(proposal.affectedNs);
        finding.affectedNs = std::max<DurationNs>(std::llround(proposal.affectedNs), finding.mostNs);
    }

    /// A symptom comes after its cause, whatever it saves alone.
    void tryInTurn(std::vector<Proposal>& proposals) const
    {
        SteadyGraph fixed = m_evidence.graph;
        double lengthNs = m_evidence.steadyNs;
        for (const bool isLate : {false, true}) {
            for (Proposal& proposal : proposals) {
                const bool isLastResort =
                    std::ranges::any_of(proposals, std::bind_front(waitsForExactFix, std::cref(proposal)));
                const bool isSymptom =
                    std::ranges::any_of(proposals, std::bind_front(isSymptomOf, std::cref(proposal)));
                if (!proposal.edit || (isLastResort || isSymptom) != isLate)
                    continue;
                fixed.apply(proposal.edit);
                const double afterNs = fixed.lengthNs();
                const double savedNs = m_seenShare * (std::exchange(lengthNs, afterNs) - afterNs);
                credit(proposal, savedNs > roundingError * m_evidence.steadyNs ? savedNs : 0, isLastResort);
            }
        }
    }

private:
    void credit(Proposal& proposal, double savedNs, bool isForLater) const
    {
        Finding& finding = proposal.finding;
        const auto [low, high] = spreadOf(proposal);
        finding.laterNs = inWholeRun(proposal, savedNs);
        finding.savingNs = isForLater ? 0 : std::min(finding.aloneNs, finding.laterNs);
        finding.lowNs = std::llround(low * static_cast<double>(*finding.savingNs));
        finding.highNs = std::llround(high * static_cast<double>(*finding.savingNs));
        finding.steadyShare =
            isForLater ? 0 : std::min(finding.steadyShare, std::max(savedNs, proposal.unseenNs) / m_evidence.steadyNs);
    }

    DurationNs inWholeRun(const Proposal& proposal, double savedNs) const
    {
        const Steps& steps = m_evidence.steps;
        const double bySteps = steps.empty() ? 1 : m_evidence.model.perStep(static_cast<double>(steps.size()));
        const double wholeNs = std::max(savedNs * (proposal.scale > 0 ? proposal.scale : bySteps), proposal.unseenNs);
        return std::llround(std::clamp(wholeNs, 0.0, static_cast<double>(m_evidence.summary.wallNs)));
    }

    /// The least and the most that a fix saves, as multiples of what it is expected to: done badly or well, on a host
    /// that is faster or slower than it was in this run.
    std::pair<double, double> spreadOf(const Proposal& proposal) const
    {
        const double expected = proposal.finding.steadyShare;
        if (expected < minorShare || proposal.unseenNs > 0 || m_seenShare < 1)
            return {0.5, std::min(1.25, 1 / std::max(expected, minorShare))};
        double low = expected;
        double high = expected;
        for (const float factor : {1 / hostVariation, hostVariation}) {
            const auto shareSavedBy = [&, lengthNs = m_evidence.graph.lengthNs(withHost(factor))](const Edit& edit) {
                return 1 - m_evidence.graph.lengthNs([&](Graph& graph) {
                    (edit ? edit : proposal.edit)(graph);
                    withHost(factor)(graph);
                }) / lengthNs;
            };
            low = std::min(low, shareSavedBy(proposal.least));
            high = std::max(high, shareSavedBy(proposal.most));
        }
        if (!proposal.least)
            low = 1 - std::pow(1 - low, leastPower);
        if (!proposal.most)
            high = 1 - std::pow(1 - high, mostPower);
        return {std::max(low, 0.0) / expected, high / expected};
    }

    static Edit withHost(float factor)
    {
        return [factor](Graph& graph) {
            for (Graph::Call& call : graph.calls) {
                call.beforeNs *= factor;
                call.insideNs *= factor;
            }
        };
    }

    const Evidence& m_evidence;
    const double m_allNs;
    const double m_seenShare;
};

/// `proposals` are in the order of what each saves alone.
void nameAlternatives(std::vector<Proposal>& proposals)
{
    for (Proposal& proposal : proposals) {
        const auto exact = std::ranges::find_if(proposals, [&](const Proposal& other) {
            return !other.finding.changesResults && other.finding.sharesKernels(proposal.finding) &&
                   other.finding.steadyShare >= minorShare;
        });
        if (proposal.finding.changesResults && exact != proposals.end())
            proposal.finding.alternative =
                fmt::format("With the same results, `{}` saves {} by itself: {}", exact->finding.rule,
                            formatPercent(exact->finding.steadyShare), exact->finding.fix);
    }
}

/// Where two fixes bring a kernel to the same limit, the second adds nothing, but it may be the easier one.
void nameOtherWays(std::vector<Finding>& findings)
{
    for (Finding& finding : findings) {
        const auto other = std::ranges::find_if(findings, [&](const Finding& each) {
            const bool isDisplaced = each.steadyShare < minorShare && 2 * each.laterNs < each.aloneNs;
            return isDisplaced && each.sharesKernels(finding) && !each.changesResults &&
                   2 * each.aloneNs >= finding.aloneNs;
        });
        if (finding.steadyShare >= minorShare && finding.alternative.empty() && other != findings.end())
            finding.instead = fmt::format("The fix for `{}` would save {} instead. {}", other->rule,
                                          formatPercent(finding.steadyShareOf(other->aloneNs)), other->fix);
    }
}

} // namespace

std::vector<Finding> rank(const Evidence& evidence, std::vector<Proposal> proposals)
{
    const Ranking ranking(evidence, proposals);
    for (Proposal& proposal : proposals) {
        if (proposal.edit)
            ranking.tryAlone(proposal);
    }
    std::ranges::stable_sort(proposals, std::greater(), [](const Proposal& each) { return each.finding.aloneNs; });
    nameAlternatives(proposals);
    ranking.tryInTurn(proposals);

    std::vector<Finding> findings;
    findings.reserve(proposals.size());
    for (Proposal& proposal : proposals)
        findings.push_back(std::move(proposal.finding));
    std::ranges::stable_sort(findings, std::greater(), &Finding::savingNs);
    nameOtherWays(findings);
    return findings;
}

} // namespace wg
