#pragma once

#include <QPlainTextEdit>

namespace wg::ui {

/// The last lines of a program's output. Colour codes are dropped, and a carriage return starts its line again, so
/// that progress bars read as they would in a terminal.
class OutputView : public QPlainTextEdit {
public:
    OutputView();

    void write(const QString& text);

private:
    bool m_returned = false; ///< The next character replaces the last line.
};

} // namespace wg::ui
