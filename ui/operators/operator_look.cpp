#include "ui/operators/operator_look.h"

#include "core/base/units.h"
#include "ui/document/document.h"
#include "ui/kit/models/kernel_cells.h"
#include "ui/kit/theme/text.h"
#include "ui/metrics/metric_plots.h"

namespace wg::ui {
namespace {

constexpr std::size_t mostDots = 100;
constexpr std::size_t mostLabels = 5;

Selection selectionOf(const OperatorTotal& row, const Selection& before)
{
    return {.kernel = row.kernels.empty() ? KernelId() : row.kernels.front().first,
            .range = before.range,
            .operation = row.key()};
}

} // namespace

QColor categoryColor(OperatorCategory category)
{
    if (category == OperatorCategory::Other)
        return theme().calls;
    // By category. The second colour of the series is that of copies.
    constexpr std::array<std::size_t, 11> colors{0, 6, 2, 3, 4, 5, 1, 7, 8, 9, 10};
    return seriesColor(colors.at(static_cast<std::size_t>(category)));
}

TableCell operatorCell(const OperatorTotal& row)
{
    const std::string name = row.inputs.name.empty() ? categoryName(row.category) : std::string(row.inputs.name);
    return {.text = toQt(name + "  " + describeTensors(row.inputs)).trimmed(), .swatch = categoryColor(row.category)};
}

TableCell moduleCell(const Run& run, const OperatorTotal& row)
{
    const QString name = toQt(moduleNameOf(run, row.main.origin));
    if (name.isEmpty())
        return {.text = QString(phaseName(row.main.phase)).toLower(), .toolTip = "Outside any module", .muted = true};
    return {.text = row.moduleCount > 1 ? QString("%1  +%2").arg(name, toQt(formatCount(row.moduleCount - 1))) : name};
}

void selectOperator(Document& document, const OperatorTotal& row, const QString& page)
{
    document.goTo(page.isEmpty() ? document.page() : page, selectionOf(row, document.selection()),
                  page.isEmpty() ? Document::Step::Amend : Document::Step::New);
}

Plot operatorRoofline(const Run& run, const Roofline& roofs, std::span<const OperatorTotal> rows,
                      const std::string& markedKey, Document& document)
{
    std::vector<Plot::Dot> dots;
    for (const OperatorTotal& row : rows) {
        const std::optional<double> flops = row.flopsPerSecond();
        const std::optional<double> bytes = row.bytesPerSecond();
        const bool selected = row.key() == markedKey;
        if (!flops || !bytes || (dots.size() >= mostDots && !selected))
            continue;
        const QString facts = QString("%1, %2 of the peak\n%3 of GPU time")
                                  .arg(toQt(formatQuantity(*flops, "FLOP/s")),
                                       percentText(row.computeShare().value_or(0)), percentText(row.share));
        const QString module = toQt(moduleNameOf(run, row.main.origin));
        Plot::Dot dot{
            .at = {*flops / *bytes, *flops},
            .color = categoryColor(row.category),
            .diameter = 7 + 22 * std::sqrt(row.share),
            .selected = selected,
            .label = dots.size() >= mostLabels && !selected ? ""
                     : row.moduleCount == 1                 ? module
                                                            : toQt(row.inputs.name).section("::", -1),
            .toolTip = plainToolTip(facts, operatorCell(row).text),
            .onClick = [&document, chosen = selectionOf(row, document.selection())] { document.select(chosen); }};
        if (!selected && std::ranges::count(dots, dot.label, &Plot::Dot::label) > 0)
            dot.label.clear();
        dots.insert(selected ? dots.begin() : dots.end(), std::move(dot));
    }
    Plot plot = underRoofs(roofs, std::move(dots), 0);
    plot.x.title = "FLOPs for each byte of inputs and result";
    return plot;
}

} // namespace wg::ui
