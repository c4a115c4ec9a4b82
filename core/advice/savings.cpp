#include "core/advice/advice.h"
#include "core/base/units.h"

#include <cmath>
#include <fmt/format.h>

namespace wg {
namespace {

std::string duration(DurationNs ns)
{
    return formatDuration(static_cast<double>(ns));
}

} // namespace

WhatIf whatIf(const Advice& advice, const Finding& finding, double speedUp)
{
    const double unlimitedNs = static_cast<double>(finding.affectedNs) * (1 - 1 / std::max(speedUp, 1.0));
    const auto runNs = static_cast<double>(advice.runNs);
    WhatIf result{.savingNs = std::min({unlimitedNs, static_cast<double>(finding.mostNs), runNs}),
                  .isCapped = unlimitedNs > 1.05 * static_cast<double>(finding.mostNs)};
    result.runNs = runNs - result.savingNs;
    result.runSpeedUp = runNs / std::max(result.runNs, 1.0);

    const auto estimateNs = static_cast<double>(finding.savingNs.value_or(0));
    const double steadyShare = estimateNs > 0
                                   ? finding.steadyShare * result.savingNs / estimateNs
                                   : result.savingNs / static_cast<double>(std::max<DurationNs>(advice.steadyNs, 1));
    constexpr double smallestRest = 0.001;
    const double rest = std::max(1 - steadyShare, smallestRest);
    result.stepNs = advice.stepNs() * rest;
    result.steadySpeedUp = 1 / rest;
    return result;
}

double expectedSpeedUp(const Finding& finding)
{
    if (finding.affectedNs <= 0)
        return 1;
    const DurationNs restNs = finding.affectedNs - finding.aloneNs;
    return restNs > 0 ? static_cast<double>(finding.affectedNs) / static_cast<double>(restNs)
                      : std::numeric_limits<double>::infinity();
}

std::string describeRange(const Finding& finding)
{
    return fmt::format("{} to {}%", std::floor(100 * finding.steadyShareOf(finding.lowNs)),
                       std::min(std::ceil(100 * finding.steadyShareOf(finding.highNs)), 100.0));
}

std::string describeSaving(const Advice& advice, const Finding& finding)
{
    if (!finding.savingNs)
        return finding.isAboutMemory ? "memory, not time" : "not known from this run";
    if (finding.isForLater)
        return fmt::format("about {} of the run, once the findings above it are fixed", duration(finding.laterNs));
    if (*finding.savingNs == 0)
        return "nothing for now";
    if (finding.steadyShare == 0)
        return fmt::format("about {} outside the loop ({} to {})", duration(*finding.savingNs), duration(finding.lowNs),
                           duration(finding.highNs));
    const std::string range = describeRange(finding);
    if (advice.steps == 0)
        return fmt::format("about {}, {} of the time after start-up ({})", duration(*finding.savingNs),
                           formatPercent(finding.steadyShare), range);
    return fmt::format("about {}, {} of each step ({})", formatDuration(finding.steadyShare * advice.stepNs()),
                       formatPercent(finding.steadyShare), range);
}

std::string describeBasis(const Finding& finding)
{
    std::string text;
    if (finding.savingNs > 0 && !finding.isForLater)
        text = fmt::format("Over the whole run it saves {} ({}). ", duration(*finding.savingNs),
                           formatPercent(finding.savingShare));
    if (finding.kernelGain)
        text += fmt::format("{} would take {} less. ", finding.kernels.size() == 1 ? "The kernel" : "Its kernels",
                            formatPercent(*finding.kernelGain));
    return text + (finding.isMeasured ? "The waste is measured." : "The waste is estimated.");
}

std::string describeOverlap(const Finding& finding)
{
    constexpr double notable = 1.25;
    const double savingNs = static_cast<double>(finding.savingNs.value_or(0));
    if (finding.isForLater)
        return {};
    if (static_cast<double>(finding.aloneNs) > notable * savingNs)
        return fmt::format("By itself it would save {} of the run, but a finding above it saves some of the same time.",
                           duration(finding.aloneNs));
    if (static_cast<double>(finding.laterNs) > notable * savingNs)
        return fmt::format("It will save {} of the run once the larger findings are fixed.", duration(finding.laterNs));
    return {};
}

std::string describeRun(const Advice& advice)
{
    std::string text =
        fmt::format("The run has no repeating step; its GPU work spans {}. Start-up, warm-up and exit took {}.",
                    duration(advice.steadyNs), duration(advice.oneOffNs()));
    if (advice.tracingNs > advice.steadyNs / 1000)
        text += fmt::format(" Tracing added about {}, which is left out.", duration(advice.tracingNs));
    if (advice.pausedNs > 0)
        text += fmt::format(" The profiler's pauses of {} are left out.", duration(advice.pausedNs));
    return text;
}

} // namespace wg
