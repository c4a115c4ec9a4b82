#pragma once

#include "core/analysis/kernels/gpu_load.h"
#include "core/analysis/time/busy_slices.h"
#include "core/analysis/time/summary.h"
#include "ui/kit/widgets/card.h"
#include "ui/kit/widgets/widget_list.h"

class QComboBox;

// The overview's cards about the GPUs.

namespace wg::ui {

class Chart;
class Document;
class FigureList;
class StackedBar;

/// Where each GPU's time went, and when the GPUs were busy.
class TimeCard : public Card {
public:
    explicit TimeCard(Document& document);

    void fill(const Run& run, const std::vector<GpuTime>& gpus, const std::vector<BusySlice>& activity);

private:
    class GpuBar;

    Document& m_document;
    WidgetList<GpuBar> m_bars;
    Chart* m_activity;
};

/// "Utilisation" beside what a GPU really did.
class LoadCard : public Card {
public:
    LoadCard();

    void fill(const Run& run, std::vector<GpuLoad> loads);

private:
    void showChosen();

    std::vector<GpuLoad> m_loads;
    QComboBox* m_gpu;
    FigureList* m_figures;
    QLabel* m_conditions;
};

} // namespace wg::ui
