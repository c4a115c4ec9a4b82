#pragma once

#include "core/store/run.h"
#include "ui/kit/models/table_model.h"

namespace wg::ui {

QColor colorOf(const Run& run, KernelId kernel);
QString shortNameOf(const Run& run, KernelId kernel);

/// The kernel's colour and short name, with its full name for hover, search and copy.
TableCell kernelCell(const Run& run, KernelId kernel);

QString durationText(double ns);
inline QString durationText(DurationNs ns)
{
    return durationText(static_cast<double>(ns));
}
QString percentText(double fraction);

/// The place of a kernel in a list of rows that each have a `kernel`, or -1.
template <class Rows>
int rowOfKernel(const Rows& rows, KernelId kernel)
{
    const auto found = std::ranges::find_if(rows, [kernel](const auto& row) { return row.kernel == kernel; });
    return found == rows.end() ? -1 : static_cast<int>(found - rows.begin());
}

} // namespace wg::ui
