#include "ui/pages/kernels_page.h"

#include "ui/widgets/card.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/table_view.h"
#include "ui/widgets/text.h"

#include <QBoxLayout>
#include <QLineEdit>

namespace wg::ui {

KernelsPage::KernelsPage(Document& document)
    : Page(document), m_job(document), m_search(makeSearchField("Find a kernel")),
      m_view(new TableView("kernels", {{.title = "Kernel"},
                                       {.title = "Share", .numeric = true, .width = 150},
                                       {.title = "Total", .numeric = true, .width = 90, .unit = "ns"}}))
{
    auto* card = new Card("Kernels", Card::Padding::Flush);
    card->addTool(m_search);
    card->body().addWidget(m_view);
    auto* layout = new QVBoxLayout(content());
    layout->setContentsMargins({});
    layout->addWidget(card);
    connect(m_search, &QLineEdit::textChanged, m_view, &TableView::setFilter);
    connect(m_view, &TableView::rowChosen, this,
            [this](int row) { this->document().selectKernel(m_rows[row].kernel); });
}

void KernelsPage::find()
{
    m_search->setFocus();
    m_search->selectAll();
}

void KernelsPage::refresh(Changes changes)
{
    if (changes.data()) {
        m_job.start(
            changes, [range = selection().rangeOrAll()](const Run& run) { return kernelTable(run, range); },
            [this](const RunPtr& run, KernelTable table) { fill(run, std::move(table)); });
    }
    if (changes.kernel)
        markSelected(true);
}

void KernelsPage::clear()
{
    m_rows.clear();
    m_view->clear();
}

void KernelsPage::fill(const RunPtr& run, KernelTable table)
{
    m_rows = std::move(table.rows);
    m_view->setRows(m_rows.size(), [run, rows = m_rows](int row, int column) -> TableCell {
        const Kernel& kernel = (*run)[rows[row].kernel];
        const QColor color = kernelColor((*run)[kernel.shortName]);
        if (column == 0)
            return {.text = toQt((*run)[kernel.shortName]), .swatch = color, .fullText = toQt((*run)[kernel.name])};
        return column == 1 ? shareCell(rows[row].share, color) : durationCell(static_cast<double>(rows[row].totalNs));
    });
    markSelected(false);
}

void KernelsPage::markSelected(bool scroll)
{
    const auto found = std::ranges::find(m_rows, selection().kernel, &KernelRow::kernel);
    m_view->setCurrentRow(found == m_rows.end() ? -1 : static_cast<int>(found - m_rows.begin()), scroll);
}

} // namespace wg::ui
