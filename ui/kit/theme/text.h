#pragma once

#include "ui/kit/theme/theme.h"

#include <QString>

class QFontMetrics;
class QLabel;

// Text from a recording is never taken for markup.

namespace wg::ui {

/// From UTF-8.
inline QString toQt(std::string_view text)
{
    return QString::fromUtf8(text.data(), static_cast<qsizetype>(text.size()));
}

/// Text made safe for setToolTip() or QToolTip: escaped, wrapped, and cut if it would fill the screen. The title, if
/// any, is in bold above it.
QString plainToolTip(const QString& text, const QString& title = {});

/// Text made safe for a button, menu item or tab, where & would mark a shortcut.
QString plainCaption(QString text);

/// Cuts the end off a text that is wider than `width`, but never the line number of a place such as "train.py:46".
QString elidedKeepingLine(const QFontMetrics& metrics, const QString& text, int width);

/// Takes the middle out of each word with over `most` characters. In a sentence that cuts the kernel's name, and keeps
/// what is said about it.
QString withShortWords(const QString& text, qsizetype most);

enum class Tone : std::uint8_t { Normal, Muted };

/// A plain-text label on one line.
QLabel* makeLabel(const QString& text, Font role = Font::Body, Tone tone = Tone::Normal);

/// A plain-text label that wraps and can be selected.
QLabel* makeParagraph(const QString& text, Tone tone = Tone::Normal);

/// Sets the text of such a paragraph. What stands between backticks is set as code; nothing else is markup.
void setMessageText(QLabel& paragraph, const QString& text);

/// A plain-text label that ends in an ellipsis rather than widen its layout. Its tooltip then has the whole text.
QLabel* makeElidedLabel(const QString& text, Font role = Font::Body, Tone tone = Tone::Normal);

} // namespace wg::ui
