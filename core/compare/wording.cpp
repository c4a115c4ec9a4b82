#include "core/compare/wording.h"

#include "core/base/text.h"
#include "core/base/units.h"

#include <fmt/format.h>

#include <cmath>

namespace wg {
namespace {

constexpr double largeRatio = 3;

std::string percent(double share)
{
    return fmt::format("{:.1f}%", 100 * std::abs(share));
}

std::string whyInconclusive(const Comparison& comparison)
{
    if (!comparison.change.interval)
        return "There are too few launches to tell. Run for longer, or give two recordings a side or more.";
    return fmt::format(
        "That neither shows a change of {:g}% nor rules one out. {}", 100 * comparison.options.smallestEffect,
        comparison.noise == RunNoise::Measured ? "More recordings narrow it." : "Three recordings a side narrow it.");
}

} // namespace

std::string formatRatio(double ratio)
{
    if (ratio >= largeRatio)
        return "×" + formatNumber(ratio);
    const std::string digits = percent(ratio - 1);
    return (digits == "0.0%" ? "" : ratio > 1 ? "+" : "−") + digits;
}

std::string formatInterval(const Interval& interval)
{
    return formatRatio(interval.low) + " to " + formatRatio(interval.high);
}

std::string formatDurationChange(double ns)
{
    const double whole = std::round(ns);
    return (whole > 0 ? "+" : whole < 0 ? "−" : "") + formatDuration(std::abs(whole));
}

std::string headline(const Comparison& comparison)
{
    const Verdict verdict = comparison.change.verdict;
    const double ratio = comparison.change.ratio.value_or(1);
    if (verdict == Verdict::Faster)
        return ratio <= 0.5 ? formatNumber(1 / ratio) + " times as fast" : "Faster by " + percent(ratio - 1);
    if (verdict == Verdict::Slower)
        return ratio >= 2 ? formatNumber(ratio) + " times as slow" : "Slower by " + percent(ratio - 1);
    if (!comparison.hasCommonKernels())
        return "Nothing in common";
    std::string word = verdict == Verdict::Same ? "Same" : "Inconclusive";
    if (verdict == Verdict::Same && comparison.basis == Basis::Launches)
        word += " kernel time";
    for (const Verdict change : {Verdict::Slower, Verdict::Faster}) {
        if (const std::size_t count = comparison.count(change); count > 0)
            return fmt::format("{} overall, but {} {}", word, formatCounted(count, "kernel is", "kernels are"),
                               verdictName(change));
    }
    return word;
}

std::string headlineEvidence(const Comparison& comparison)
{
    const Change& change = comparison.change;
    if (!comparison.hasCommonKernels())
        return "No kernel of the base matches one of the new run.";
    const char* subject = comparison.basis == Basis::Step       ? "A step"
                          : comparison.basis == Basis::WholeRun ? "The GPU work"
                                                                : "Kernel time, for the base's launches,";
    std::string text =
        fmt::format("{} went from {} to {}", subject, formatDuration(change.baseNs), formatDuration(change.newNs));
    if (change.ratio)
        text += ": " + formatRatio(*change.ratio);
    if (change.interval)
        text += fmt::format(" ({} at 95% confidence)", formatInterval(*change.interval));
    return text + '.' + (change.verdict == Verdict::Inconclusive ? ' ' + whyInconclusive(comparison) : "");
}

std::string describeBasis(const Comparison& comparison)
{
    const std::size_t baseCount = comparison.runs.base.size();
    const std::size_t newCount = comparison.runs.next.size();
    const bool several = baseCount + newCount > 2;
    const std::string recordings =
        several ? fmt::format("{} against {}. ", formatCounted(baseCount, "recording"), newCount) : "";
    const char* why = comparison.steps.base ? "There are too few steps" : "No common step was found";
    if (comparison.basis == Basis::WholeRun)
        return recordings + why + ", so whole runs are compared.";
    if (comparison.basis == Basis::Launches)
        return recordings + why + ", so kernels are compared per launch. Copies and idle time are not judged.";
    const auto& [base, next] = comparison.steps;
    return recordings + fmt::format("Compared per step: {} and {} steps{}, after a warm-up of {} and {}. A step is {}. "
                                    "Its time is a mean without the fastest and the slowest parts of the run.",
                                    formatCount(base->steadyCount), formatCount(next->steadyCount),
                                    several ? " in the first of each" : "", formatCount(base->warmUpCount),
                                    formatCount(next->warmUpCount), base->level->describe(comparison.run(0)));
}

std::string countVerdicts(const Comparison& comparison)
{
    using enum Verdict;
    std::vector<std::string> parts;
    for (const Verdict verdict : {Slower, Faster, Same, Inconclusive, Added, Removed}) {
        if (const std::size_t count = comparison.count(verdict); count > 0)
            parts.push_back(formatCount(count) + ' ' + verdictName(verdict));
    }
    return parts.empty() ? "none" : join(parts, ", ");
}

const char* periodName(const Comparison& comparison)
{
    return comparison.basis == Basis::Step ? "a step" : "the run";
}

std::string labelOf(const ComparedKernel& kernel)
{
    const auto& [base, next] = kernel.match.kernels;
    const bool renamed = kernel.has(0) && kernel.has(1) && base.shortName != next.shortName;
    return (renamed ? base.shortName + " → " : "") + kernel.kernel().shortName +
           (kernel.shape.empty() ? "" : " [" + kernel.shape + ']');
}

} // namespace wg
