#pragma once

#include "ui/compare/panel.h"

namespace wg::ui {

class Chart;

/// The kernels under the roofs, each with an arrow from its place in the base to its place in the new run.
class RooflinePanel : public ComparePanel {
public:
    /// `picked` is called with a kernel that the user clicks on.
    explicit RooflinePanel(std::function<void(const ComparedKernel&)> picked);

    void present(const CompareSubject& subject) override;
    void clear() override;
    QWidget* tools() const override;

private:
    std::function<void(const ComparedKernel&)> m_picked;
    Chart* m_chart;
    QLabel* m_note;
};

} // namespace wg::ui
