#include "ui/kit/theme/theme.h"

#include <array>
#include <cmath>

namespace wg::ui {
namespace {

// From the palettes of Okabe and Ito and of Paul Tol, without the darkest and palest, so that one set serves on
// both backgrounds.
constexpr auto series = std::to_array<QRgb>({0x3F8FD2, 0xE69F00, 0x1FA487, 0xCC79A7, 0x7CC4EE, 0xD9662B, 0x8A7BD8,
                                             0xB5C24A, 0xEE8A96, 0x5CC8B8, 0xAA5AA8, 0xDDCC77});

struct StallColor {
    std::string_view reason;
    QRgb color;
};

// Memory is warm, arithmetic blue, synchronisation purple, instruction supply teal, and issuing green or grey.
constexpr auto stallColors = std::to_array<StallColor>({
    {"long_scoreboard", 0xD9662B},
    {"lg_throttle", 0xF0A070},
    {"tex_throttle", 0xA8552F},
    {"drain", 0xC9A27E},
    {"short_scoreboard", 0xE6B422},
    {"mio_throttle", 0xB88A00},
    {"imc_miss", 0xDDCC77},
    {"wait", 0x7CC4EE},
    {"math_pipe_throttle", 0x2F7FC6},
    {"gmma", 0x4B5FC4},
    {"dispatch_stall", 0x9DB4DC},
    {"barrier", 0xAA5AA8},
    {"membar", 0xCC79A7},
    {"warpgroup_arrive", 0x8A7BD8},
    {"sleeping", 0xC3A8E1},
    {"no_instructions", 0x5CC8B8},
    {"no_instruction", 0x5CC8B8},
    {"branch_resolving", 0x2E8C96},
    {"selected", 0x1FA487},
    {"not_selected", 0x9AA5B1},
    {"misc", 0x78828F},
});

/// FNV-1a, since std::hash may differ between machines.
std::size_t stableHash(std::string_view text)
{
    std::uint64_t hash = 0xcbf29ce484222325;
    for (const char c : text)
        hash = (hash ^ static_cast<unsigned char>(c)) * 0x100000001b3;
    return hash >> 39;
}

} // namespace

QColor seriesColor(std::size_t index)
{
    return series.at(index % series.size());
}

QColor kernelColor(std::string_view shortName)
{
    // Three shades of each hue make it rare for two of a run's main kernels to look the same.
    const std::size_t hash = stableHash(shortName);
    constexpr std::size_t colorOfCopies = 1;
    const bool looksLikeCopy = hash % series.size() == colorOfCopies;
    const QColor base = seriesColor(looksLikeCopy ? colorOfCopies + 1 + hash % (series.size() - 1) : hash);
    const std::size_t shade = hash / series.size() % 3;
    return shade == 0 ? base : shade == 1 ? mix(base, Qt::white, 0.25) : mix(base, Qt::black, 0.18);
}

QColor stallColor(std::string_view reason)
{
    for (const StallColor& known : stallColors) {
        if (known.reason == reason)
            return known.color;
    }
    return mix(seriesColor(stableHash(reason)), Qt::gray, 0.5);
}

QColor textOn(const QColor& fill)
{
    const auto linear = [](float channel) { return channel * channel; };
    const double luminance =
        0.2126 * linear(fill.redF()) + 0.7152 * linear(fill.greenF()) + 0.0722 * linear(fill.blueF());
    return luminance > 0.25 ? QColor(0x10141A) : QColor(Qt::white);
}

QColor mix(const QColor& from, const QColor& to, double amount)
{
    const auto channel = [amount](int a, int b) { return static_cast<int>(std::lround(a + (b - a) * amount)); };
    return {channel(from.red(), to.red()), channel(from.green(), to.green()), channel(from.blue(), to.blue()),
            channel(from.alpha(), to.alpha())};
}

QColor withAlpha(QColor color, double alpha)
{
    color.setAlphaF(static_cast<float>(alpha));
    return color;
}

} // namespace wg::ui
