#pragma once

#include "core/tables/operator_tables.h"
#include "ui/kit/widgets/card.h"

namespace wg::ui {

class Document;
class TableView;

/// The chosen operator or module: where the program calls it, and the kernels that it launches.
class OperatorDetails : public Card {
public:
    explicit OperatorDetails(Document& document);

    void showOperator(const RunPtr& run, const OperatorTotal& row);
    void showModule(const RunPtr& run, const ModuleTotal& row);
    void clear();

private:
    QLabel* m_text;
    TableView* m_kernels;
    std::vector<std::pair<KernelId, DurationNs>> m_shownKernels;
};

} // namespace wg::ui
