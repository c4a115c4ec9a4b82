#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

// From timings to a verdict. All errors are relative: they are those of the logarithm. README.md gives the
// method.

namespace wg {

/// What one recording says about a time.
struct Reading {
    double valueNs = 0;
    double error = 0; ///< The standard error, from the spread within the recording.
    int freedom = 0;  ///< The degrees of freedom of `error`; 0 if the data is too thin to give one.
};

/// Neighbouring values are not independent, so errors come from this many consecutive batches. 0 if they are too few.
std::size_t batchCount(std::size_t values);

/// The median of values in time order, which it reorders. The error comes from the medians of batches.
Reading medianReading(std::span<float> values);

/// The mean of batches in time order, without the fastest and the slowest fifth. `kept` gets the indices of the rest.
Reading trimmedReading(std::span<const double> batches, std::vector<std::size_t>& kept);

/// The t such that Student's |T| exceeds it with probability `alpha`. A `freedom` of 0 gives the normal distribution's.
double criticalValue(double alpha, int freedom);

enum class Verdict : std::uint8_t { Inconclusive, Same, Faster, Slower, Added, Removed };

/// "inconclusive", "same", "faster", ...
const char* verdictName(Verdict verdict);

enum class RunNoise : std::uint8_t {
    Assumed,  ///< One recording a side.
    Checked,  ///< Too few to rely on, so the wider of the measured and the assumed interval is taken.
    Measured, ///< Six recordings or more in all.
};

RunNoise runNoiseOf(std::size_t baseRecordings, std::size_t newRecordings);

struct Standard {
    double smallestEffect = 0; ///< A change below this share does not matter.
    double assumedNoise = 0;   ///< The standard deviation between runs, where it cannot be measured.
    std::size_t tests = 1;     ///< The intervals of this many tests hold together at 95%.
};

struct Interval {
    double low = 0;
    double high = 0;
};

struct Change {
    double baseNs = 0; ///< The geometric mean over the side's recordings.
    double newNs = 0;
    std::optional<double> ratio;      ///< New over base.
    std::optional<Interval> interval; ///< Of the ratio. Nothing if the data is too thin.
    Verdict verdict = Verdict::Inconclusive;
};

double geometricMeanNs(std::span<const Reading> readings);

/// Takes a reading for each recording. Neither side may be empty.
Change judge(std::span<const Reading> base, std::span<const Reading> next, const Standard& standard);

} // namespace wg
