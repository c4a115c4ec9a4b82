#include "ui/kit/theme/text.h"

#include <QLabel>
#include <QPainter>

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
    void paintEvent(QPaintEvent*) override
    {
        QPainter(this).drawText(rect(), static_cast<int>(alignment()) | Qt::TextSingleLine,
                                fontMetrics().elidedText(text(), Qt::ElideRight, width()));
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
