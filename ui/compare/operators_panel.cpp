#include "ui/compare/operators_panel.h"

#include "core/compare/wording.h"
#include "ui/kit/models/kernel_cells.h"
#include "ui/kit/theme/text.h"
#include "ui/kit/widgets/controls.h"
#include "ui/kit/widgets/table_view.h"

#include <QSplitter>

namespace wg::ui {
namespace {

TableView* makeTable(const QString& name, const QString& title, const QString& meaning)
{
    return new TableView(name, {{.title = title, .toolTip = meaning},
                                {.title = "Verdict", .width = 108},
                                {.title = "Time",
                                 .toolTip = "The GPU time lost (+) or gained (−) in a step; without steps, in the run",
                                 .numeric = true,
                                 .width = 88,
                                 .unit = "ns"},
                                {.title = "Change", .numeric = true, .width = 78, .unit = "ratio"}});
}

void fill(TableView& table, const std::vector<NamedChange>& rows)
{
    table.setPlaceholder("There are none that both runs have recorded.");
    table.setRows(rows.size(), [rows](int index, int column) -> TableCell {
        const NamedChange& row = rows[static_cast<std::size_t>(index)];
        const Change& change = row.change;
        const QString times = durationText(change.baseNs) + " → " + durationText(change.newNs);
        if (column == 0)
            return {.text = toQt(row.label())};
        if (column == 1)
            return {.text = verdictName(change.verdict), .swatch = verdictColor(change.verdict), .toolTip = times};
        if (column == 2)
            return changeCell(row.lostNs());
        return change.ratio
                   ? TableCell{.text = toQt(formatRatio(*change.ratio)), .value = change.ratio, .toolTip = times}
                   : absentCell("Only one run has it");
    });
}

} // namespace

OperatorsPanel::OperatorsPanel(Document& document)
    : m_job(document), m_operators(makeTable("operators-comparison", "Operator",
                                             "What the program calls, with all that it launches inside")),
      m_modules(makeTable("modules-comparison", "Module", "Forward and backward, with its children"))
{
    QSplitter* both = makeSplitter(Qt::Horizontal, "compare-operators");
    both->addWidget(m_operators);
    both->addWidget(m_modules);
    both->setSizes({5000, 5000});
    fillWith(both);
}

void OperatorsPanel::present(const CompareSubject& subject)
{
    if (std::exchange(m_compared, subject.compared) == subject.compared)
        return;
    m_job.start([compared = m_compared](const Run&) { return operatorChanges(compared->comparison); },
                [this](const RunPtr&, const OperatorChanges& changes) {
                    fill(*m_operators, changes.operators);
                    fill(*m_modules, changes.modules);
                });
}

void OperatorsPanel::clear()
{
    m_job.cancel();
    m_operators->clear();
    m_modules->clear();
    m_compared.reset();
}

} // namespace wg::ui
