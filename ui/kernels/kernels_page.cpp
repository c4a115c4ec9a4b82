#include "ui/kernels/kernels_page.h"

#include "core/analysis/kernels/kernel_table.h"
#include "core/analysis/kernels/occupancy.h"
#include "core/analysis/time/notices.h"
#include "core/base/units.h"
#include "ui/kernels/kernel_details.h"
#include "ui/kit/models/kernel_cells.h"
#include "ui/kit/theme/text.h"
#include "ui/kit/widgets/card.h"
#include "ui/kit/widgets/controls.h"
#include "ui/page/kernel_table_view.h"

#include <QBoxLayout>
#include <QLineEdit>
#include <QSplitter>

namespace wg::ui {
namespace {

enum class Column : std::uint8_t { Name, Share, Total, Launches, Median, Min, Max, Grid, Block, Fill };

std::vector<TableColumn> columns()
{
    return {{"Kernel", "One row for each variant: a name, its code and a launch shape."},
            {"Share", "Of the time of all kernels.", true, 140},
            {"Total", "The sum of its launches' durations.", true, 82, "ns"},
            {"Launches", {}, true, 92},
            {"Median", "Without replayed launches. Estimated above a million launches.", true, 82, "ns"},
            {"Min", "The shortest launch.", true, 78, "ns"},
            {"Max", "The longest launch.", true, 78, "ns"},
            {"Grid", "The blocks of a launch.", false, 96},
            {"Block", "The threads of a block.", false, 72},
            {"GPU fill", "The share of the GPU's warp slots that a launch of this shape can fill.", true, 82}};
}

TableCell cellOf(const Run& run, const KernelRow& row, Column column)
{
    const Kernel& kernel = run[row.kernel];
    switch (column) {
    case Column::Name:
        return kernelCell(run, row.kernel);
    case Column::Share:
        return shareCell(row.share, colorOf(run, row.kernel));
    case Column::Total:
        return durationCell(static_cast<double>(row.totalNs));
    case Column::Launches: {
        TableCell cell = countCell(row.count);
        if (row.graphCount + row.replayedCount > 0)
            cell.toolTip =
                toQt(formatCount(row.graphCount) + " in graphs, " + formatCount(row.replayedCount) + " replayed");
        return cell;
    }
    case Column::Median:
        return durationCell(static_cast<double>(row.medianNs));
    case Column::Min:
        return durationCell(static_cast<double>(row.minNs));
    case Column::Max:
        return durationCell(static_cast<double>(row.maxNs));
    case Column::Grid:
        return {.text = toQt(formatGrid(kernel)), .value = kernel.blocks(), .muted = true};
    case Column::Block:
        return {.text = toQt(formatBlock(kernel)), .value = kernel.threadsPerBlock(), .muted = true};
    case Column::Fill:
        break;
    }
    const std::optional<Occupancy> occupancy = occupancyOf(run, row.kernel);
    return occupancy ? TableCell{percentText(occupancy->fill), occupancy->fill}
                     : absentCell("The recording lacks the launch shape or the GPU's limits.");
}

} // namespace

QString whyNoWork(const Run& run)
{
    if (run.state == RunState::Growing)
        return "It appears here as soon as the program starts some.";
    const std::vector<NoticeRecord> notices = noticesOf(run);
    return notices.empty() ? "The program launched no kernel while it was being recorded."
                           : toQt(notices.front().message);
}

KernelsPage::KernelsPage(Document& document)
    : Page(document), m_job(document), m_card(new Card("All kernels", Card::Padding::Flush)),
      m_search(makeSearchField("Find a kernel")), m_view(new KernelTableView(document, "kernels", columns())),
      m_details(new KernelDetails(document))
{
    m_search->setFixedWidth(260);
    m_card->addTool(m_search);
    m_card->body().addWidget(m_view);
    m_view->setPlaceholder("No kernel matches the search and the selected time range.");
    QSplitter* splitter = makeSplitter(Qt::Vertical, "kernels");
    splitter->addWidget(m_card);
    splitter->addWidget(m_details);
    splitter->setSizes({560, 440});
    auto* layout = new QVBoxLayout(content());
    layout->setContentsMargins({});
    layout->addWidget(splitter);
    setFocusProxy(m_view);
    connect(m_search, &QLineEdit::textChanged, m_view, &TableView::setFilter);
    connect(m_search, &QLineEdit::returnPressed, this, [this] { m_view->setFocus(); });
    connect(m_view, &TableView::rowActivated, this, [this] { this->document().revealKernel(m_view->focusedKernel()); });
}

void KernelsPage::find()
{
    m_search->setFocus();
    m_search->selectAll();
}

void KernelsPage::refresh(Changes changes)
{
    if (run()->kernels.empty())
        return showEmpty(run()->state == RunState::Growing ? "Waiting for GPU work" : "No kernels", whyNoWork(*run()));
    showContent();
    if (!changes.data())
        return m_details->showKernel(m_view->focusedKernel(), changes);
    m_job.start(
        changes, [range = selection().rangeOrAll()](const Run& run) { return kernelTable(run, range); },
        [this, changes](const RunPtr& run, KernelTable table) {
            std::vector<KernelId> kernels;
            for (const KernelRow& row : table.rows)
                kernels.push_back(row.kernel);
            m_card->setNote(toQt(formatCounted(kernels.size(), "variant")));
            m_view->setKernels(std::move(kernels), [run, rows = std::move(table.rows)](int row, int column) {
                return cellOf(*run, rows[row], static_cast<Column>(column));
            });
            m_details->showKernel(m_view->focusedKernel(), changes);
        });
}

void KernelsPage::clear()
{
    m_details->clear();
}

} // namespace wg::ui
