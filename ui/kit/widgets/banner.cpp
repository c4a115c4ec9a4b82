#include "ui/kit/widgets/banner.h"

#include "ui/kit/theme/icons.h"
#include "ui/kit/theme/text.h"
#include "ui/kit/widgets/controls.h"

#include <QBoxLayout>
#include <QLabel>
#include <QPainter>
#include <QPushButton>
#include <QToolButton>

namespace wg::ui {

Banner::Banner(QWidget* parent)
    : QWidget(parent), m_text(makeParagraph({})), m_button(new QPushButton), m_close(makeIconButton("close", "Dismiss"))
{
    auto* layout = new QHBoxLayout(this);
    layout->setContentsMargins(40, spacing::small, spacing::small + 2, spacing::small);
    m_text->setContentsMargins(0, 3, 0, 3);
    layout->addWidget(m_text, 1);
    layout->addWidget(m_button);
    layout->addWidget(m_close);
    m_button->hide();
    m_close->hide();
    connect(m_button, &QPushButton::clicked, this, [this] {
        const auto action = m_action; // It may replace itself.
        action();
    });
    connect(m_close, &QToolButton::clicked, this, [this] { setMessage(m_severity, {}); });
    hide();
}

void Banner::setMessage(Severity severity, const QString& text)
{
    m_severity = severity;
    setMessageText(*m_text, m_message = text);
    setVisible(!text.isEmpty());
    update();
}

QString Banner::message() const
{
    return m_message;
}

void Banner::setAction(const QString& caption, std::function<void()> action)
{
    m_action = std::move(action);
    m_button->setText(caption);
    m_button->setVisible(!caption.isEmpty());
}

void Banner::setClosable(bool closable)
{
    m_close->setVisible(closable);
}

void Banner::paintEvent(QPaintEvent*)
{
    const bool info = m_severity == Severity::Info;
    const bool warning = m_severity == Severity::Warning;
    const QColor color = info ? theme().accent : warning ? theme().warning : theme().error;
    QPainter painter(this);
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(mix(theme().surface, color, 0.35));
    painter.setBrush(mix(theme().surface, color, 0.09));
    painter.drawRoundedRect(QRectF(rect()).adjusted(0.5, 0.5, -0.5, -0.5), spacing::radius, spacing::radius);
    paintIcon(painter, info ? "info" : warning ? "warning" : "error", QRectF(12, 0, 18, height()), color);
}

} // namespace wg::ui
