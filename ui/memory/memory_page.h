#pragma once

#include "ui/document/job.h"
#include "ui/page/page.h"

class QComboBox;
class QLineEdit;
class QStackedWidget;
class QToolButton;

namespace wg::ui {

class Banner;
class Card;
class Chart;
class FlameView;
class StackedBar;
class TableView;

/// GPU memory over time by category, its owners at the peak or at a chosen moment, and what grows.
class MemoryPage : public Page {
public:
    explicit MemoryPage(Document& document);

    void find() override;

protected:
    void refresh(Changes changes) override;
    void clear() override;

private:
    enum class View : std::uint8_t { Owners, Flame, Growth };

    struct Shown;

    void startJob(Changes changes = {});
    void fill();
    void fillChart();
    void fillOwners();

    Job m_job;
    std::shared_ptr<const Shown> m_shown;
    std::size_t m_log = SIZE_MAX;     ///< The chosen one of the run's logs; otherwise the largest.
    std::optional<TimeNs> m_chosenNs; ///< Otherwise the highest moment in view.
    View m_view = View::Owners;

    Banner* m_banner;
    Card* m_chartCard;
    QComboBox* m_processes;
    QToolButton* m_reset;
    Chart* m_chart;
    StackedBar* m_parts;
    Card* m_ownersCard;
    QLineEdit* m_search;
    QStackedWidget* m_views;
    TableView* m_owners;
    FlameView* m_flame;
    TableView* m_growth;
};

} // namespace wg::ui
