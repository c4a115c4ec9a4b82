#include "ui/compare/findings_panel.h"

#include "ui/advice/finding_views.h"
#include "ui/kit/theme/text.h"
#include "ui/kit/widgets/table_view.h"

namespace wg::ui {
namespace {

TableCell cellOf(const FindingChange& change, int column)
{
    const Finding& finding = change.finding;
    if (column == 0)
        return {.text = statusName(change.status),
                .swatch = verdictColor(change.status == FindingStatus::New        ? Verdict::Added
                                       : change.status == FindingStatus::Resolved ? Verdict::Removed
                                                                                  : Verdict::Same)};
    if (column == 1)
        return {.text = toQt(finding.title), .toolTip = toQt(finding.evidence + "\n\n" + finding.fix)};
    return finding.savingNs ? durationCell(static_cast<double>(*finding.savingNs)) : absentCell();
}

} // namespace

FindingsPanel::FindingsPanel(Document& document)
    : m_job(document),
      m_table(new TableView("findings-comparison", {{.title = "Status", .width = 120},
                                                    {.title = "Finding"},
                                                    {.title = "Worth",
                                                     .toolTip = "What a fix would save of the run that has the finding",
                                                     .numeric = true,
                                                     .width = 100,
                                                     .unit = "ns"}}))
{
    fillWith(m_table);
    connect(m_table, &TableView::rowActivated, this, [this, &document](int row) {
        if (const FindingChange& change = m_changes.at(static_cast<std::size_t>(row));
            change.status != FindingStatus::Resolved)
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
                return cellOf(changes[static_cast<std::size_t>(row)], column);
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
