#include "ui/kit/widgets/segmented_control.h"

#include "ui/kit/theme/text.h"

#include <QAbstractButton>
#include <QBoxLayout>
#include <QButtonGroup>
#include <QPainter>

namespace wg::ui {
namespace {

class Segment : public QAbstractButton {
public:
    QSize sizeHint() const override { return {fontMetrics().horizontalAdvance(text()) + 20, 24}; }
    QSize minimumSizeHint() const override { return sizeHint() - QSize(10, 0); }

protected:
    void paintEvent(QPaintEvent*) override
    {
        QPainter painter(this);
        painter.setRenderHint(QPainter::Antialiasing);
        if (isChecked()) {
            painter.setPen(hasFocus() ? theme().accent : theme().border);
            painter.setBrush(theme().dark ? mix(theme().surface, theme().text, 0.13) : theme().surface);
            painter.drawRoundedRect(QRectF(rect()).adjusted(0.5, 0.5, -0.5, -0.5), 5, 5);
        }
        painter.setPen(isChecked() || underMouse() ? theme().text : theme().mutedText);
        painter.drawText(rect(), Qt::AlignCenter, text());
    }
};

} // namespace

SegmentedControl::SegmentedControl(const std::vector<Choice>& choices, const std::function<void(int)>& chosen)
    : m_group(new QButtonGroup(this))
{
    setSizePolicy(QSizePolicy::Maximum, QSizePolicy::Fixed);
    auto* layout = new QHBoxLayout(this);
    layout->setContentsMargins(2, 2, 2, 2);
    layout->setSpacing(0);
    for (const Choice& choice : choices) {
        auto* segment = new Segment;
        segment->setText(choice.text);
        segment->setToolTip(plainToolTip(choice.toolTip));
        segment->setSizePolicy(QSizePolicy::Preferred, QSizePolicy::Fixed);
        segment->setCheckable(true);
        segment->setFocusPolicy(Qt::TabFocus);
        segment->setAttribute(Qt::WA_Hover);
        m_group->addButton(segment, layout->count());
        layout->addWidget(segment);
    }
    setCurrent(0);
    connect(m_group, &QButtonGroup::idClicked, this, chosen);
}

void SegmentedControl::setCurrent(int index)
{
    m_group->button(index)->setChecked(true);
}

void SegmentedControl::paintEvent(QPaintEvent*)
{
    QPainter painter(this);
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(Qt::NoPen);
    painter.setBrush(theme().window);
    painter.drawRoundedRect(rect(), 7, 7);
}

} // namespace wg::ui
