#include "ui/operators/operator_details.h"

#include "core/analysis/stacks/stack_frames.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "ui/document/document.h"
#include "ui/kit/models/kernel_cells.h"
#include "ui/kit/theme/text.h"
#include "ui/kit/widgets/table_view.h"

#include <QBoxLayout>
#include <QHeaderView>
#include <QLabel>

namespace wg::ui {
namespace {

std::string originText(const Run& run, const OperatorLaunches& main)
{
    const Origin& origin = main.origin;
    std::string text = phaseName(main.phase);
    if (origin.forward.valid())
        text += " of " + run[origin.forward].function;
    else if (origin.outer.valid() && run[origin.outer].function != main.inputs.name)
        text += ", under " + run[origin.outer].function;
    if (origin.module.valid())
        text += ", in " + viewOf(run[run[origin.module].frame]).name;
    return origin.line.valid() ? text + "\nYour line: " + viewOf(run[origin.line]).label() : text;
}

} // namespace

OperatorDetails::OperatorDetails(Document& document)
    : Card(" "), m_text(makeParagraph({}, Tone::Muted)),
      m_kernels(new TableView("operator-kernels",
                              {{.title = "Kernel"}, {.title = "GPU time", .numeric = true, .width = 90, .unit = "ns"}}))
{
    m_text->setTextInteractionFlags(Qt::TextSelectableByMouse);
    m_kernels->horizontalHeader()->hide();
    m_kernels->setMinimumHeight(spacing::rowHeight);
    body().setSpacing(spacing::small);
    body().addWidget(m_text);
    body().addWidget(m_kernels, 1);
    connect(m_kernels, &TableView::rowActivated, this, [this, &document](int row) {
        document.goTo("kernels", {.kernel = m_shownKernels.at(static_cast<std::size_t>(row)).first,
                                  .range = document.selection().range});
    });
}

void OperatorDetails::showOperator(const RunPtr& run, const OperatorTotal& row)
{
    setTitle(toQt(row.inputs.name.empty() ? categoryName(row.category) : printable(row.inputs.name)).left(60));
    setNote(toQt(formatDuration(static_cast<double>(row.gpuNs)) + " in " + formatCounted(row.count, "call")));
    const std::string text = row.children.empty() ? describeTensors(row.inputs) + '\n' + originText(*run, row.main)
                                                  : "Its largest part: " + describeOperator(*run, row.main);
    m_text->setText(toQt(trim(text)).left(600));
    m_shownKernels = row.kernels;
    m_kernels->setRows(row.kernels.size(), [run, kernels = row.kernels](int index, int column) {
        const auto& [kernel, timeNs] = kernels[static_cast<std::size_t>(index)];
        return column == 0 ? kernelCell(*run, kernel) : durationCell(static_cast<double>(timeNs));
    });
}

void OperatorDetails::showModule(const RunPtr& run, const ModuleTotal& row)
{
    setTitle(toQt(printable(row.name.empty() ? row.root : row.name)).right(60));
    setNote(toQt(row.name.empty() ? "" : std::string(row.className) + " in " + std::string(row.root)));
    m_text->setText(toQt("Its largest part: " + describeOperator(*run, row.main)).left(600));
    m_shownKernels.clear();
    m_kernels->clear();
}

void OperatorDetails::clear()
{
    setTitle(" ");
    setNote({});
    m_text->clear();
    m_kernels->clear();
}

} // namespace wg::ui
