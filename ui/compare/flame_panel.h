#pragma once

#include "ui/compare/panel.h"
#include "ui/document/job.h"

class QComboBox;

namespace wg::ui {

class EmptyState;
class FlameView;

/// One flame graph of both runs, red where time was lost and blue where it was gained.
class FlamePanel : public ComparePanel {
public:
    explicit FlamePanel(Document& document);

    void present(const CompareSubject& subject) override;
    void clear() override;
    QWidget* tools() const override { return m_tools; }

private:
    void compute();

    Job m_job;
    FlameView* m_view;
    EmptyState* m_empty;
    QWidget* m_tools;
    QComboBox* m_grouping;
    std::shared_ptr<const Compared> m_compared;
};

} // namespace wg::ui
