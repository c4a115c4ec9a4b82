#include "app/cli/record_settings.h"

#include <cmath>
#include <map>

namespace wg::cli {
namespace {

Status chooseCollectors(const std::vector<std::string>& names, CaptureSettings& settings)
{
    bool trace = true; // It is on whether it is named or not.
    const std::map<std::string, bool*> collectors{{"trace", &trace},
                                                  {"hotspots", &settings.hotspots},
                                                  {"isolated", &settings.isolated},
                                                  {"counters", &settings.counters},
                                                  {"throughput", &settings.throughput},
                                                  {"stacks", &settings.stacks}};
    settings.hotspots = false;
    for (const std::string& name : names) {
        if (!collectors.contains(name))
            return Error{"--collect: there is no collector \"" + name +
                         "\"; choose from trace, hotspots, isolated, counters, throughput, stacks"};
        *collectors.at(name) = true;
    }
    settings.hotspots |= settings.isolated;
    return {};
}

Status checkCombination(const RecordArguments& a, const CaptureSettings& settings)
{
    if (settings.throughput && (settings.hotspots || settings.counters))
        return Error{std::string("throughput and ") + (settings.hotspots ? "hotspots" : "counters") +
                     " need the same hardware, so they cannot be collected together: record a run for each"};
    if (settings.isolated && settings.counters)
        return Error{"isolated and counters cannot be collected together: record a run for each"};
    const bool choosesReplays = !a.kernels.empty() || !a.excludedKernels.empty() || a.launchSkip != 0 ||
                                a.launchCount != 0 || a.everyLaunch || a.forceReplay || a.replayBudgetSeconds ||
                                a.replayTimeoutSeconds;
    if (choosesReplays && !settings.counters)
        return Error{"the options that choose launches to replay need counters: add --collect trace,hotspots,counters "
                     "or --metrics"};
    if (settings.wholeGraphs && (settings.captureRange || settings.isolated))
        return Error{"--whole-graphs cannot be combined with --capture-range or isolated"};
    if (a.throughputIntervalMicroseconds && !settings.throughput)
        return Error{"--throughput-interval needs --collect throughput"};
    return {};
}

/// The parser's range checks let "nan" through.
Status checkNumbers(const RecordArguments& a)
{
    for (const auto& [option, value] : {std::pair{"--delay", a.delaySeconds},
                                        {"--duration", a.durationSeconds},
                                        {"--replay-budget", a.replayBudgetSeconds.value_or(0)},
                                        {"--replay-timeout", a.replayTimeoutSeconds.value_or(0)},
                                        {"--throughput-interval", a.throughputIntervalMicroseconds.value_or(0)}}) {
        if (std::isnan(value))
            return Error{std::string(option) + " needs a number"};
    }
    return {};
}

void setIfGiven(DurationNs& setting, std::optional<double> given, DurationNs unitNs)
{
    if (given)
        setting = std::llround(*given * static_cast<double>(unitNs));
}

} // namespace

Result<CaptureSettings> settingsFrom(const RecordArguments& arguments)
{
    WG_TRY(checkNumbers(arguments));
    CaptureSettings settings{.counters = !arguments.metrics.empty(),
                             .dependencies = !arguments.noDependencies,
                             .wholeGraphs = arguments.wholeGraphs,
                             .samplingPeriodLog2 = arguments.samplingPeriod,
                             .device = arguments.device,
                             .delayNs = std::llround(arguments.delaySeconds * second),
                             .durationNs = std::llround(arguments.durationSeconds * second),
                             .captureRange = arguments.captureRange,
                             .metrics = arguments.metrics,
                             .kernels = arguments.kernels,
                             .excludedKernels = arguments.excludedKernels,
                             .launchSkip = static_cast<std::uint64_t>(arguments.launchSkip),
                             .launchCount =
                                 arguments.everyLaunch ? UINT64_MAX : static_cast<std::uint64_t>(arguments.launchCount),
                             .forceReplay = arguments.forceReplay,
                             .cuptiPath = arguments.cupti};
    setIfGiven(settings.replayBudgetNs, arguments.replayBudgetSeconds, second);
    setIfGiven(settings.replayTimeoutNs, arguments.replayTimeoutSeconds, second);
    setIfGiven(settings.throughputIntervalNs, arguments.throughputIntervalMicroseconds, microsecond);
    if (arguments.collect)
        WG_TRY(chooseCollectors(*arguments.collect, settings));
    WG_TRY(checkCombination(arguments, settings));
    return settings;
}

} // namespace wg::cli
