#include "core/base/units.h"

#include <array>
#include <cmath>
#include <fmt/format.h>
#include <span>

namespace wg {
namespace {

constexpr const char* notMeasured = "–";

struct Step {
    double size;
    std::string_view name;
};

std::string threeDigits(double value)
{
    const double magnitude = std::abs(value);
    if (magnitude == 0)
        return "0";
    if (magnitude < 0.9995)
        return fmt::format("{:#.3g}", value);
    if (magnitude < 9.995)
        return fmt::format("{:.2f}", value);
    return magnitude < 99.95 ? fmt::format("{:.1f}", value) : fmt::format("{:.0f}", value);
}

std::string scaled(double value, std::span<const Step> steps, std::string_view unit)
{
    if (!std::isfinite(value))
        return notMeasured;
    const Step* chosen = steps.data();
    for (const Step& step : steps) {
        if (std::abs(value) >= step.size * 0.9995) // What would round up to 1000 takes the next unit.
            chosen = &step;
    }
    const bool whole = chosen == steps.data() && value == std::round(value);
    const std::string digits = whole ? fmt::format("{:.0f}", value) : threeDigits(value / chosen->size);
    return chosen->name.empty() && unit.empty() ? digits : fmt::format("{} {}{}", digits, chosen->name, unit);
}

} // namespace

std::string formatNumber(double value)
{
    return formatQuantity(value, "");
}

std::string formatQuantity(double value, std::string_view unit)
{
    static constexpr std::array<Step, 6> steps{{{1, ""}, {1e3, "k"}, {1e6, "M"}, {1e9, "G"}, {1e12, "T"}, {1e15, "P"}}};
    if (unit == "%")
        return formatPercent(value / 100);
    if (unit == "ns")
        return formatDuration(value);
    if (unit == "B")
        return formatBytes(value);
    const bool takesPrefix =
        unit.empty() || unit == "B/s" || unit == "W" || unit == "Hz" || unit == "FLOP/s" || unit == "FLOP";
    if (takesPrefix || !std::isfinite(value))
        return scaled(value, steps, unit);
    return fmt::format("{} {}", scaled(value, steps, ""), unit);
}

std::string formatDuration(double ns)
{
    static constexpr std::array<Step, 6> steps{
        {{1, "ns"}, {1e3, "µs"}, {1e6, "ms"}, {1e9, "s"}, {60e9, "min"}, {3600e9, "h"}}};
    return scaled(ns, steps, "");
}

std::string formatBytes(double bytes)
{
    static constexpr std::array<Step, 5> steps{
        {{1, ""}, {0x1p10, "Ki"}, {0x1p20, "Mi"}, {0x1p30, "Gi"}, {0x1p40, "Ti"}}};
    return scaled(bytes, steps, "B");
}

std::string formatPercent(double fraction)
{
    if (!std::isfinite(fraction))
        return notMeasured;
    const double percent = fraction * 100;
    if (percent > 0 && percent < 0.01)
        return "<0.01%";
    return (percent != 0 && std::abs(percent) < 1 ? fmt::format("{:.2f}", percent) : threeDigits(percent)) + '%';
}

std::string formatCount(std::uint64_t count)
{
    std::string digits = std::to_string(count);
    for (std::size_t at = digits.size(); at > 3; at -= 3)
        digits.insert(at - 3, 1, ',');
    return digits;
}

std::string formatCounted(std::uint64_t count, std::string_view singular, std::string_view plural)
{
    if (count != 1 && !plural.empty())
        return fmt::format("{} {}", formatCount(count), plural);
    return fmt::format("{} {}{}", formatCount(count), singular, count == 1 ? "" : "s");
}

} // namespace wg
