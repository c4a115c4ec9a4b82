#include "ui/kit/charts/plot.h"

#include "core/base/units.h"
#include "ui/kit/theme/text.h"

#include <array>
#include <cmath>

namespace wg::ui {
namespace {

double roundStep(double atLeast)
{
    const double decade = std::pow(10, std::floor(std::log10(atLeast)));
    for (const double multiple : {1, 2, 5}) {
        if (multiple * decade >= atLeast)
            return multiple * decade;
    }
    return 10 * decade;
}

/// With as many digits as the step needs: three would not tell 1.030 ms from 1.032 ms.
QString durationLabel(double ns, double step, double largest)
{
    constexpr std::array names{"ns", "µs", "ms", "s"};
    const int unit = std::clamp(static_cast<int>(std::log10(std::max(largest, 1.0)) / 3), 0, 3);
    const double size = std::pow(1000, unit);
    const int decimals = std::max(0, static_cast<int>(std::ceil(-std::log10(step / size) - 1e-9)));
    return ns == 0 ? "0" : QString::number(ns / size, 'f', decimals) + ' ' + names.at(unit);
}

QString quantityLabel(double value, const std::string& unit)
{
    QString label = toQt(formatQuantity(value, unit));
    // A round value needs no trailing zeros.
    const qsizetype point = label.indexOf('.');
    qsizetype end = point + 1;
    while (point >= 0 && end < label.size() && label[end].isDigit())
        ++end;
    if (point < 0 || label.mid(end).startsWith('e'))
        return label;
    while (end > point && (label[end - 1] == '0' || label[end - 1] == '.'))
        label.remove(--end, 1);
    return label;
}

} // namespace

std::vector<Tick> ticksOf(const Plot::Axis& axis, int count)
{
    std::vector<Tick> ticks;
    if (!std::isfinite(axis.max - axis.min) || axis.max <= axis.min || (axis.logarithmic && axis.min <= 0))
        return ticks;
    count = std::max(count, 2);
    if (axis.logarithmic) {
        const int first = static_cast<int>(std::ceil(std::log10(axis.min)));
        const int last = static_cast<int>(std::floor(std::log10(axis.max)));
        for (int power = first; power <= last; power += (last - first) / count + 1)
            ticks.push_back({std::pow(10, power), quantityLabel(std::pow(10, power), axis.unit)});
        return ticks;
    }
    const bool isBytes = axis.unit == "B";
    const double least = (axis.max - axis.min) / count;
    const double step = std::max(isBytes ? std::exp2(std::ceil(std::log2(least))) : roundStep(least),
                                 axis.whole || isBytes || axis.unit == "ns" ? 1.0 : 0.0);
    for (int i = 0; i <= count; ++i) {
        const double value = (std::ceil(axis.min / step) + i) * step;
        const QString label =
            axis.unit == "ns" ? durationLabel(value, step, axis.max) : quantityLabel(value, axis.unit);
        if (value <= axis.max && (ticks.empty() || ticks.back().label != label))
            ticks.push_back({value, label});
    }
    // One tick alone gives no scale. With room for five, a round step always gives two.
    return ticks.size() < 2 && count < 5 ? ticksOf(axis, count + 1) : ticks;
}

Plot::Axis axisAround(double low, double high, const std::string& unit, bool logarithmic)
{
    if (logarithmic)
        return {low / 2, high * 2, unit, true};
    return {std::min(low * 1.1, 0.0), high > 0 ? high * 1.1 : 1, unit};
}

} // namespace wg::ui
