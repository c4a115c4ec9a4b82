#pragma once

#include "ui/compare/panel.h"

class QComboBox;
class QSpinBox;

namespace wg::ui {

class TimelineView;

/// The base's timeline above the new run's. They zoom and pan together, with two chosen moments above each other.
class TimelinesPanel : public ComparePanel {
public:
    /// `picked` is called with a kernel that the user clicks on.
    explicit TimelinesPanel(std::function<void(const ComparedKernel&)> picked);

    void present(const CompareSubject& subject) override;
    void clear() override;
    QWidget* tools() const override { return m_tools; }

private:
    void link(std::size_t side);
    void realign();

    std::function<void(const ComparedKernel&)> m_picked;
    BothSides<TimelineView*> m_views;
    BothSides<QLabel*> m_captions;
    QWidget* m_tools;
    QComboBox* m_alignment;
    QSpinBox* m_step;
    QLabel* m_problem;
    CompareSubject m_subject;
    BothSides<TimeNs> m_momentsNs;
    bool m_picking = false;
};

} // namespace wg::ui
