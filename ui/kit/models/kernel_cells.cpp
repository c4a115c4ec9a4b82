#include "ui/kit/models/kernel_cells.h"

#include "core/base/units.h"
#include "ui/kit/theme/text.h"

namespace wg::ui {

QColor colorOf(const Run& run, KernelId kernel)
{
    return kernelColor(run[run[kernel].shortName]);
}

QString shortNameOf(const Run& run, KernelId kernel)
{
    return toQt(run[run[kernel].shortName]);
}

TableCell kernelCell(const Run& run, KernelId kernel)
{
    return {.text = shortNameOf(run, kernel), .swatch = colorOf(run, kernel), .fullText = toQt(run[run[kernel].name])};
}

QString durationText(double ns)
{
    return toQt(formatDuration(ns));
}

QString percentText(double fraction)
{
    return toQt(formatPercent(fraction));
}

} // namespace wg::ui
