#include "ui/kit/theme/text.h"

#include <QHelpEvent>
#include <QLabel>
#include <QPainter>
#include <QRegularExpression>
#include <QToolTip>

namespace wg::ui {
namespace {

constexpr qsizetype toolTipColumns = 90;
constexpr qsizetype toolTipLimit = 6000;

/// Wrapped here, because Qt cannot break a mangled name, which has no spaces.
QString wrappedHtml(const QString& text)
{
    QStringList lines;
    for (QString line : (text.size() > toolTipLimit ? text.left(toolTipLimit) + "…" : text).split('\n')) {
        const qsizetype columns = text.size() > toolTipLimit / 3 ? toolTipColumns * 2 : toolTipColumns;
        while (line.size() > columns) {
            const qsizetype space = line.lastIndexOf(' ', columns);
            const qsizetype length = space > columns / 2 ? space + 1 : columns;
            lines << line.left(length).toHtmlEscaped();
            line.remove(0, length);
        }
        lines << line.toHtmlEscaped();
    }
    return lines.join("<br>");
}

class ElidedLabel : public QLabel {
public:
    QSize minimumSizeHint() const override { return {24, fontMetrics().height()}; }
    QSize sizeHint() const override { return {fontMetrics().horizontalAdvance(text()) + 2, fontMetrics().height()}; }

protected:
    bool event(QEvent* event) override
    {
        const bool hasOtherTip = !toolTip().isEmpty() || (parentWidget() && !parentWidget()->toolTip().isEmpty());
        if (event->type() != QEvent::ToolTip || hasOtherTip || fontMetrics().horizontalAdvance(text()) <= width())
            return QLabel::event(event);
        QToolTip::showText(static_cast<QHelpEvent*>(event)->globalPos(), plainToolTip(text()), this);
        return true;
    }

    void paintEvent(QPaintEvent*) override
    {
        QPainter(this).drawText(rect(), static_cast<int>(alignment()) | Qt::TextSingleLine,
                                elidedKeepingLine(fontMetrics(), text(), width()));
    }
};

QLabel* dress(QLabel* label, const QString& text, Font role, Tone tone)
{
    label->setTextFormat(Qt::PlainText);
    label->setText(text);
    label->setFont(font(role));
    label->setForegroundRole(tone == Tone::Muted ? QPalette::PlaceholderText : QPalette::WindowText);
    return label;
}

} // namespace

QString plainToolTip(const QString& text, const QString& title)
{
    if (text.isEmpty() && title.isEmpty())
        return {};
    const QString head = title.isEmpty() ? "" : "<b>" + wrappedHtml(title) + (text.isEmpty() ? "</b>" : "</b><br>");
    return "<p style='white-space:pre'>" + head + wrappedHtml(text) + "</p>";
}

QString plainCaption(QString text)
{
    return text.replace('&', "&&");
}

QString elidedKeepingLine(const QFontMetrics& metrics, const QString& text, int width)
{
    static const QRegularExpression place(R"(\.[A-Za-z]\w*(:\d+\)?))");
    QString elided = metrics.elidedText(text, Qt::ElideRight, width);
    if (elided == text)
        return elided;
    const QRegularExpressionMatch match = place.match(text);
    if (!match.hasMatch() || elided.size() > match.capturedEnd())
        return elided;
    const QString line = match.captured(1) + (match.capturedEnd() < text.size() ? "…" : "");
    return metrics.elidedText(text.left(match.capturedStart(1)), Qt::ElideRight,
                              width - metrics.horizontalAdvance(line) - 1) +
           line;
}

QString withShortWords(const QString& text, qsizetype most)
{
    QStringList words = text.split(' ');
    for (QString& word : words) {
        if (word.size() > most)
            word = word.left(most - most / 3 - 1) + "…" + word.right(most / 3);
    }
    return words.join(' ');
}

QLabel* makeLabel(const QString& text, Font role, Tone tone)
{
    return dress(new QLabel, text, role, tone);
}

QLabel* makeParagraph(const QString& text, Tone tone)
{
    QLabel* label = makeLabel(text, Font::Body, tone);
    label->setWordWrap(true);
    label->setMinimumWidth(40); // A long word must not widen the window.
    label->setTextInteractionFlags(Qt::TextSelectableByMouse);
    return label;
}

void setMessageText(QLabel& paragraph, const QString& text)
{
    const QStringList parts = text.split('`');
    const bool hasCode = parts.size() > 1 && parts.size() % 2 == 1;
    QString html;
    for (qsizetype i = 0; hasCode && i < parts.size(); ++i)
        html += i % 2 == 0 ? parts[i].toHtmlEscaped()
                           : "<span style=\"font-family: '" + font(Font::Code).family() + "'\">" +
                                 parts[i].toHtmlEscaped() + "</span>";
    paragraph.clear(); // The old text must not be read in the new format.
    paragraph.setTextFormat(hasCode ? Qt::RichText : Qt::PlainText);
    paragraph.setText(hasCode ? html.replace('\n', "<br>") : text);
}

QLabel* makeElidedLabel(const QString& text, Font role, Tone tone)
{
    return dress(new ElidedLabel, text, role, tone);
}

} // namespace wg::ui
