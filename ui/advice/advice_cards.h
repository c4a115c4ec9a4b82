#pragma once

#include "core/advice/advice.h"
#include "ui/kit/widgets/card.h"

namespace wg::ui {

class Document;
class FigureList;
class TableView;

/// What the advice took the run to be: its step, its start-up, and the profiler's own cost.
class RunTimeCard : public Card {
public:
    RunTimeCard();

    void setAdvice(const Advice& advice);

private:
    FigureList* m_figures;
};

/// What limits each kernel. Enter or a double click goes to the kernel.
class KernelClassCard : public Card {
public:
    explicit KernelClassCard(Document& document);

    void setKernels(const RunPtr& run, const std::vector<KernelVerdict>& kernels);

private:
    std::vector<KernelVerdict> m_kernels;
    TableView* m_table;
};

} // namespace wg::ui
