#include "ui/compare/findings_panel.h"

#include "ui/advice/finding_views.h"
#include "ui/kit/theme/text.h"
#include "ui/kit/widgets/table_view.h"

namespace wg::ui {
namespace {

TableCell findingCell(const FindingChange& change, int column)
{
    const Finding& finding = change.finding;
    if (column == 0)
        return {.text = statusName(change.status),
                .swatch = verdictColor(change.status == FindingStatus::New        ? Verdict::Added
                                       : change.status == FindingStatus::Resolved ? Verdict::Removed
                                                                                  : Verdict::Same)};
    if (column == 1)
        return {.text = withShortWords(toQt(finding.title), 32),
                .fullText = toQt(finding.title),
                .toolTip = toQt(finding.evidence + "\n\n" + finding.fix).remove('`')};
    const std::optional<double> timeNs = column == 2 ? change.predictedNs : change.measuredNs;
    TableCell cell = timeNs ? durationCell(*timeNs) : absentCell();
    cell.toolTip = toQt(describeOutcome(change));
    return cell;
}

} // namespace

FindingsPanel::FindingsPanel(Document& document)
    : m_job(document),
      m_table(new TableView("findings-comparison",
                            {{.title = "Status", .width = 120},
                             {.title = "Finding"},
                             {.title = "Predicted",
                              .toolTip = "What its fix was to save of the base's step, or without steps of its run",
                              .numeric = true,
                              .width = 100,
                              .unit = "ns"},
                             {.title = "Measured",
                              .toolTip = "What its kernels gained. Resolved findings whose kernels are gone, or that "
                                         "have none, share the rest of the change",
                              .numeric = true,
                              .width = 100,
                              .unit = "ns"}}))
{
    fillWith(m_table);
    connect(m_table, &TableView::rowActivated, this, [this, &document](int row) {
        if (const FindingChange& change = m_changes.at(static_cast<std::size_t>(row)); change.isOfNewRun)
            goToFinding(document, change.finding);
    });
}

void FindingsPanel::present(const CompareSubject& subject)
{
    if (std::exchange(m_compared, subject.compared) == subject.compared)
        return;
    m_table->setPlaceholder("Judging both runs…");
    m_job.start(
        [compared = m_compared](const Run&, const Cancelled& cancelled) {
            return findingChanges(compared->comparison, &cancelled);
        },
        [this](const RunPtr&, std::vector<FindingChange> changes) {
            m_changes = std::move(changes);
            m_table->setPlaceholder("There are no findings to compare.");
            m_table->setRows(m_changes.size(), [changes = m_changes](int row, int column) {
                return findingCell(changes[static_cast<std::size_t>(row)], column);
            });
        });
}

void FindingsPanel::clear()
{
    m_job.cancel();
    m_table->clear();
    m_compared.reset();
}

} // namespace wg::ui
