#pragma once

#include "ui/metrics/metric_details.h"
#include "ui/page/page.h"

class QComboBox;

namespace wg::ui {

class Banner;
class KernelTableView;

/// Hardware counters and PM samples: one metric across kernels, the roofline, and the selected kernel in detail.
class MetricsPage : public Page {
public:
    explicit MetricsPage(Document& document);

    void find() override;

protected:
    void refresh(Changes changes) override;
    void clear() override;

private:
    struct Figures {
        MetricTable table;
        std::array<std::optional<Roofline>, 3> rooflines; ///< By MemoryLevel.
        std::string conditions;
    };

    void take(const RunPtr& run, Figures figures, Changes changes);
    void explainAbsence(const Run& run);
    void chooseMetric(const std::string& name);
    void fillTable();
    void fillKernel(Changes changes);
    std::size_t metricIndex() const;
    /// The chosen metric; or, of a run with only PM samples, all of its few.
    std::vector<std::size_t> metricsInTable() const;

    Job m_job;
    RunPtr m_run; ///< The snapshot behind m_table.
    MetricTablePtr m_table;
    std::array<std::optional<Roofline>, 3> m_rooflines;
    std::size_t m_level = 0;
    std::string m_metric;
    QComboBox* m_choice;
    QLineEdit* m_search;
    KernelTableView* m_kernels;
    Card* m_rooflineCard;
    Chart* m_chart;
    MetricDetails* m_details;
    QLabel* m_conditions;
    Banner* m_hint;
};

} // namespace wg::ui
