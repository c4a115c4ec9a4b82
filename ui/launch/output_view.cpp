#include "ui/launch/output_view.h"

#include "ui/kit/theme/theme.h"

#include <QRegularExpression>
#include <QScrollBar>
#include <QTextBlock>

namespace wg::ui {
namespace {

constexpr int linesKept = 5000;
constexpr int longestLine = 2000; ///< Laying out a line costs its whole length each time it grows.

} // namespace

OutputView::OutputView()
{
    setReadOnly(true);
    setFrameShape(QFrame::NoFrame);
    setFont(ui::font(Font::Code));
    setMaximumBlockCount(linesKept);
    setAccessibleName("Program output");
    setTabChangesFocus(true);
    document()->setDocumentMargin(0);
}

void OutputView::write(const QString& text)
{
    static const QRegularExpression controls(R"(\x1b\[[0-?]*[ -/]*[@-~]|[\x00-\x08\x0b\x0c\x0e-\x1f])");
    const bool atEnd = verticalScrollBar()->value() == verticalScrollBar()->maximum();
    QStringList lines{document()->lastBlock().text()};
    const QString clean = QString(text).remove(controls);
    for (const QChar c : clean) {
        if (c == '\n' || lines.last().size() == longestLine)
            lines << QString();
        if (std::exchange(m_returned, c == '\r') && c != '\n' && c != '\r')
            lines.last().clear();
        if (c != '\n' && c != '\r')
            lines.last() += c;
    }
    QTextCursor cursor(document()->lastBlock());
    cursor.movePosition(QTextCursor::End, QTextCursor::KeepAnchor);
    cursor.insertText(lines.mid(std::max<qsizetype>(lines.size() - linesKept / 5, 0)).join('\n'));
    if (atEnd)
        verticalScrollBar()->setValue(verticalScrollBar()->maximum());
}

} // namespace wg::ui
