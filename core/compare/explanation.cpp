#include "core/compare/explanation.h"

#include "core/analysis/hotspots/stall_reasons.h"
#include "core/analysis/kernels/occupancy.h"
#include "core/base/units.h"

#include <fmt/format.h>

#include <cmath>

namespace wg {
namespace {

constexpr double movedShare = 0.1;
constexpr double movedPoints = 5;
constexpr std::size_t mostMetricsNamed = 3;
constexpr std::size_t mostStallsNamed = 2;

/// The main variant's id in the side's first recording; none if that recording lacks it.
KernelId firstRecordingId(const ComparedKernel& kernel, std::size_t side)
{
    const MatchedKernel& matched = kernel.match.kernels[side];
    return matched.recording == 0 ? matched.kernel : KernelId();
}

std::vector<LaunchFact> launchFacts(const Comparison& comparison, const ComparedKernel& row)
{
    std::vector<LaunchFact> facts{{"launches"},      {"shapes"},       {"grid"},      {"block"}, {"registers"},
                                  {"shared memory"}, {"local memory"}, {"occupancy"}, {"waves"}};
    facts[0].name += comparison.basis == Basis::Step ? " a step" : "";
    for (std::size_t side = 0; side < 2; ++side) {
        if (!row.has(side))
            continue;
        const MatchedKernel& matched = row.match.kernels[side];
        const Run& run = *comparison.runs[side][matched.recording];
        const Kernel& kernel = run[matched.kernel];
        const ShapeRecord& shape = kernel.shape;
        std::vector<std::string> texts{formatNumber(row.launches[side]), formatCount(matched.variants)};
        if (shape.gridX > 0)
            texts.insert(texts.end(), {formatGrid(kernel), formatBlock(kernel),
                                       shape.registers > 0 ? formatCount(shape.registers) : "",
                                       formatBytes(double{0} + shape.staticSharedBytes + shape.dynamicSharedBytes),
                                       formatBytes(shape.localBytesPerThread)});
        if (const auto occupancy = occupancyOf(run, matched.kernel); occupancy && shape.gridX > 0)
            texts.insert(texts.end(), {formatPercent(occupancy->theoretical), formatNumber(occupancy->waves)});
        for (std::size_t i = 0; i < texts.size(); ++i)
            facts[i].text[side] = texts[i];
    }
    for (LaunchFact& fact : facts)
        fact.moved = !fact.text.base.empty() && !fact.text.next.empty() && fact.text.base != fact.text.next;
    facts[0].moved = facts[0].moved && row.launchesDiffer();
    if (row.match.kernels.base.variants <= 1 && row.match.kernels.next.variants <= 1)
        facts.erase(facts.begin() + 1);
    return facts;
}

/// From 0 to 1. A percentage moves by its points, so that 0.1% against 0.3% counts for little.
double distance(const PairedValue& pair)
{
    if (!pair.value.base || !pair.value.next)
        return 0;
    const double larger = std::max(std::abs(*pair.value.base), std::abs(*pair.value.next));
    const double difference = std::abs(*pair.value.next - *pair.value.base);
    if (pair.unit == "%")
        return std::min(difference * movedShare / movedPoints, 1.0);
    return larger > 0 ? difference / larger : 0;
}

void nameMoves(std::span<const PairedValue> values, std::size_t most, const char* suffix, std::vector<std::string>& out)
{
    for (const PairedValue& pair : values) {
        if (pair.moved && most > 0) {
            --most;
            out.push_back(fmt::format("{}{} {} → {}", pair.name, suffix, formatQuantity(*pair.value.base, pair.unit),
                                      formatQuantity(*pair.value.next, pair.unit)));
        }
    }
}

} // namespace

std::vector<std::string> KernelExplanation::whatMoved() const
{
    std::vector<std::string> moves;
    for (const LaunchFact& fact : launch) {
        if (fact.moved && fact.name != "waves") // They follow from the rest.
            moves.push_back(fmt::format("{} {} → {}", fact.name, fact.text.base, fact.text.next));
    }
    nameMoves(metrics, mostMetricsNamed, "", moves);
    nameMoves(stalls, mostStallsNamed, " samples", moves);
    return moves;
}

Explainer::Explainer(const Comparison& comparison) : m_comparison(comparison)
{
    for (std::size_t side = 0; side < 2; ++side) {
        const Run& run = comparison.run(side);
        if (!run.measurements.empty() || run.asked("throughput"))
            m_metrics[side] = metricTable(run);
        if (!run.sampleIntervals.empty())
            m_hotspots[side] = hotspots(run);
        m_rooflines[side] = wg::roofline(m_metrics[side]);
    }
}

KernelExplanation Explainer::explain(const ComparedKernel& kernel) const
{
    KernelExplanation explanation{launchFacts(m_comparison, kernel), pairMetrics(kernel)};
    addStalls(kernel, explanation);
    return explanation;
}

const HotFunction* Explainer::hotFunction(const ComparedKernel& kernel, std::size_t side) const
{
    const KernelId id = firstRecordingId(kernel, side);
    for (const HotFunction& function : m_hotspots[side].functions) {
        if ((function.samples() > 0 || function.counts) && std::ranges::count(function.profile.kernels, id) > 0)
            return &function;
    }
    return nullptr;
}

std::vector<LinePair> Explainer::linesOf(const ComparedKernel& kernel, CodeLibrary& library,
                                         const std::atomic<bool>& cancelled) const
{
    BothSides<SampledKernel> kernels;
    for (std::size_t side = 0; side < 2; ++side) {
        const Run& run = m_comparison.run(side);
        const HotFunction* function = hotFunction(kernel, side);
        for (const ListingPtr& listing : listingsOf(run, {&function, function ? 1U : 0U}, library, cancelled))
            kernels[side] = {&run, listing, side == 0 ? kernel.change.baseNs : kernel.change.newNs};
    }
    return pairLines(kernels);
}

std::vector<RooflineMove> Explainer::rooflineMoves() const
{
    std::map<const ComparedKernel*, RooflineMove> moves;
    for (std::size_t side = 0; side < 2; ++side) {
        if (!m_rooflines[side])
            continue;
        for (const Roofline::Point& point : m_rooflines[side]->points) {
            const ComparedKernel* kernel = m_comparison.find(side, point.kernel);
            if (kernel && firstRecordingId(*kernel, side) == point.kernel)
                moves.try_emplace(kernel, RooflineMove{kernel}).first->second.point[side] = point;
        }
    }
    std::vector<RooflineMove> ranked;
    for (const auto& [kernel, move] : moves)
        ranked.push_back(move);
    return ranked;
}

std::vector<PairedValue> Explainer::pairMetrics(const ComparedKernel& kernel) const
{
    std::vector<PairedValue> pairs;
    std::map<std::string_view, std::size_t> known;
    for (std::size_t side = 0; side < 2; ++side) {
        const MetricTable& table = m_metrics[side];
        const KernelMetrics* measured = table.find(firstRecordingId(kernel, side));
        if (!measured)
            continue;
        // Named metrics are made of the hardware's, which would only repeat them.
        const std::vector<std::string>& asked = m_comparison.run(side).start.metrics;
        const bool hasNamed = std::ranges::count(table.metrics, MetricInfo::Kind::Named, &MetricInfo::kind) > 0;
        for (std::size_t i = 0; i < table.metrics.size(); ++i) {
            const MetricInfo& info = table.metrics[i];
            const bool repeats =
                info.kind == MetricInfo::Kind::Hardware && hasNamed && std::ranges::count(asked, info.name) == 0;
            if (repeats || std::isnan(measured->values[i]))
                continue;
            const auto [entry, isNew] = known.try_emplace(info.name, pairs.size());
            if (isNew)
                pairs.push_back({info.name, info.title, info.unit, info.description});
            pairs[entry->second].value[side] = measured->values[i];
        }
    }
    for (PairedValue& pair : pairs)
        pair.moved = distance(pair) >= movedShare;
    std::ranges::stable_sort(pairs, std::greater{}, [](const PairedValue& p) { return p.moved ? distance(p) : 0; });
    return pairs;
}

void Explainer::addStalls(const ComparedKernel& kernel, KernelExplanation& explanation) const
{
    std::map<std::string, BothSides<double>> shares;
    BothSides<std::uint64_t>& samples = explanation.samples;
    for (std::size_t side = 0; side < 2; ++side) {
        const HotFunction* function = hotFunction(kernel, side);
        if (!function)
            continue;
        samples[side] = function->samples();
        for (const StallCounts::Count& count : function->profile.stalls.byReason)
            shares[m_comparison.run(side)[count.reason]][side] = estimate(*function, count.samples).ofFunction;
    }
    for (const auto& [name, share] : shares) {
        const StallReason reason = stallReason(name);
        PairedValue pair{name, std::string(reason.title), "%", std::string(reason.meaning)};
        double variance = 0;
        for (std::size_t side = 0; side < 2; ++side) {
            if (samples[side] == 0)
                continue;
            pair.value[side] = 100 * share[side];
            // Adding two to each count keeps a handful of samples from looking certain (Agresti and Coull).
            const auto count = static_cast<double>(samples[side]);
            const double steadied = (share[side] * count + 2) / (count + 4);
            variance += steadied * (1 - steadied) / count;
        }
        pair.moved = distance(pair) >= movedShare && std::abs(share.next - share.base) > 3 * std::sqrt(variance);
        explanation.stalls.push_back(std::move(pair));
    }
    std::ranges::stable_sort(explanation.stalls, std::greater{},
                             [](const PairedValue& pair) { return std::max(pair.value.base, pair.value.next); });
}

} // namespace wg
