#include "ui/kit/models/field_columns.h"

#include "core/tables/text_layout.h"
#include "ui/kit/models/kernel_cells.h"
#include "ui/kit/theme/text.h"

#include <numeric>

namespace wg::ui {
namespace {

struct SortValue {
    std::optional<double> operator()(std::int64_t value) const { return static_cast<double>(value); }
    std::optional<double> operator()(double value) const { return value; }
    std::optional<double> operator()(const IdList& extents) const
    {
        return std::accumulate(extents.begin(), extents.end(), 1.0, [](double product, std::int64_t extent) {
            return product * static_cast<double>(extent);
        });
    }
    std::optional<double> operator()(const auto& /*other*/) const { return std::nullopt; }
};

} // namespace

TableColumn tableColumnOf(const Column& column, int width)
{
    const bool isTime = column.style == Style::Duration || column.style == Style::Change;
    return {toQt(column.title), toQt(column.help), isNumeric(column.style), width,
            isTime                         ? "ns"
            : column.style == Style::Bytes ? "bytes"
                                           : ""};
}

TableCell tableCellOf(const Column& column, const Cell& value, const Run& run, KernelId kernel)
{
    if (std::holds_alternative<std::monostate>(value))
        return absentCell();
    if (column.style == Style::Kernel && kernel.valid())
        return kernelCell(run, kernel);
    const std::optional<double> number = std::visit(SortValue(), value);
    if (column.style == Style::Share && number)
        return shareCell(*number, kernel.valid() ? colorOf(run, kernel) : QColor());
    return {.text = toQt(cellText(value, column.style)),
            .value = number,
            .swatch = column.style == Style::Kernel ? theme().idle : QColor(),
            .muted = column.style == Style::Extent};
}

} // namespace wg::ui
