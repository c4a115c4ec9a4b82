#include "ui/compare/ranking_card.h"

#include "core/compare/wording.h"
#include "ui/kit/theme/text.h"
#include "ui/kit/widgets/controls.h"
#include "ui/kit/widgets/table_view.h"

#include <QBoxLayout>
#include <QLineEdit>
#include <QMenu>
#include <QPushButton>

namespace wg::ui {
namespace {

enum Columns : std::uint8_t { Name, Outcome, Lost, BaseTime, NewTime, Ratio };

constexpr std::size_t mostPartners = 30;

std::vector<TableColumn> columns()
{
    const QString median = "The median launch. Where a step launches it several times, their mean is one value.";
    return {{.title = "Kernel"},
            {.title = "Verdict", .width = 122},
            {.title = "Time",
             .toolTip = "The time lost (+) or gained (−) in a step; without steps, in the run",
             .numeric = true,
             .width = 92,
             .unit = "ns"},
            {.title = "Base", .toolTip = median, .numeric = true, .width = 78, .unit = "ns"},
            {.title = "New", .toolTip = median, .numeric = true, .width = 78, .unit = "ns"},
            {.title = "Change",
             .toolTip = "Of the median launch. Hover for its confidence interval.",
             .numeric = true,
             .width = 82,
             .unit = "ratio"}};
}

TableCell nameCell(const ComparedKernel& row)
{
    const auto& [base, next] = row.match.kernels;
    const bool renamed = row.has(0) && row.has(1) && base.name != next.name;
    return {.text = toQt(labelOf(row)),
            .swatch = kernelColor(row.kernel().shortName),
            .fullText = toQt(renamed ? base.name + " → " + next.name : row.kernel().name)};
}

TableCell cellOf(const ComparedKernel& row, int column)
{
    const Change& change = row.change;
    const QString interval =
        change.interval ? toQt(formatInterval(*change.interval)) + " at 95% confidence, for all kernels together"
        : change.ratio  ? "There are too few comparable launches for an interval"
                        : "Only one run has it";
    switch (column) {
    case Name:
        return nameCell(row);
    case Outcome:
        return {.text = verdictName(change.verdict), .swatch = verdictColor(change.verdict), .toolTip = interval};
    case Lost:
        return row.lostNs ? changeCell(*row.lostNs) : absentCell("It runs only outside the compared steps");
    case BaseTime:
        return row.has(0) ? durationCell(change.baseNs) : absentCell("Not in this run");
    case NewTime:
        return row.has(1) ? durationCell(change.newNs) : absentCell("Not in this run");
    default:
        return change.ratio
                   ? TableCell{.text = toQt(formatRatio(*change.ratio)), .value = change.ratio, .toolTip = interval}
                   : absentCell(interval);
    }
}

bool canPair(const CompareSubject& subject)
{
    const ComparedKernel* row = subject.kernel;
    return row != nullptr && row->match.how == MatchedBy::Nothing &&
           subject.compared->comparison.count(row->has(0) ? Verdict::Added : Verdict::Removed) > 0;
}

bool isPaired(const CompareSubject& subject)
{
    return subject.kernel != nullptr && subject.kernel->match.how == MatchedBy::User;
}

} // namespace

RankingCard::RankingCard(std::function<void(std::vector<NamePair>)> setPairs)
    : Card("Kernels", Padding::Flush), m_setPairs(std::move(setPairs)), m_table(new TableView("comparison", columns())),
      m_search(makeSearchField("Find a kernel")), m_pair(new QPushButton("Pair"))
{
    m_search->setMaximumWidth(150);
    m_pair->setToolTip(plainToolTip("Compare a removed kernel with an added one"));
    m_pair->setMenu(new QMenu(m_pair));
    addTool(m_pair);
    addTool(m_search);
    body().addWidget(m_table);
    m_table->setPlaceholder("No kernels");
    connect(m_search, &QLineEdit::textChanged, m_table, &TableView::setFilter);
    connect(m_pair->menu(), &QMenu::aboutToShow, this, [this] {
        m_pair->menu()->clear();
        fillPairMenu(*m_pair->menu());
    });
    connect(m_table, &TableView::menuOpening, this, [this](QMenu* menu) { fillPairMenu(*menu); });
}

void RankingCard::setSubject(const CompareSubject& subject)
{
    if (std::exchange(m_subject, subject).compared != subject.compared)
        fill();
    m_pair->setVisible(canPair(subject) || isPaired(subject));
    m_table->setCurrentRow(subject.kernel != nullptr
                               ? static_cast<int>(subject.kernel - subject.compared->comparison.kernels.data())
                               : -1);
}

void RankingCard::fill()
{
    const std::shared_ptr<const Compared> compared = m_subject.compared;
    if (!compared)
        return m_table->clear();
    setNote(toQt(countVerdicts(compared->comparison)));
    m_table->setRows(compared->comparison.kernels.size(), [compared](int index, int column) {
        const ComparedKernel& row = compared->comparison.kernels[static_cast<std::size_t>(index)];
        TableCell cell = cellOf(row, column);
        cell.muted = cell.muted || (!row.changed && column != Name);
        return cell;
    });
}

void RankingCard::fillPairMenu(QMenu& menu)
{
    if (!canPair(m_subject) && !isPaired(m_subject))
        return;
    const Comparison& comparison = m_subject.compared->comparison;
    const ComparedKernel& row = *m_subject.kernel;
    const auto offer = [&](const QString& caption, const std::vector<NamePair>& pairs) {
        menu.addAction(plainCaption(caption.left(100)), this, [this, pairs] { m_setPairs(pairs); });
    };
    if (isPaired(m_subject)) {
        std::vector<NamePair> pairs = comparison.options.pairs;
        std::erase(pairs, NamePair{row.match.kernels.base.name, row.match.kernels.next.name});
        return offer("Unpair", pairs);
    }
    const std::size_t side = row.has(0) ? 0 : 1;
    std::size_t offered = 0;
    for (const ComparedKernel& other : comparison.kernels) {
        if (other.has(side) || ++offered > mostPartners)
            continue;
        std::vector<NamePair> pairs = comparison.options.pairs;
        pairs.emplace_back()[side] = row.kernel().name;
        pairs.back()[1 - side] = other.kernel().name;
        offer("Pair with " + toQt(other.kernel().shortName), pairs);
    }
}

} // namespace wg::ui
