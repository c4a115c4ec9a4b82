#include "ui/compare/timelines_panel.h"

#include "core/compare/alignment.h"
#include "ui/kit/theme/text.h"
#include "ui/kit/widgets/controls.h"
#include "ui/kit/widgets/saving.h"
#include "ui/timeline/timeline_view.h"

#include <QBoxLayout>
#include <QComboBox>
#include <QLabel>
#include <QScopedValueRollback>
#include <QSpinBox>
#include <QToolButton>

namespace wg::ui {

TimelinesPanel::TimelinesPanel(std::function<void(const ComparedKernel&)> picked)
    : m_picked(std::move(picked)), m_views{new TimelineView, new TimelineView}, m_tools(new QWidget),
      m_alignment(new QComboBox), m_step(new QSpinBox), m_problem(makeLabel({}, Font::Body, Tone::Muted))
{
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins({});
    layout->setSpacing(spacing::small);
    for (std::size_t side = 0; side < 2; ++side) {
        m_views[side]->setAccessibleName(sideCaption(side) + " timeline");
        m_views[side]->setMinimumHeight(70);
        layout->addWidget(m_views[side], 1);
        m_captions[side] = makeLabel(sideCaption(side), Font::Strong);
        m_captions[side]->setParent(m_views[side]);
        m_captions[side]->setGeometry(spacing::medium, 1, 50, ScreenArea::rulerHeight - 2);
        link(side);
    }

    m_alignment->addItems({"a step", "the first GPU work", "the program's start", "the chosen kernel"});
    m_alignment->setAccessibleName("Align on");
    m_step->setAccessibleName("Step");
    m_step->setToolTip(plainToolTip("Which step, counted from the end of each run's warm-up"));
    m_step->setKeyboardTracking(false);
    QToolButton* again = makeIconButton("fit", "Go back to the aligned moment");
    QToolButton* save = makeIconButton("save", "Save as PNG");
    auto* tools = new QHBoxLayout(m_tools);
    tools->setContentsMargins({});
    for (QWidget* tool : std::initializer_list<QWidget*>{m_problem, makeLabel("Align on", Font::Body, Tone::Muted),
                                                         m_alignment, m_step, again, save})
        tools->addWidget(tool);
    connect(m_alignment, &QComboBox::currentIndexChanged, this, &TimelinesPanel::realign);
    connect(m_step, &QSpinBox::valueChanged, this, &TimelinesPanel::realign);
    connect(again, &QToolButton::clicked, this, &TimelinesPanel::realign);
    connect(save, &QToolButton::clicked, this, [this] { savePng(this, "timelines"); });
}

void TimelinesPanel::link(std::size_t side)
{
    TimelineView* view = m_views[side];
    connect(view, &TimelineView::viewMoved, this, [this, side](const Viewport& moved) {
        const auto shiftNs = static_cast<double>(m_momentsNs[1 - side] - m_momentsNs[side]);
        m_views[1 - side]->setViewport({moved.beginNs + shiftNs, moved.lengthNs});
    });
    connect(view, &TimelineView::pickChanged, this, [this, side, view] {
        if (!m_subject.compared || !view->picked() || view->picked()->gap)
            return;
        const Comparison& comparison = m_subject.compared->comparison;
        const QScopedValueRollback picking(m_picking, true);
        if (const ComparedKernel* kernel =
                comparison.find(side, comparison.run(side)[view->picked()->event.type].kernel))
            m_picked(*kernel);
    });
}

void TimelinesPanel::present(const CompareSubject& subject)
{
    const CompareSubject before = std::exchange(m_subject, subject);
    if (before.compared == subject.compared) {
        // A click in a timeline must not pull it from under the pointer.
        if (before.kernel != subject.kernel && !m_picking &&
            m_alignment->currentIndex() == static_cast<int>(Alignment::Kernel))
            realign();
        return;
    }
    const Comparison& comparison = subject.compared->comparison;
    for (std::size_t side = 0; side < 2; ++side)
        m_views[side]->setRun(comparison.runs[side].front(), false);
    const auto steps = static_cast<int>(std::min<std::size_t>(commonSteps(comparison), INT32_MAX));
    const QSignalBlocker quietStep(m_step);
    const QSignalBlocker quietAlignment(m_alignment);
    m_step->setRange(1, std::max(steps, 1));
    m_step->setValue((steps + 1) / 2);
    if (steps == 0 && m_alignment->currentIndex() == static_cast<int>(Alignment::Step))
        m_alignment->setCurrentIndex(static_cast<int>(Alignment::FirstWork));
    realign();
}

void TimelinesPanel::clear()
{
    m_subject = {};
    m_views.base->clear();
    m_views.next->clear();
}

void TimelinesPanel::realign()
{
    if (!m_subject.compared)
        return;
    const Comparison& comparison = m_subject.compared->comparison;
    const auto alignment = static_cast<Alignment>(m_alignment->currentIndex());
    const auto step = static_cast<std::size_t>(m_step->value() - 1);
    m_step->setVisible(commonSteps(comparison) > 0 && (alignment == Alignment::Step || alignment == Alignment::Kernel));
    auto moments = align(comparison, alignment, step, m_subject.kernel);
    m_problem->setText(moments ? "" : "Not in both runs.");
    if (!moments)
        moments = align(comparison, commonSteps(comparison) > 0 ? Alignment::Step : Alignment::Start, step, nullptr);
    m_momentsNs = moments->timeNs;

    // Each view may go wherever the other can, or the shorter run would stop following.
    for (std::size_t side = 0; side < 2; ++side) {
        const DurationNs shiftNs = m_momentsNs[side] - m_momentsNs[1 - side];
        const TimeRange other = comparison.run(1 - side).span;
        m_views[side]->setReach({other.begin + shiftNs, other.end + shiftNs});
    }
    for (std::size_t side = 0; side < 2; ++side)
        m_views[side]->setViewport(Viewport::of({m_momentsNs[side], m_momentsNs[side] + moments->viewNs}, 0.02));
}

} // namespace wg::ui
