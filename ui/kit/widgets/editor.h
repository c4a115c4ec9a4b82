#pragma once

#include <QStringList>

class QWidget;

// Opens source files in the user's editor. A path comes from a recording, so it is only ever an argument of the command
// that the user has chosen, and never handed to the desktop, which might run it.

namespace wg::ui {

/// The words of a command in which %f stands for the file and %l for the line. Without %f the file comes last.
QStringList editorWords(const QString& command, const QString& path, std::uint32_t line);

/// Whether this is the whole path of a file on this machine.
bool canEdit(const QString& path);

/// Asks for the command, and remembers it. False if the user gave none.
bool chooseEditor(QWidget* parent);

/// Asks for the command first if there is none, or if it cannot be started.
void openInEditor(QWidget* parent, const QString& path, std::uint32_t line);

} // namespace wg::ui
