#include "ui/timeline/viewport.h"

#include "core/analysis/screen/event_facts.h"

#include <fmt/format.h>

namespace wg::ui {
namespace {

constexpr DurationNs minute = 60 * second;
constexpr DurationNs hour = 60 * minute;

TimeNs floorTo(TimeNs time, DurationNs step)
{
    return time - (time % step + step) % step;
}

DurationNs roundStep(double atLeastNs)
{
    if (atLeastNs > 20 * second) {
        for (const DurationNs step : {30 * second, minute, 2 * minute, 5 * minute, 10 * minute, 30 * minute}) {
            if (static_cast<double>(step) >= atLeastNs)
                return step;
        }
    }
    for (DurationNs decade = atLeastNs > 30 * minute ? hour : 1;; decade *= 10) {
        for (const DurationNs step : {decade, 2 * decade, 5 * decade}) {
            if (static_cast<double>(step) >= atLeastNs)
                return step;
        }
    }
}

std::string clockLabel(TimeNs time)
{
    const TimeNs size = std::abs(time);
    std::string text = time < 0 ? "-" : "";
    for (const auto& [count, unit] :
         {std::pair{size / hour, "h"}, {size / minute % 60, "min"}, {size / second % 60, "s"}}) {
        if (count > 0)
            text += fmt::format("{}{} {}", text.size() > 1 ? " " : "", count, unit);
    }
    return text.empty() ? "0" : text;
}

} // namespace

Viewport Viewport::of(TimeRange range, double margin)
{
    const auto exact = static_cast<double>(range.length());
    const double length = std::max(exact * (1 + 2 * margin), minLengthNs);
    return {static_cast<double>(range.begin) - (length - exact) / 2, length};
}

Viewport Viewport::zoomed(double factor, double anchor) const
{
    // Weeks into a run a double no longer tells nanoseconds apart.
    const double length = std::max({lengthNs * factor, minLengthNs, std::abs(beginNs) * 1e-13});
    return {beginNs + (lengthNs - length) * anchor, length};
}

Viewport Viewport::within(TimeRange bounds) const
{
    constexpr double room = 0.02;
    const double length = std::min(lengthNs, of(bounds, room).lengthNs);
    const double first = static_cast<double>(bounds.begin) - length * room / (1 + 2 * room);
    const double last = static_cast<double>(bounds.end) + length * room / (1 + 2 * room) - length;
    return {std::max(std::min(beginNs, last), first), length};
}

Viewport Viewport::revealing(TimeRange range) const
{
    const auto size = static_cast<double>(range.length());
    if (size > lengthNs)
        return of(range, 0.1);
    const double length = size > 0 && size < lengthNs / 200 ? std::max(size * 20, minLengthNs) : lengthNs;
    if (length == lengthNs && this->range().contains(range))
        return *this;
    return {static_cast<double>(range.begin) + (size - length) / 2, length};
}

Ruler Ruler::of(const Viewport& view, int maxLabels)
{
    const DurationNs step = roundStep(view.lengthNs / std::max(maxLabels, 1));
    const TimeRange range = view.range();
    DurationNs unit = 1;
    std::size_t unitIndex = 0;
    for (; unitIndex < 3 && step >= unit * 100; ++unitIndex)
        unit *= 1000;
    const TimeNs base = unit < second && range.begin > 0 ? floorTo(range.begin, unit * 1000) : 0;
    const auto label = [&](TimeNs time) {
        if (step >= 30 * second)
            return clockLabel(time);
        constexpr std::array units{"ns", "µs", "ms", "s"};
        return fmt::format("{}{:.{}f} {}", base != 0 ? "+" : "",
                           static_cast<double>(time - base) / static_cast<double>(unit), step < unit ? 1 : 0,
                           units.at(unitIndex));
    };

    Ruler ruler{.base = base != 0 ? formatMoment(base) : ""};
    const DurationNs minorStep = step % 5 == 0 ? step / 5 : 1;
    for (TimeNs time = floorTo(range.begin, step); time < range.end; time += minorStep)
        ruler.ticks.push_back({time, time % step == 0 ? label(time) : ""});
    return ruler;
}

} // namespace wg::ui
