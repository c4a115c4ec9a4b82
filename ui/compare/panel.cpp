#include "ui/compare/panel.h"

#include "core/compare/conditions.h"
#include "core/compare/wording.h"
#include "ui/kit/theme/text.h"
#include "ui/kit/widgets/segmented_control.h"

#include <QBoxLayout>
#include <QStackedWidget>

namespace wg::ui {

void ComparePanel::fillWith(QWidget* widget)
{
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins({});
    layout->addWidget(widget);
}

PanelCard::PanelCard(const std::vector<Entry>& entries) : Card({}, Padding::Flush), m_panels(new QStackedWidget)
{
    std::vector<SegmentedControl::Choice> choices;
    for (const Entry& entry : entries)
        choices.push_back({entry.title, entry.toolTip});
    auto* heading = new QHBoxLayout;
    heading->setContentsMargins(spacing::medium, spacing::small, spacing::medium, spacing::small);
    heading->addWidget(new SegmentedControl(choices, [this](int index) { showPanel(index); }));
    heading->addStretch();
    body().addLayout(heading);
    body().addWidget(m_panels, 1);
    for (const Entry& entry : entries) {
        entry.panel->setObjectName(entry.title);
        m_panels->addWidget(entry.panel);
        if (QWidget* tools = entry.panel->tools())
            heading->addWidget(tools);
    }
    showPanel(0);
}

void PanelCard::setSubject(CompareSubject subject)
{
    const bool isOther = std::exchange(m_subject, std::move(subject)).compared != m_subject.compared;
    for (int i = 0; isOther && i < m_panels->count(); ++i)
        static_cast<ComparePanel*>(m_panels->widget(i))->clear();
    showPanel(m_panels->currentIndex());
}

void PanelCard::showPanel(int index)
{
    m_panels->setCurrentIndex(index);
    for (int i = 0; i < m_panels->count(); ++i) {
        if (QWidget* tools = static_cast<ComparePanel*>(m_panels->widget(i))->tools())
            tools->setVisible(i == index);
    }
    if (m_subject.compared)
        static_cast<ComparePanel*>(m_panels->currentWidget())->present(m_subject);
}

QColor sideColor(std::size_t side)
{
    return side == 0 ? mix(theme().mutedText, theme().surface, 0.25) : theme().accent;
}

QString sideCaption(std::size_t side)
{
    return side == 0 ? "Base" : "New";
}

QColor verdictColor(Verdict verdict)
{
    if (verdict == Verdict::Faster || verdict == Verdict::Removed)
        return theme().good;
    if (verdict == Verdict::Slower || verdict == Verdict::Added)
        return theme().error;
    return verdict == Verdict::Same ? theme().faintText : theme().warning;
}

TableCell changeCell(double ns)
{
    return {.text = toQt(formatDurationChange(ns)), .value = ns};
}

QString whyNotMeasured(const Comparison& comparison, const ComparedKernel* kernel, std::size_t side,
                       const char* collector)
{
    if (kernel != nullptr && !kernel->has(side))
        return QString("The %1 run does not have this kernel.").arg(sideName(side));
    if (!comparison.run(side).asked(collector))
        return QString("The %1 run was recorded without %2.").arg(sideName(side), collector);
    return QString("The %1 run has no %2 for this.").arg(sideName(side), collector);
}

} // namespace wg::ui
