#pragma once

#include <QString>

#include <string_view>

class QLayout;
class QLineEdit;
class QPushButton;
class QSplitter;
class QToolButton;
class QWidget;

namespace wg::ui {

/// A button in the accent colour, for the one main action in view.
QPushButton* makePrimaryButton(const QString& text);

/// A flat button with an icon from ui/kit/theme/icons.h. `description` is its tooltip and its name for screen readers.
QToolButton* makeIconButton(std::string_view icon, const QString& description);

/// A flat button in the colour of links, for a card's heading.
QToolButton* makeLinkButton(const QString& text);

/// A search box with a clear button. Escape empties it.
QLineEdit* makeSearchField(const QString& placeholder);

/// A splitter for cards. The window remembers its sizes under `name`.
QSplitter* makeSplitter(Qt::Orientation orientation, const QString& name);

/// Puts `content` in a frameless area that scrolls vertically.
QWidget* makeScrollable(QWidget* content);

/// Removes and deletes all that a layout holds.
void clearLayout(QLayout& layout);

} // namespace wg::ui
