#pragma once

#include "core/analysis/counters/kernel_limits.h"

namespace wg {

/// Why a kernel's tensor cores are not always doing useful work. Shares run from 0 to 1.
struct TensorReading {
    KernelId kernel;
    double pipeShare = 0; ///< How busy the tensor pipe was on the SMs that had a block.

    /// Wave quantisation: the grid in units of what the GPU holds at once, and the share of whole waves that it fills.
    std::optional<double> waves;
    std::optional<double> waveFill;

    /// Tile quantisation: the operations that the operator's shapes need, over those that the tensor cores did. Only
    /// for a matrix product whose launches all have the same shapes.
    std::optional<double> tileFill;

    std::optional<UnitLoad> feed; ///< The busiest of the memories that bring the pipe its operands.

    /// A few sentences, of which the first names the largest loss.
    std::string describe() const;
};

/// Nothing if the kernel did not use the tensor cores, or their pipe was not measured.
std::optional<TensorReading> tensorReading(const Run& run, const MetricTable& table, const KernelMetrics& kernel);

} // namespace wg
