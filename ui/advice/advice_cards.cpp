#include "ui/advice/advice_cards.h"

#include "core/base/units.h"
#include "core/tables/advice_tables.h"
#include "ui/document/document.h"
#include "ui/kit/models/field_columns.h"
#include "ui/kit/models/kernel_cells.h"
#include "ui/kit/theme/text.h"
#include "ui/kit/theme/theme.h"
#include "ui/kit/widgets/figure_list.h"
#include "ui/kit/widgets/table_view.h"

#include <QBoxLayout>

namespace wg::ui {
namespace {

constexpr int mostRowsShown = 8;
constexpr int classColumn = 2;

const FieldColumns<KernelVerdict>& classColumns()
{
    static const FieldColumns<KernelVerdict> columns(
        classFields(),
        {{"short_name"}, {"total_ns", 76}, {"class", 206}, {"compute", 116}, {"memory", 116}, {"source", 84}});
    return columns;
}

} // namespace

RunTimeCard::RunTimeCard() : Card("The run, as judged"), m_figures(new FigureList("run-time"))
{
    body().addWidget(m_figures);
}

void RunTimeCard::setAdvice(const Advice& advice)
{
    const auto part = [&](const QString& label, DurationNs ns, const QColor& color, const QString& meaning) {
        return Figure{label, durationText(ns), advice.shareOfRecording(ns), color, meaning};
    };
    std::vector<Figure> figures{
        part("Steady work", advice.steadyNs, {}, "The part of the run in which waits for the host are judged"),
        part("Start-up and exit", advice.oneOffNs(), theme().calls,
             "With the warm-up: creating the context, and loading, compiling and tuning kernels"),
        part("Added by tracing", advice.tracingNs, theme().copies, "An estimate. It is left out of every finding")};
    if (advice.costlyNs > 0)
        figures.insert(figures.begin() + 1,
                       part("Detailed steps", advice.costlyNs, theme().copies,
                            "Call stacks or PC samples were taken in them, so their times are not used"));
    if (advice.pausedNs > 0)
        figures.push_back(
            part("Profiler's pauses", advice.pausedNs, theme().copies, "They are left out of every finding"));
    m_figures->setFigures(std::move(figures));
    setNote(advice.steps > 0 ? toQt(formatCounted(advice.steps, "step")) + " of " + durationText(advice.stepNs())
                             : "No repeating step");
}

KernelClassCard::KernelClassCard(Document& document)
    : Card("What limits each kernel", Padding::Flush),
      m_table(new TableView("kernel-classes", classColumns().columns()))
{
    m_table->setPlaceholder("No kernel has counters, or PC samples that show its limit.");
    body().addWidget(m_table);
    connect(m_table, &TableView::rowActivated, this, [this, &document](int row) {
        document.goTo("kernels", {.kernel = m_kernels[static_cast<std::size_t>(row)].kernel});
    });
}

void KernelClassCard::setKernels(const RunPtr& run, const std::vector<KernelVerdict>& kernels)
{
    m_kernels = kernels;
    m_table->setRows(kernels.size(), [run, kernels](int row, int column) {
        const KernelVerdict& kernel = kernels[static_cast<std::size_t>(row)];
        TableCell cell = classColumns().cell(*run, kernel, column);
        if (column == classColumn)
            cell.text = toQt(describeLimit(kernel.kind, kernel.limit));
        return cell;
    });
    m_table->fitHeight(mostRowsShown);
}

} // namespace wg::ui
