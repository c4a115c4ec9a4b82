#pragma once

#include "core/analysis/hotspots/listing.h"

#include <QString>

// The words for samples that the tables, the listings and the inspector share. All are plain text.

namespace wg::ui {

/// "Waits here" or "Caused here".
QString sideTitle(Side side);
QString sideMeaning(Side side);

/// "51.0% ± 0.2".
QString shareWithMargin(const Estimate& estimate);

/// A summary line, then a line for each of the larger reasons.
QString describeStalls(const Run& run, const HotFunction& function, const StallCounts& stalls);

/// Both sides of a line or an instruction.
QString describeCost(const Run& run, const Listing& listing, const Cost& cost);

/// "0x01a0".
/// A line for the executions, and one for each kind of memory that was accessed.
QString describeCounts(const InstructionCounts& counts);

QString formatOffset(std::uint32_t offset);

} // namespace wg::ui
