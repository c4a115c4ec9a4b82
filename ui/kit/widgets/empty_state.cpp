#include "ui/kit/widgets/empty_state.h"

#include "ui/kit/theme/text.h"
#include "ui/kit/widgets/controls.h"

#include <QBoxLayout>
#include <QLabel>
#include <QPushButton>

namespace wg::ui {

EmptyState::EmptyState(QWidget* parent)
    : QWidget(parent), m_title(makeElidedLabel({}, Font::Title)), m_explanation(makeParagraph({}, Tone::Muted)),
      m_button(makePrimaryButton({}))
{
    m_title->setAlignment(Qt::AlignCenter);
    m_explanation->setAlignment(Qt::AlignCenter);
    auto* column = new QVBoxLayout;
    column->setSpacing(spacing::medium);
    column->addStretch(2);
    column->addWidget(m_title);
    column->addWidget(m_explanation);
    column->addWidget(m_button, 0, Qt::AlignHCenter);
    column->addStretch(3);
    auto* layout = new QHBoxLayout(this);
    layout->addStretch(1);
    layout->addLayout(column, 2);
    layout->addStretch(1);
    m_button->hide();
    connect(m_button, &QPushButton::clicked, this, [this] {
        const auto action = m_action; // It may replace itself.
        action();
    });
}

void EmptyState::setText(const QString& title, const QString& explanation)
{
    m_title->setText(title);
    setMessageText(*m_explanation, explanation);
}

QString EmptyState::title() const
{
    return m_title->text();
}

void EmptyState::setAction(const QString& caption, std::function<void()> action)
{
    m_action = std::move(action);
    m_button->setText(caption);
    m_button->setVisible(!caption.isEmpty());
}

} // namespace wg::ui
