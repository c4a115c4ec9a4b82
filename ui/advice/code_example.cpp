#include "ui/advice/code_example.h"

#include "ui/kit/theme/text.h"
#include "ui/kit/theme/theme.h"

#include <QGridLayout>
#include <QLabel>
#include <QPainter>

namespace wg::ui {

CodeExample::CodeExample()
{
    auto* grid = new QGridLayout(this);
    grid->setContentsMargins(10, 6, 10, 6);
    grid->setHorizontalSpacing(spacing::medium);
    grid->setVerticalSpacing(spacing::small);
    grid->setColumnStretch(1, 1);
    for (int row = 0; QLabel*& code : m_code) {
        code = makeLabel({}, Font::Code, row == 0 ? Tone::Muted : Tone::Normal);
        code->setWordWrap(true);
        code->setTextInteractionFlags(Qt::TextSelectableByMouse);
        code->setMinimumWidth(40); // A long line must not widen the page.
        grid->addWidget(makeLabel(row == 0 ? "Before" : "After", Font::Small, Tone::Muted), row, 0, Qt::AlignTop);
        grid->addWidget(code, row++, 1, Qt::AlignTop);
    }
}

void CodeExample::setCode(std::string_view before, std::string_view after)
{
    m_code[0]->setText(QString::fromUtf8(before));
    m_code[1]->setText(QString::fromUtf8(after));
    setVisible(!after.empty());
}

void CodeExample::paintEvent(QPaintEvent*)
{
    QPainter painter(this);
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(Qt::NoPen);
    painter.setBrush(theme().raised);
    painter.drawRoundedRect(rect(), 6, 6);
}

} // namespace wg::ui
