#pragma once

#include "core/base/result.h"
#include "core/format/capture_settings.h"

#include <span>

// The collectors by their names in `record --collect`: which exist, and which cannot run together. The command line,
// the window and Python all ask here.

namespace wg {

/// Leaves it to the capture plan when to run the costly collectors that are not named beside it.
constexpr std::string_view automaticCollector = "auto";

/// "auto, trace, hotspots, ..."
std::string listOfCollectors();

bool collectorsConflict(std::string_view a, std::string_view b);

/// Whether the capture plan switches a collector in a run with these names.
bool isPlanned(std::span<const std::string> names, std::string_view collector);

/// Turns the named collectors on, and `hotspots` off unless it is among them. Fails on a name that is not known.
Status chooseCollectors(std::span<const std::string> names, CaptureSettings& settings);

/// Fails if two of those that are on conflict.
Status checkCollectors(const CaptureSettings& settings);

/// The reverse of chooseCollectors().
std::vector<std::string> collectorNames(const CaptureSettings& settings);

} // namespace wg
