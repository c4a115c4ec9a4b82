#pragma once

#include <QColor>
#include <QFont>

#include <functional>
#include <string_view>

class QObject;

// Colours, fonts and spacing. Read them when painting and keep none: the theme can change at any time, and every
// widget is then repainted.

namespace wg::ui {

struct Theme {
    bool dark = false;
    QColor window;  ///< Behind cards.
    QColor surface; ///< Cards, tables and canvases.
    QColor raised;  ///< Headers, alternate lanes, the track of a bar.
    QColor hover;   ///< Translucent, to paint over any of the above.
    QColor border;  ///< Around cards and controls.
    QColor grid;    ///< Fainter than a border.
    QColor text;
    QColor mutedText; ///< Labels, units, axes.
    QColor faintText; ///< Disabled or absent.
    QColor accent;
    QColor onAccent;
    QColor selection; ///< Translucent: a selected row or time range.
    QColor good;
    QColor warning;
    QColor error;

    // Kinds of time, where they are not told apart by kernel.
    QColor kernels;
    QColor copies;
    QColor memsets;
    QColor calls;
    QColor waits; ///< Synchronising calls.
    QColor idle;
    QColor paused;
};

const Theme& theme();

enum class ThemeChoice : std::uint8_t { System, Light, Dark };

/// Sets the application's style, palette and font.
void applyTheme(ThemeChoice choice);

/// For what must keep a colour, such as a chart's series. It lasts as long as `context`.
void onThemeChange(QObject* context, std::function<void()> callback);

/// A colour-blind-safe series, repeating after a while. Neighbours differ in lightness as well as hue.
QColor seriesColor(std::size_t index);

/// The same for a name on every page and in every run. For a kernel pass `run[kernel.shortName]`, which is also the
/// name of its events. It serves NVTX ranges and frames too.
QColor kernelColor(std::string_view shortName);

/// By a name such as "long_scoreboard". Related reasons have related colours.
QColor stallColor(std::string_view reason);

/// Near-black or white, whichever reads better on `fill`.
QColor textOn(const QColor& fill);

/// From `from` at 0 to `to` at 1.
QColor mix(const QColor& from, const QColor& to, double amount);

QColor withAlpha(QColor color, double alpha);

enum class Font : std::uint8_t {
    Body,
    Strong,
    Small,   ///< Axes, captions, labels on bars.
    Heading, ///< Of a card.
    Title,   ///< Of a page.
    Figure,  ///< A large number.
    Code,
};

QFont font(Font role);

namespace spacing {
constexpr int small = 6;
constexpr int medium = 12; ///< Between cards.
constexpr int large = 16;  ///< Around a page, and inside a card.
constexpr int radius = 8;
constexpr int rowHeight = 28;
} // namespace spacing

} // namespace wg::ui
