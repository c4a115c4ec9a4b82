#pragma once

#include "core/store/run.h"

#include <array>
#include <optional>

namespace wg {

enum class TensorType : std::uint8_t { Fp16, Bf16, Tf32, Fp8, Fp4, Int8, Fp16Sums };

/// What one SM of a chip does in a cycle. The driver does not report it.
struct Chip {
    double fp32Lanes = 0;
    double fp64Lanes = 0;

    /// Operations on dense matrices, by TensorType, with sums in FP32 but for the last two. 0 if it has none.
    std::array<double, 7> tensorOperations{};

    /// The tensor cores' peak over that of plain FP32.
    double tensorAdvantage(TensorType type) const;
};

/// A GPU as it was in this run.
struct Hardware {
    DeviceRecord gpu;         ///< With the clocks that NVML saw during its work, where the run has them.
    std::optional<Chip> chip; ///< Nothing for one that is not in our table.

    /// What large copies from pinned memory reach over its PCIe link. Where the run does not have the link's speed,
    /// that of the chip's own generation with 16 lanes.
    std::optional<double> linkBytesPerNs;
    bool isLinkMeasured = false;

    /// The dense peak of the tensor cores for a type, or of plain FP32, and that of its memory. Another profiler's
    /// trace has no clocks; those of the common data-centre cards are then taken from their data sheets.
    std::optional<double> flopsPerSecond(std::optional<TensorType> type) const;
    std::optional<double> bytesPerSecond() const;

    /// Built once for a snapshot.
    static const Hardware& of(const Run& run, DeviceId device);
};

/// The GPU as a kernel has it: in a green context, only that context's SMs.
DeviceRecord gpuOf(const Run& run, const Kernel& kernel);

} // namespace wg
