#pragma once

#include "ui/compare/panel.h"
#include "ui/document/job.h"

// The views of the chosen kernel.

namespace wg::ui {

class Chart;
class TableView;

/// The two histograms over each other, and a line on what moved.
class DurationsPanel : public ComparePanel {
public:
    explicit DurationsPanel(Document& document);

    void present(const CompareSubject& subject) override;
    void clear() override;

private:
    Job m_job;
    Chart* m_chart;
    QLabel* m_moved;
};

/// One part of a kernel's explanation, with the two sides in columns.
class PairedPanel : public ComparePanel {
public:
    enum class Part : std::uint8_t { Launch, Stalls, Metrics };

    explicit PairedPanel(Part part);

    void present(const CompareSubject& subject) override;
    void clear() override;

private:
    Part m_part;
    TableView* m_table;
};

} // namespace wg::ui
