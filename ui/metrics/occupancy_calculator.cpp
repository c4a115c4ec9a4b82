#include "ui/metrics/occupancy_calculator.h"

#include "core/analysis/kernels/occupancy.h"
#include "core/base/units.h"
#include "core/model/hardware.h"
#include "ui/kit/theme/text.h"

#include <QGridLayout>
#include <QLabel>
#include <QSpinBox>

namespace wg::ui {

OccupancyCalculator::OccupancyCalculator()
    : m_threads(new QSpinBox), m_registers(new QSpinBox), m_sharedBytes(new QSpinBox),
      m_result(makeElidedLabel({}, Font::Strong)), m_next(makeParagraph({}))
{
    auto* layout = new QGridLayout(this);
    layout->setContentsMargins(14, 10, 14, 8);
    layout->setSpacing(spacing::small);
    int column = 0;
    for (const auto& [box, title, most, step] : {std::tuple{m_threads, "Threads", 1024, 32},
                                                 {m_registers, "Registers", 255, 8},
                                                 {m_sharedBytes, "Shared bytes", 1 << 20, 1024}}) {
        box->setRange(0, most);
        box->setSingleStep(step);
        box->setAccessibleName(title);
        layout->addWidget(makeLabel(title, Font::Small, Tone::Muted), 0, column);
        layout->addWidget(box, 1, column);
        layout->setColumnStretch(column++, 1);
        connect(box, &QSpinBox::valueChanged, this, &OccupancyCalculator::calculate);
    }
    layout->setRowMinimumHeight(2, spacing::small);
    layout->addWidget(m_result, 3, 0, 1, column);
    layout->addWidget(m_next, 4, 0, 1, column);
    layout->setRowStretch(5, 1);
}

void OccupancyCalculator::setKernel(const Run& run, KernelId kernel)
{
    const std::optional<ShapeRecord> shape =
        kernel.valid() && occupancyOf(run, kernel) ? std::optional(run[kernel].shape) : std::nullopt;
    setEnabled(shape.has_value());
    if (std::exchange(m_shape, shape) != shape && shape) {
        m_device = gpuOf(run, run[kernel]);
        m_threads->setValue(static_cast<int>(run[kernel].threadsPerBlock()));
        m_registers->setValue(static_cast<int>(shape->registers));
        m_sharedBytes->setValue(static_cast<int>(shape->staticSharedBytes + shape->dynamicSharedBytes));
    }
    calculate();
}

void OccupancyCalculator::calculate()
{
    const auto valueOf = [](const QSpinBox* box) { return static_cast<std::uint32_t>(box->value()); };
    const ShapeRecord shape{0, 0, 1, 1, 1, valueOf(m_threads), 1, 1, valueOf(m_registers), 0, valueOf(m_sharedBytes)};
    const std::optional<Occupancy> occupancy = m_shape ? occupancyOf(m_device, shape) : std::nullopt;
    if (!occupancy) {
        m_result->setText(m_shape ? "Such a block does not fit on an SM."
                                  : "The launch shape or the GPU is not known.");
        return m_next->clear();
    }
    m_result->setText(toQt(formatPercent(occupancy->theoretical) + ": " +
                           formatCounted(occupancy->blocksPerSm, "block") + " on an SM"));
    const std::optional<OccupancyStep> step = nextOccupancyStep(m_device, shape);
    m_next->setText(step                          ? toQt(describeOccupancyStep(shape, *step))
                    : occupancy->theoretical >= 1 ? "The SM is full."
                                                  : "No one change fits more warps.");
}

} // namespace wg::ui
