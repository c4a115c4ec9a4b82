#pragma once

#include "core/store/run.h"

#include <QWidget>

class QLabel;
class QSpinBox;

namespace wg::ui {

/// A kernel's theoretical occupancy for a block size, registers and shared memory that the user can change, and what
/// must go for the next step up.
class OccupancyCalculator : public QWidget {
public:
    OccupancyCalculator();

    /// The user's changes stay while the kernel does.
    void setKernel(const Run& run, KernelId kernel);

private:
    void calculate();

    DeviceRecord m_device;
    std::optional<ShapeRecord> m_shape;
    QSpinBox* m_threads;
    QSpinBox* m_registers;
    QSpinBox* m_sharedBytes;
    QLabel* m_result;
    QLabel* m_next;
};

} // namespace wg::ui
