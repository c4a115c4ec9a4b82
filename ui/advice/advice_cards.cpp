#include "ui/advice/advice_cards.h"

#include "core/base/units.h"
#include "ui/document/document.h"
#include "ui/kit/models/kernel_cells.h"
#include "ui/kit/theme/text.h"
#include "ui/kit/theme/theme.h"
#include "ui/kit/widgets/figure_list.h"
#include "ui/kit/widgets/table_view.h"

#include <QBoxLayout>
#include <QHeaderView>

namespace wg::ui {
namespace {

enum Column : std::uint8_t { Name, Time, Class, Compute, Memory };
constexpr std::size_t mostRowsShown = 8;

TableCell cellOf(const Run& run, const KernelVerdict& kernel, int column)
{
    const auto load = [&](double share, const QColor& color) {
        TableCell cell = shareCell(share, color);
        if (!kernel.fromCounters) {
            cell.text.prepend("≈ ");
            cell.toolTip = "Estimated from PC samples and the kernel's instructions";
        }
        return cell;
    };
    switch (column) {
    case Name:
        return kernelCell(run, kernel.kernel);
    case Time:
        return durationCell(static_cast<double>(kernel.totalNs));
    case Class:
        return {.text = className(kernel.kind)};
    case Compute:
        return load(kernel.compute, {});
    default:
        return load(kernel.memory, theme().copies);
    }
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
    if (advice.pausedNs > 0)
        figures.push_back(
            part("Profiler's pauses", advice.pausedNs, theme().copies, "They are left out of every finding"));
    m_figures->setFigures(std::move(figures));
    setNote(advice.steps > 0 ? toQt(formatCounted(advice.steps, "step")) + " of " + durationText(advice.stepNs())
                             : "No repeating step");
}

KernelClassCard::KernelClassCard(Document& document)
    : Card("What limits each kernel", Padding::Flush),
      m_table(new TableView(
          "kernel-classes",
          {{"Kernel"},
           {"Time", "Of all its launches", true, 76, "ns"},
           {"Class", "Latency-bound with both loads under 60%; near the limit with either at 80% or more", false, 166},
           {"Compute", "The busiest part of the SMs, as a share of its peak", true, 116},
           {"Memory", "The busiest part of the memory system, as a share of its peak", true, 116}}))
{
    m_table->setPlaceholder("No kernel has counters, or PC samples with its code.");
    body().addWidget(m_table);
    connect(m_table, &TableView::rowActivated, this, [this, &document](int row) {
        document.goTo("kernels", {.kernel = m_kernels[static_cast<std::size_t>(row)].kernel});
    });
}

void KernelClassCard::setKernels(const RunPtr& run, const std::vector<KernelVerdict>& kernels)
{
    m_kernels = kernels;
    m_table->setRows(kernels.size(), [run, kernels](int row, int column) {
        return cellOf(*run, kernels[static_cast<std::size_t>(row)], column);
    });
    const auto rows = static_cast<int>(std::clamp<std::size_t>(kernels.size(), 2, mostRowsShown));
    m_table->setFixedHeight(m_table->horizontalHeader()->sizeHint().height() +
                            rows * m_table->verticalHeader()->defaultSectionSize() + spacing::small);
}

} // namespace wg::ui
