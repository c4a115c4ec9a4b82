#pragma once

#include "core/analysis/stacks/flame.h"

#include <QColor>
#include <QString>

// The colours and words of a flame graph of one run.

namespace wg::ui {

/// Frames are pale and coloured by whose code they are, so that kernels stand out in their usual colours.
QColor flameColor(const FlameItem& item);

/// "Your code", "Kernel".
QString flameKindName(const FlameItem& item);

/// The full name, and the file and module, a line each. Empty if the label says it all.
QString flameParticulars(const Run& run, const Flame& flame, std::uint32_t node);

/// "12.3 ms, 45.6% of GPU time, in 120 launches".
QString flameFigures(const Flame& flame, std::uint32_t node);

} // namespace wg::ui
