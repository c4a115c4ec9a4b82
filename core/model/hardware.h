#pragma once

#include "core/format/run_records.h"

namespace wg {

/// The rates of a chip that the driver does not report.
struct ChipRates {
    double fp64LanesPerSm = 0;  ///< FP64 results a cycle. Only the data-centre chips have wide units.
    double tensorAdvantage = 0; ///< The peak of TF32 on the tensor cores over that of plain FP32.
    float busBytesPerNs = 0;    ///< What 16 lanes of the PCIe generation that came with it deliver.
};

/// For a chip that is not in the table, those of the nearest earlier one.
ChipRates ratesOf(const DeviceRecord& device);

} // namespace wg
