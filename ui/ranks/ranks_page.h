#pragma once

#include "core/analysis/ranks/rank_table.h"
#include "ui/document/job.h"
#include "ui/page/page.h"

#include <array>

class QStackedWidget;

namespace wg::ui {

class Banner;
class Card;
class HeatMap;
class RankList;
class SegmentedControl;
class StragglerView;
class TableView;

/// A parallel job: its straggler, its ranks by steps, and what NCCL, MPI, OpenMP and the CPU's threads cost.
class RanksPage : public Page {
public:
    explicit RanksPage(Document& document);

protected:
    void refresh(Changes changes) override;
    void clear() override;

private:
    enum Tab : std::uint8_t { Ranks, Collectives, Mpi, OpenMp, Threads, AtTheEnd, TabCount };

    struct Figures;

    void fill(const RunPtr& run, Figures figures);
    void showTab(int tab);

    Job m_job;
    std::shared_ptr<const RankTable> m_table;
    bool m_hasChosenTab = false;

    Banner* m_hang;
    Card* m_verdictCard;
    StragglerView* m_verdict;
    Card* m_mapCard;
    HeatMap* m_map;
    Card* m_tablesCard;
    RankList* m_list;
    std::array<TableView*, TabCount> m_tables;
    SegmentedControl* m_tabs;
    QStackedWidget* m_views;
    QWidget* m_legend;
};

} // namespace wg::ui
