#pragma once

#include <QByteArray>
#include <QString>

class QMenu;
class QWidget;

// Saving what is on screen. A failure appears in a banner of the widget's window.

namespace wg::ui {

/// Asks where to save; "" if the user declines. `name` is the suggestion, such as "kernels.csv".
QString askSavePath(QWidget* parent, const QString& name);

/// Asks where, and writes the file whole or not at all.
void saveBytes(QWidget* parent, const QString& name, const QByteArray& bytes);

/// Asks where, and saves a picture of the widget. `name` has no extension.
void savePng(QWidget* widget, const QString& name);

/// Adds "Copy Image" and "Save as PNG…" to a context menu that the caller builds.
void addImageActions(QMenu& menu, QWidget* widget, const QString& name);

/// Gives a widget a context menu of just those two.
void offerImageMenu(QWidget* widget, const QString& name);

/// Shows a message in the banner of the widget's window.
void reportProblem(QWidget* widget, const QString& message);

} // namespace wg::ui
