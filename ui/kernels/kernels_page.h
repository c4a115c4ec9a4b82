#pragma once

#include "core/analysis/kernels/kernel_table.h"
#include "ui/document/job.h"
#include "ui/page/page.h"

class QLineEdit;

namespace wg::ui {

class Card;
class KernelDetails;
class KernelTableView;
class TableView;

/// The kernels by name, with the variants and the details of the selected one. Other tabs have the CUDA calls, the
/// NVTX ranges and the copies.
class KernelsPage : public Page {
public:
    explicit KernelsPage(Document& document);

    void find() override;

protected:
    void refresh(Changes changes) override;
    void clear() override;

private:
    void showTab(int tab);
    void loadKernels(Changes changes);
    void loadTotals(Changes changes);
    void showFocusedKernel(Changes changes);

    Job m_job;
    int m_tab = 0;
    RunPtr m_shownRun;
    std::vector<KernelRow> m_variantRows;
    Card* m_card;
    QLineEdit* m_search;
    KernelTableView* m_names;
    TableView* m_totals;
    Card* m_variantsCard;
    KernelTableView* m_variants;
    KernelDetails* m_details;
};

/// Why a run shows no GPU work, for an empty page.
QString whyNoWork(const Run& run);

} // namespace wg::ui
