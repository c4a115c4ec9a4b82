#pragma once

#include "core/analysis/operators/operator_totals.h"
#include "ui/advice/adviser.h"
#include "ui/document/job.h"
#include "ui/kit/widgets/widget_list.h"
#include "ui/page/page.h"

class QLabel;
class QToolButton;

namespace wg {
struct Advice;
}

namespace wg::ui {

class Banner;
class Card;
class FindingRow;
class KernelTableView;
class LoadCard;
class RanksCard;
class SegmentedControl;
class StepCard;
class TableView;
class TimeCard;

/// The run on one screen: the step, totals, ranks, where the time went, the real load, the top kernels and findings,
/// and notices.
class OverviewPage : public Page {
public:
    explicit OverviewPage(Document& document);

protected:
    void refresh(Changes changes) override;
    void clear() override;

private:
    struct Figures;
    class Tile;

    void fill(const RunPtr& run, const Figures& figures);
    void fillTiles(const Run& run, const Figures& figures);
    void showTopRows();
    void fillFindings(const Advice& advice);

    Job m_figuresJob;
    Job m_ranksJob;
    Job m_adviceJob;
    Adviser m_adviser;
    QWidget* m_board;
    WidgetList<Banner> m_notices;
    StepCard* m_step;
    bool m_showsWholeRun = false;
    std::vector<Tile*> m_tiles;
    RanksCard* m_ranks;
    TimeCard* m_time;
    LoadCard* m_load;
    Card* m_topCard;
    SegmentedControl* m_topChoice = nullptr;
    QToolButton* m_topLink;
    bool m_prefersKernels = false;
    KernelTableView* m_kernels;
    TableView* m_operators;
    RunPtr m_shownRun; ///< It owns the texts of the rows below.
    std::vector<OperatorTotal> m_operatorRows;
    Card* m_findingsCard;
    WidgetList<FindingRow> m_findings;
    QLabel* m_verdict;
};

} // namespace wg::ui
