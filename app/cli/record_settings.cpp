#include "app/cli/record_settings.h"

#include "core/base/text.h"
#include "core/format/names/collectors.h"

#include <charconv>
#include <cmath>

namespace wg::cli {
namespace {

/// "10:20", ":20" or "10:".
Status chooseSteps(std::string_view text, CaptureSettings& settings)
{
    const auto read = [](std::string_view digits, std::uint64_t& number) {
        const auto [end, problem] = std::from_chars(digits.begin(), digits.end(), number);
        return digits.empty() || (problem == std::errc() && end == digits.end());
    };
    const std::size_t colon = text.find(':');
    settings.endStep = UINT64_MAX;
    if (colon == std::string_view::npos || !read(text.substr(0, colon), settings.firstStep) ||
        !read(text.substr(colon + 1), settings.endStep) || settings.firstStep >= settings.endStep)
        return Error{"--steps: \"" + printable(text) + "\" is not A:B with A below B. 10:20 captures steps 10 to 19"};
    return {};
}

Status checkCombination(const RecordArguments& a, const CaptureSettings& settings)
{
    WG_TRY(checkCollectors(settings));
    if (settings.everyNs != 0 && (settings.durationNs == 0 || settings.everyNs <= settings.durationNs))
        return Error{"--every needs a --duration that is shorter, as in --duration 10 --every 600"};
    const bool choosesReplays = !a.kernels.empty() || !a.excludedKernels.empty() || a.launchSkip != 0 ||
                                a.launchCount != 0 || a.everyLaunch || a.forceReplay || a.noReplay ||
                                a.replayBudgetSeconds || a.replayTimeoutSeconds;
    if (choosesReplays && !settings.counters)
        return Error{"the options that choose launches to replay need counters: add --collect trace,hotspots,counters "
                     "or --metrics"};
    if (settings.wholeGraphs && (settings.captureRange || settings.isolated))
        return Error{"--whole-graphs cannot be combined with --capture-range, --capture-nvtx, --steps or isolated"};
    if (a.throughputIntervalMicroseconds && !settings.throughput)
        return Error{"--throughput-interval needs --collect throughput"};
    return {};
}

/// The parser's range checks let "nan" through.
Status checkNumbers(const RecordArguments& a)
{
    for (const auto& [option, value] : {std::pair{"--delay", a.delaySeconds},
                                        {"--duration", a.durationSeconds},
                                        {"--every", a.everySeconds},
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
                             .everyNs = std::llround(arguments.everySeconds * second),
                             .startPaused = arguments.startPaused,
                             .captureNvtx = arguments.captureNvtx,
                             .stepRange = arguments.stepRange,
                             .stepKernel = arguments.stepKernel,
                             .metrics = arguments.metrics,
                             .kernels = arguments.kernels,
                             .excludedKernels = arguments.excludedKernels,
                             .launchSkip = static_cast<std::uint64_t>(arguments.launchSkip),
                             .launchCount =
                                 arguments.everyLaunch ? UINT64_MAX : static_cast<std::uint64_t>(arguments.launchCount),
                             .forceReplay = arguments.forceReplay,
                             .noReplay = arguments.noReplay,
                             .cuptiPath = arguments.cupti};
    setIfGiven(settings.replayBudgetNs, arguments.replayBudgetSeconds, second);
    setIfGiven(settings.replayTimeoutNs, arguments.replayTimeoutSeconds, second);
    setIfGiven(settings.throughputIntervalNs, arguments.throughputIntervalMicroseconds, microsecond);
    if (arguments.steps)
        WG_TRY(chooseSteps(*arguments.steps, settings));
    settings.captureRange = arguments.captureRange || settings.findsRange();
    const std::vector<std::string> names = arguments.collect.value_or(std::vector{std::string(automaticCollector)});
    if (const Status chosen = chooseCollectors(names, settings); !chosen)
        return Error{"--collect: " + chosen.error().message};
    WG_TRY(checkCombination(arguments, settings));
    return settings;
}

} // namespace wg::cli
