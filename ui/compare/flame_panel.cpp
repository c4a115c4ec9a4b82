#include "ui/compare/flame_panel.h"

#include "core/compare/flame_difference.h"
#include "core/compare/wording.h"
#include "ui/flame/flame_view.h"
#include "ui/kit/models/kernel_cells.h"
#include "ui/kit/theme/text.h"
#include "ui/kit/widgets/empty_state.h"

#include <QBoxLayout>
#include <QComboBox>
#include <QLabel>

#include <cmath>

namespace wg::ui {
namespace {

/// The root makes a change of a few percent visible, and noise below one percent stays grey.
QColor shiftColor(double shift)
{
    const QColor unchanged = mix(theme().surface, theme().mutedText, 0.22);
    return mix(unchanged, shift > 0 ? theme().error : seriesColor(0), std::sqrt(std::max(std::abs(shift) - 0.01, 0.0)));
}

QString describe(const FlameDifference& difference, std::uint32_t node, const QString& period)
{
    const auto [baseNs, newNs] = difference.timesNs[node];
    QString text = QString("%1 → %2 in %3\n%4")
                       .arg(durationText(baseNs), durationText(newNs), period,
                            toQt(formatDurationChange(difference.lostNs(node))));
    if (baseNs > 0 && newNs > 0)
        text += " (" + toQt(formatRatio(newNs / baseNs)) + ')';
    return plainToolTip(text, toQt(difference.flame.itemOf(node).label));
}

} // namespace

FlamePanel::FlamePanel(Document& document)
    : m_job(document), m_view(new FlameView), m_empty(new EmptyState), m_tools(new QWidget), m_grouping(new QComboBox)
{
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins(spacing::medium, 0, spacing::medium, spacing::small);
    layout->addWidget(m_view);
    layout->addWidget(m_empty);
    m_empty->setText("Not measured", "This needs call stacks or NVTX ranges in both runs. Record both with stacks on.");
    m_grouping->setAccessibleName("Group by");
    auto* tools = new QHBoxLayout(m_tools);
    tools->setContentsMargins({});
    tools->addWidget(makeLabel("Red is slower, blue faster.", Font::Body, Tone::Muted));
    tools->addWidget(m_grouping);
    m_grouping->setSizeAdjustPolicy(QComboBox::AdjustToContents);
    connect(m_grouping, &QComboBox::activated, this, &FlamePanel::compute);
}

void FlamePanel::present(const CompareSubject& subject)
{
    if (std::exchange(m_compared, subject.compared) == subject.compared)
        return;
    m_grouping->clear();
    for (const FlameGrouping grouping : {FlameGrouping::Stacks, FlameGrouping::Ranges}) {
        if (canGroupBy(m_compared->comparison, grouping))
            m_grouping->addItem(grouping == FlameGrouping::Stacks ? "Call stacks" : "NVTX ranges",
                                static_cast<int>(grouping));
    }
    const bool possible = m_grouping->count() > 0;
    m_empty->setVisible(!possible);
    m_view->setVisible(possible);
    m_grouping->setVisible(possible);
    if (possible)
        compute();
}

void FlamePanel::compute()
{
    const FlameOptions options{.grouping = static_cast<FlameGrouping>(m_grouping->currentData().toInt())};
    m_job.start(
        [compared = m_compared, options](const Run&) {
            return std::make_shared<const FlameDifference>(flameDifference(compared->comparison, options));
        },
        [this](const RunPtr&, const std::shared_ptr<const FlameDifference>& difference) {
            const QString period = periodName(m_compared->comparison);
            m_view->setFlame(
                {difference, &difference->flame},
                {.color = [difference](std::uint32_t node) { return shiftColor(difference->shift(node)); },
                 .toolTip = [difference, period](std::uint32_t node) { return describe(*difference, node, period); },
                 .figure = [difference](std::uint32_t node) { return changeCell(difference->lostNs(node)).text; }});
        });
}

void FlamePanel::clear()
{
    m_job.cancel();
    m_view->clear();
    m_compared.reset();
}

} // namespace wg::ui
