#include "ui/kit/theme/theme.h"

#include "ui/kit/theme/style.h"

#include <QApplication>
#include <QFontDatabase>
#include <QPointer>
#include <QToolTip>
#include <QWidget>

namespace wg::ui {
namespace {

const Theme lightTheme{.dark = false,
                       .window = 0xF4F5F8,
                       .surface = 0xFFFFFF,
                       .raised = 0xF1F3F6,
                       .hover = {20, 30, 60, 14},
                       .border = 0xDCE0E7,
                       .grid = 0xEBEDF2,
                       .text = 0x1B212C,
                       .mutedText = 0x5C6675,
                       .faintText = 0x98A1AE,
                       .accent = 0x3563E0,
                       .onAccent = 0xFFFFFF,
                       .selection = {53, 99, 224, 34},
                       .good = 0x14866D,
                       .warning = 0xB26A00,
                       .error = 0xC8372D,
                       .kernels = 0x3F8FD2,
                       .copies = 0xE69F00,
                       .memsets = 0xCC79A7,
                       .calls = 0x8FA3BF,
                       .waits = 0xC5A3A0,
                       .idle = 0xB4BCC8,
                       .paused = 0xB9A8E0};

const Theme darkTheme{.dark = true,
                      .window = 0x12151B,
                      .surface = 0x1A1E26,
                      .raised = 0x232833,
                      .hover = {200, 215, 255, 16},
                      .border = 0x2F3542,
                      .grid = 0x252A35,
                      .text = 0xE4E8EF,
                      .mutedText = 0x9AA4B4,
                      .faintText = 0x667082,
                      .accent = 0x7099FF,
                      .onAccent = 0x0D1322,
                      .selection = {112, 153, 255, 48},
                      .good = 0x45C4A4,
                      .warning = 0xEBB04A,
                      .error = 0xF47B70,
                      .kernels = 0x4F9CDD,
                      .copies = 0xE69F00,
                      .memsets = 0xCC79A7,
                      .calls = 0x63789A,
                      .waits = 0x8F6F70,
                      .idle = 0x566072,
                      .paused = 0x7A69A8};

struct Listener {
    QPointer<QObject> context;
    std::function<void()> callback;
};

const Theme* current = &lightTheme;
std::vector<Listener> listeners;
std::optional<ThemeChoice> chosen;
std::optional<bool> systemPrefersDark;

QPalette paletteOf(const Theme& t)
{
    QPalette palette(t.text, t.surface, t.surface, t.border, t.border, t.text, t.onAccent, t.surface, t.window);
    palette.setColor(QPalette::AlternateBase, t.raised);
    palette.setColor(QPalette::PlaceholderText, t.mutedText);
    palette.setColor(QPalette::Highlight, mix(t.surface, t.accent, 0.24));
    palette.setColor(QPalette::HighlightedText, t.text);
    palette.setColor(QPalette::Link, t.accent);
    palette.setColor(QPalette::ToolTipBase, t.dark ? t.raised : t.surface);
    palette.setColor(QPalette::ToolTipText, t.text);
    for (const auto role : {QPalette::WindowText, QPalette::Text, QPalette::ButtonText})
        palette.setColor(QPalette::Disabled, role, t.faintText);
    return palette;
}

} // namespace

const Theme& theme()
{
    return *current;
}

void applyTheme(ThemeChoice choice)
{
    // The desktop's palette can be read only until ours replaces it.
    static const bool paletteIsDark = QApplication::palette().window().color().lightness() < 128 ||
                                      qEnvironmentVariable("GTK_THEME").contains("dark", Qt::CaseInsensitive);
    const bool dark =
        choice == ThemeChoice::System ? systemPrefersDark.value_or(paletteIsDark) : choice == ThemeChoice::Dark;
    current = dark ? &darkTheme : &lightTheme;
    if (!std::exchange(chosen, choice)) {
        QApplication::setStyle(makeStyle());
        QApplication::setFont(font(Font::Body));
        QToolTip::setFont(font(Font::Body));
    }
    QApplication::setPalette(paletteOf(*current));
    QPalette fields = paletteOf(*current);
    fields.setColor(QPalette::PlaceholderText, mix(current->faintText, current->mutedText, 0.3));
    QApplication::setPalette(fields, "QLineEdit");
    QToolTip::setPalette(paletteOf(*current));
    std::erase_if(listeners, [](const Listener& listener) { return !listener.context; });
    for (const Listener& listener : std::vector(listeners)) {
        if (listener.context)
            listener.callback();
    }
    for (QWidget* widget : QApplication::allWidgets())
        widget->update();
}

void setSystemPrefersDark(bool dark)
{
    systemPrefersDark = dark;
    if (chosen == ThemeChoice::System)
        applyTheme(ThemeChoice::System);
}

void onThemeChange(QObject* context, std::function<void()> callback)
{
    std::erase_if(listeners, [](const Listener& listener) { return !listener.context; });
    listeners.push_back({context, std::move(callback)});
}

QFont font(Font role)
{
    const auto preferring = [](const QString& family, QFontDatabase::SystemFont fallback) {
        QFont result = QFontDatabase::systemFont(fallback);
        if (QFontDatabase::hasFamily(family))
            result.setFamilies({family});
        // Both fonts would draw 0x40 with a multiplication sign, or -> as an arrow.
        result.setStyleStrategy(QFont::PreferNoShaping);
        return result;
    };
    static const QFont text = preferring("Inter", QFontDatabase::GeneralFont);
    static const QFont code = preferring("JetBrains Mono", QFontDatabase::FixedFont);
    const auto sized = [](QFont result, int pixels, QFont::Weight weight) {
        result.setPixelSize(pixels);
        result.setWeight(weight);
        return result;
    };
    switch (role) {
    case Font::Strong:
        return sized(text, 13, QFont::DemiBold);
    case Font::Small:
        return sized(text, 11, QFont::Normal);
    case Font::Heading:
        return sized(text, 14, QFont::DemiBold);
    case Font::Title:
        return sized(text, 18, QFont::DemiBold);
    case Font::Figure:
        return sized(text, 24, QFont::DemiBold);
    case Font::Code:
        return sized(code, 12, QFont::Normal);
    case Font::Body:
        break;
    }
    return sized(text, 13, QFont::Normal);
}

} // namespace wg::ui
