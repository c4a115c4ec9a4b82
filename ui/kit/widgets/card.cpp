#include "ui/kit/widgets/card.h"

#include "ui/kit/theme/text.h"

#include <QBoxLayout>
#include <QLabel>
#include <QPainter>

namespace wg::ui {

Card::Card(const QString& title, Padding padding)
    : m_header(new QWidget), m_tools(new QHBoxLayout(m_header)), m_title(makeElidedLabel({}, Font::Heading)),
      m_note(makeElidedLabel({}, Font::Body, Tone::Muted)), m_body(new QVBoxLayout)
{
    const bool flush = padding == Padding::Flush;
    auto* layout = new QVBoxLayout(this);
    if (flush) {
        layout->setContentsMargins(1, 3, 1, 4);
        m_tools->setContentsMargins(spacing::large - 1, 7, spacing::medium, spacing::small);
    } else {
        layout->setContentsMargins(spacing::large, spacing::medium, spacing::large, spacing::medium + 2);
        m_tools->setContentsMargins(0, 0, 0, spacing::small + 2);
    }
    layout->setSpacing(0);
    layout->addWidget(m_header);
    layout->addLayout(m_body, 1);
    m_body->setSpacing(flush ? 0 : spacing::small + 2);
    m_tools->setSpacing(spacing::small + 2);
    m_title->setMinimumHeight(22);
    m_tools->addWidget(m_title);
    m_note->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
    m_tools->addWidget(m_note, 1);
    m_header->setSizePolicy(QSizePolicy::Preferred, QSizePolicy::Fixed);
    m_header->hide();
    if (!title.isEmpty())
        setTitle(title);
}

void Card::setTitle(const QString& title)
{
    constexpr int widestUncutTitle = 72;
    m_title->setText(title);
    m_title->setMinimumWidth(std::min(m_title->sizeHint().width(), widestUncutTitle));
    m_title->setVisible(!title.isEmpty());
    setAccessibleName(title);
    m_header->show();
}

void Card::setNote(const QString& note)
{
    m_note->setText(note);
    m_note->setToolTip(plainToolTip(note));
}

void Card::addTool(QWidget* tool)
{
    m_tools->addWidget(tool);
    m_header->show();
}

void Card::paintEvent(QPaintEvent*)
{
    QPainter painter(this);
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(theme().border);
    painter.setBrush(theme().surface);
    painter.drawRoundedRect(QRectF(rect()).adjusted(0.5, 0.5, -0.5, -0.5), spacing::radius, spacing::radius);
}

} // namespace wg::ui
