#include "ui/page/kernel_table_view.h"

#include "ui/document/document.h"

#include <QApplication>
#include <QMenu>

namespace wg::ui {

KernelTableView::KernelTableView(Document& document, const QString& name, std::vector<TableColumn> columns, Rows rows)
    : TableView(name, std::move(columns)), m_document(document), m_rows(rows)
{
    connect(this, &TableView::rowChosen, this, [this](int row) {
        // Walking the list with the arrow keys is one step back, not one for each row.
        const bool walking = QApplication::mouseButtons() == Qt::NoButton && m_document.selection().kernel.valid();
        m_document.selectKernel(m_kernels[row], walking ? Document::Step::Amend : Document::Step::New);
    });
    connect(this, &TableView::menuOpening, this, [this](QMenu* menu, int row) {
        if (row < 0)
            return;
        connect(&m_document, &Document::runReplaced, menu, &QMenu::close);
        const KernelId kernel = m_kernels[row];
        menu->addAction("Show on the Timeline", this, [this, kernel] { m_document.revealKernel(kernel); });
        for (const QString page : {"Kernels", "Hotspots", "Metrics"}) {
            if (page.toLower() != m_document.page()) {
                menu->addAction("Show in " + page, this, [this, kernel, page] {
                    m_document.goTo(page.toLower(), {kernel, m_document.selection().range});
                });
            }
        }
        if (m_document.canRunAgain())
            menu->addAction("Measure This Kernel", this, [this, kernel] { m_document.requestMeasurement(kernel); });
    });
    connect(&document, &Document::selectionChanged, this, [this] { markSelected(isVisible()); });
    connect(&document, &Document::runReplaced, this, [this] { setKernels({}, nullptr); });
}

void KernelTableView::setKernels(std::vector<KernelId> kernels, TableModel::CellFunction cells)
{
    const bool first = m_kernels.empty();
    m_kernels = std::move(kernels);
    setRows(m_kernels.size(), std::move(cells));
    markSelected(first);
}

KernelId KernelTableView::focusedKernel() const
{
    const KernelId selected = m_document.selection().kernel;
    return selected.valid() || m_kernels.empty() ? selected : m_kernels.front();
}

void KernelTableView::showEvent(QShowEvent* event)
{
    TableView::showEvent(event);
    if (currentIndex().isValid())
        scrollTo(currentIndex());
}

void KernelTableView::markSelected(bool scroll)
{
    const KernelId selected = m_document.selection().kernel;
    const RunPtr& run = m_document.run();
    const auto found = std::ranges::find_if(m_kernels, [&](KernelId kernel) {
        // The rows may still be those of a run that has just been replaced.
        const bool byName = m_rows == Rows::Names && run && selected.valid() &&
                            std::max(kernel, selected).index() < run->kernels.size();
        return byName ? (*run)[kernel].name == (*run)[selected].name : kernel == selected;
    });
    setCurrentRow(found == m_kernels.end() ? -1 : static_cast<int>(found - m_kernels.begin()), scroll);
}

} // namespace wg::ui
