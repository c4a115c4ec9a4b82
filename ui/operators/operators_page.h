#pragma once

#include "core/tables/operator_tables.h"
#include "ui/document/job.h"
#include "ui/page/page.h"

class QLineEdit;

namespace wg::ui {

class Card;
class Chart;
class OperatorDetails;
class StackedBar;
class TableView;

/// GPU time by PyTorch's operators and modules, with a roofline and the MFU from their shapes.
class OperatorsPage : public Page {
public:
    explicit OperatorsPage(Document& document);

    void find() override;

protected:
    void refresh(Changes changes) override;
    void clear() override;

private:
    enum class View : std::uint8_t { Shapes, Tree, Modules };

    struct Shown;

    void fill();
    void fillSummary();
    void fillTable();
    void followSelection();
    void choose(int row);

    Job m_job;
    std::shared_ptr<const Shown> m_shown;
    View m_view = View::Shapes;
    std::vector<const OperatorTotal*> m_operatorRows; ///< Into m_shown, by the table's rows. One of the two is empty.
    std::vector<const ModuleTotal*> m_moduleRows;

    Card* m_summary;
    StackedBar* m_categories;
    Card* m_tableCard;
    QLineEdit* m_search;
    TableView* m_table;
    OperatorDetails* m_details;
    Chart* m_roofline;
};

} // namespace wg::ui
