#pragma once

#include "core/analysis/counters/kernel_limits.h"
#include "ui/document/job.h"
#include "ui/kit/models/table_model.h"

#include <QWidget>

class QLabel;
class QLineEdit;
class QTabWidget;

namespace wg::ui {

class Card;
class Chart;
class FigureList;
class MemoryDiagram;
class OccupancyCalculator;
class TableView;

using MetricTablePtr = std::shared_ptr<const MetricTable>;

/// One kernel's speed of light, memory traffic, every value, one metric over its launches, its occupancy and its tensor
/// cores.
class MetricDetails : public QWidget {
public:
    /// `onChosen` hears the name of a metric that the user picks from the list.
    MetricDetails(Document& document, std::function<void(const std::string& metric)> onChosen);

    void showKernel(const MetricTablePtr& table, KernelId kernel, const MetricInfo& metric, Changes changes);
    void findMetric();

protected:
    void resizeEvent(QResizeEvent* event) override;

private:
    void fillLimits(const KernelMetrics* kernel);
    void fillTensor(const KernelMetrics* kernel);
    void fillValues(const KernelMetrics* kernel, const MetricInfo& metric);
    void fillSeries(const MetricSeries& series, const MetricInfo& metric, const QColor& color);

    Document& m_document;
    Job m_job;
    MetricTablePtr m_table;
    Card* m_speedCard;
    FigureList* m_speed;
    QLabel* m_verdict;
    Card* m_memoryCard;
    MemoryDiagram* m_memory;
    QTabWidget* m_tabs;
    QLineEdit* m_search;
    TableView* m_values;
    QLabel* m_statistics;
    Chart* m_series;
    OccupancyCalculator* m_occupancy;
    FigureList* m_tensor;
    QLabel* m_tensorText;
};

/// A value with its unit, or a dash that says why there is none.
TableCell metricCell(const MetricInfo& metric, double value, const std::string& whyNot);

} // namespace wg::ui
