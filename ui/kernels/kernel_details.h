#pragma once

#include "ui/document/job.h"

#include <QWidget>

class QLabel;
class QPushButton;
class QToolButton;

namespace wg::ui {

class Card;
class Chart;
class FigureList;
class TableView;

/// One kernel's launch shape, occupancy, durations and callers.
class KernelDetails : public QWidget {
public:
    explicit KernelDetails(Document& document);

    /// Within the document's selected range.
    void showKernel(KernelId kernel, Changes changes);
    void clear();

private:
    struct Details;

    void fill(const Run& run, const Details& details);

    Document& m_document;
    Job m_job;
    KernelId m_kernel;
    TimeRange m_longest;
    Card* m_shapeCard;
    FigureList* m_shape;
    Card* m_histogramCard;
    Chart* m_histogram;
    Chart* m_overTime;
    QPushButton* m_showLongest;
    Card* m_callersCard;
    TableView* m_callers;
    QLabel* m_operator;
    QToolButton* m_toOperator;
    QToolButton* m_measure;
};

} // namespace wg::ui
