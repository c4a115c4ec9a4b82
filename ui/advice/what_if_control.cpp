#include "ui/advice/what_if_control.h"

#include "ui/kit/models/kernel_cells.h"
#include "ui/kit/theme/text.h"

#include <QBoxLayout>
#include <QLabel>
#include <QSlider>
#include <QWheelEvent>

#include <cmath>

namespace wg::ui {
namespace {

constexpr std::array speedUps{
    1.0, 1.1, 1.25, 1.5, 1.75, 2.0, 2.5, 3.0, 4.0, 5.0, 7.0, 10.0, 20.0, 50.0, std::numeric_limits<double>::infinity()};

/// The wheel scrolls the page past it, unless it has the focus.
class Slider : public QSlider {
public:
    Slider() : QSlider(Qt::Horizontal) { setFocusPolicy(Qt::StrongFocus); }

protected:
    void wheelEvent(QWheelEvent* event) override
    {
        if (hasFocus())
            QSlider::wheelEvent(event);
        else
            event->ignore();
    }
};

int nearestPosition(double speedUp)
{
    const auto nearest =
        std::ranges::min_element(speedUps, {}, [&](double each) { return std::abs(1 / each - 1 / speedUp); });
    return static_cast<int>(nearest - speedUps.begin());
}

} // namespace

WhatIfControl::WhatIfControl()
    : m_question(makeLabel({}, Font::Strong)), m_slider(new Slider), m_answer(makeParagraph({}, Tone::Muted))
{
    m_slider->setRange(0, static_cast<int>(speedUps.size()) - 1);
    m_slider->setPageStep(2);
    m_slider->setAccessibleName("How many times faster");
    m_question->setMinimumWidth(m_question->fontMetrics().horizontalAdvance("If this were 1.75× faster") + 4);
    auto* row = new QHBoxLayout;
    row->setSpacing(spacing::small);
    row->addWidget(m_question);
    row->addWidget(m_slider, 1);
    auto* column = new QVBoxLayout(this);
    column->setContentsMargins({});
    column->setSpacing(2);
    column->addLayout(row);
    column->addWidget(m_answer);
    connect(m_slider, &QSlider::valueChanged, this, [this] {
        m_wasMoved = true;
        showResult();
    });
}

void WhatIfControl::setFinding(const Advice& advice, const Finding& finding)
{
    const bool isSame = finding.rule == m_finding.rule && finding.kernels == m_finding.kernels;
    m_wasMoved = m_wasMoved && isSame;
    m_totals = {.runNs = advice.runNs, .steadyNs = advice.steadyNs, .steps = advice.steps};
    m_finding = finding;
    if (!m_wasMoved) {
        const QSignalBlocker quiet(m_slider);
        m_slider->setValue(nearestPosition(expectedSpeedUp(finding)));
    }
    setHidden(finding.affectedNs <= 0);
    showResult();
}

void WhatIfControl::showResult()
{
    const double speedUp = speedUps.at(static_cast<std::size_t>(m_slider->value()));
    const WhatIf result = whatIf(m_totals, m_finding, speedUp);
    m_question->setText(std::isinf(speedUp) ? "If this took no time" : QString("If this were %1× faster").arg(speedUp));
    const auto against = [](double ns, double beforeNs) {
        const QString time = durationText(ns);
        return time + (time == durationText(beforeNs) ? ", as now" : ", not " + durationText(beforeNs));
    };
    QString answer = "the run would take " + against(result.runNs, static_cast<double>(m_totals.runNs));
    if (m_totals.steps > 0)
        answer += ",\nand a step " + against(result.stepNs, m_totals.stepNs());
    m_answer->setText(answer + (result.isCapped ? ". Other work is then the limit." : "."));
}

} // namespace wg::ui
