#include "core/compare/statistics.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <numeric>

namespace wg {
namespace {

constexpr double falseAlarmRate = 0.05;
constexpr double sameAlpha = 0.10; ///< Two one-sided tests at 5% each.
constexpr int reliableFreedom = 4;
constexpr int mostFreedom = 60;

double square(double x)
{
    return x * x;
}

/// The clock counts whole nanoseconds, and a file may claim 0.
double logNs(double ns)
{
    return std::log(std::max(ns, 1.0));
}

double meanOf(std::span<const double> values)
{
    return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

double squaresAboutMean(std::span<const double> values)
{
    const double mean = meanOf(values);
    double sum = 0;
    for (const double value : values)
        sum += square(value - mean);
    return sum;
}

/// Batches that drift resemble their neighbours, and so count for less: the error grows as for an AR(1) series.
double errorOfMean(std::span<const double> batches)
{
    const double squares = squaresAboutMean(batches);
    if (squares <= 0)
        return 0;
    const double mean = meanOf(batches);
    double products = 0;
    for (std::size_t i = 1; i < batches.size(); ++i)
        products += (batches[i] - mean) * (batches[i - 1] - mean);
    // So few batches understate it, by an amount that Marriott and Pope give.
    const auto count = static_cast<double>(batches.size());
    const double seen = products / squares;
    const double correlation = std::clamp(seen + (1 + 3 * seen) / count, 0.0, 0.8);
    return std::sqrt(squares / (count - 1) / count * (1 + correlation) / (1 - correlation));
}

double median(std::span<float> values)
{
    const auto middle = values.begin() + static_cast<std::ptrdiff_t>(values.size() / 2);
    std::nth_element(values.begin(), middle, values.end());
    return values.size() % 2 == 1 ? *middle : (double{*middle} + *std::max_element(values.begin(), middle)) / 2;
}

/// P(|T| > t), in the closed form for whole degrees of freedom (Abramowitz and Stegun, 26.7.3 and 26.7.4).
double twoTails(double t, int freedom)
{
    if (freedom == 0)
        return std::erfc(t / std::numbers::sqrt2);
    const double angle = std::atan(t / std::sqrt(freedom));
    const double cosine = std::cos(angle);
    const bool odd = freedom % 2 == 1;
    double term = odd ? cosine : 1;
    double sum = 0;
    for (int power = odd ? 1 : 0; power <= freedom - 2; power += 2) {
        sum += term;
        term *= square(cosine) * (power + 1) / (power + 2);
    }
    return 1 - (odd ? (angle + std::sin(angle) * sum) * 2 / std::numbers::pi : std::sin(angle) * sum);
}

/// A standard error of the difference between the sides.
struct Spread {
    double error = 0;
    int freedom = 0;

    double margin(double alpha) const { return freedom > 0 ? criticalValue(alpha, freedom) * error : 0; }
};

using Sides = std::array<std::span<const Reading>, 2>;

/// With Welch's degrees of freedom. Nothing if a recording is too thin.
Spread withinRuns(const Sides& sides)
{
    double variance = 0;
    double welch = 0;
    for (const auto side : sides) {
        for (const Reading& reading : side) {
            if (reading.freedom == 0)
                return {};
            const double part = square(reading.error / static_cast<double>(side.size()));
            variance += part;
            welch += square(part) / reading.freedom;
        }
    }
    const double freedom = welch > 0 ? square(variance) / welch + 1e-9 : mostFreedom;
    return {std::sqrt(variance), static_cast<int>(std::clamp<double>(freedom, 1, mostFreedom))};
}

double errorPerDeviation(const Sides& sides)
{
    return std::sqrt(1 / static_cast<double>(sides[0].size()) + 1 / static_cast<double>(sides[1].size()));
}

Spread betweenRuns(const Sides& sides)
{
    double squares = 0;
    int freedom = 0;
    for (const auto side : sides) {
        std::vector<double> logs;
        for (const Reading& reading : side)
            logs.push_back(logNs(reading.valueNs));
        squares += squaresAboutMean(logs);
        freedom += static_cast<int>(side.size()) - 1;
    }
    if (freedom == 0)
        return {};
    return {std::sqrt(squares / freedom) * errorPerDeviation(sides), std::min(freedom, mostFreedom)};
}

} // namespace

std::size_t batchCount(std::size_t values)
{
    return values < 4 ? 0 : std::clamp<std::size_t>(values / 2, 4, 10);
}

Reading medianReading(std::span<float> values)
{
    const std::size_t count = batchCount(values.size());
    std::vector<double> batches;
    for (std::size_t i = 0; i < count; ++i) {
        const std::size_t begin = values.size() * i / count;
        batches.push_back(logNs(median(values.subspan(begin, values.size() * (i + 1) / count - begin))));
    }
    if (batches.empty())
        return {median(values)};
    return {median(values), errorOfMean(batches), static_cast<int>(count) - 1};
}

Reading trimmedReading(std::span<const double> batches, std::vector<std::size_t>& kept)
{
    std::vector<std::size_t> order(batches.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](std::size_t i) { return batches[i]; });
    const auto cut = static_cast<std::ptrdiff_t>(batches.size() / 5);
    kept.assign(order.begin() + cut, order.end() - cut);

    Reading reading;
    for (const std::size_t i : kept)
        reading.valueNs += batches[i] / static_cast<double>(kept.size());
    if (batchCount(batches.size()) == 0)
        return reading;
    // The error of a trimmed mean is that of the winsorised values, over the share that was kept (Tukey and
    // McLaughlin).
    std::vector<double> winsorised;
    for (const double batch : batches)
        winsorised.push_back(logNs(std::clamp(batch, batches[kept.front()], batches[kept.back()])));
    reading.error = errorOfMean(winsorised) * static_cast<double>(batches.size()) / static_cast<double>(kept.size());
    reading.freedom = static_cast<int>(kept.size()) - 1;
    return reading;
}

double criticalValue(double alpha, int freedom)
{
    // Bisects the angle whose tangent is t, which bounds the search whatever the tail.
    double low = 0;
    double high = std::numbers::pi / 2;
    for (int step = 0; step < 44; ++step) {
        const double middle = (low + high) / 2;
        (twoTails(std::tan(middle), freedom) > alpha ? low : high) = middle;
    }
    return std::tan(high);
}

const char* verdictName(Verdict verdict)
{
    constexpr std::array names{"inconclusive", "same", "faster", "slower", "added", "removed"};
    return names.at(static_cast<std::size_t>(verdict));
}

RunNoise runNoiseOf(std::size_t baseRecordings, std::size_t newRecordings)
{
    const std::size_t freedom = baseRecordings + newRecordings - 2;
    return freedom == 0 ? RunNoise::Assumed : freedom < reliableFreedom ? RunNoise::Checked : RunNoise::Measured;
}

double geometricMeanNs(std::span<const Reading> readings)
{
    if (readings.size() == 1)
        return readings.front().valueNs;
    double sum = 0;
    for (const Reading& reading : readings)
        sum += logNs(reading.valueNs);
    return std::exp(sum / static_cast<double>(readings.size()));
}

Change judge(std::span<const Reading> base, std::span<const Reading> next, const Standard& standard)
{
    Change change{geometricMeanNs(base), geometricMeanNs(next)};
    if (change.baseNs <= 0 || change.newNs <= 0)
        return change;
    change.ratio = change.newNs / change.baseNs;

    const Sides sides{base, next};
    const Spread within = withinRuns(sides);
    Spread between = betweenRuns(sides);
    if (within.freedom == 0 && between.freedom < 2)
        return change;
    // With one or two degrees of freedom t is so large that a second recording would hide what the first had shown.
    if (within.freedom > 0 && between.freedom > 0)
        between.freedom = std::max(between.freedom, reliableFreedom);

    const double alpha = falseAlarmRate / static_cast<double>(std::max<std::size_t>(standard.tests, 1));
    const bool measured = runNoiseOf(base.size(), next.size()) == RunNoise::Measured;
    const double assumed = measured ? 0 : criticalValue(alpha, 0) * standard.assumedNoise * errorPerDeviation(sides);
    const double margin = std::max(std::hypot(within.margin(alpha), assumed), between.margin(alpha));
    const double effect = std::log(*change.ratio);
    change.interval = Interval{std::exp(effect - std::min(margin, 20.0)), std::exp(effect + std::min(margin, 20.0))};

    // Assumed noise guards against false alarms. It is no evidence against recordings that were seen to agree.
    const double smallest = std::log1p(standard.smallestEffect);
    if (std::abs(effect) > margin && std::abs(effect) >= smallest)
        change.verdict = effect > 0 ? Verdict::Slower : Verdict::Faster;
    else if (std::abs(effect) + std::max(within.margin(sameAlpha), between.margin(sameAlpha)) <= smallest)
        change.verdict = Verdict::Same;
    return change;
}

} // namespace wg
