#pragma once

class QString;
class QWidget;

namespace wg::ui {

/// Copies a recording, whole or not at all, with progress and Cancel if it takes a while. The copy joins the recent
/// files, and a failure is shown in the window's banner.
void copyInBackground(QWidget* window, const QString& from, const QString& to);

} // namespace wg::ui
