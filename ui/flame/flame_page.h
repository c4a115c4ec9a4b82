#pragma once

#include "core/analysis/stacks/flame.h"
#include "ui/document/job.h"
#include "ui/page/page.h"

class QAction;
class QComboBox;
class QLabel;
class QLineEdit;

namespace wg::ui {

class Banner;
class Card;
class FlameView;
class TableView;

/// GPU time by call stack or NVTX range, or host time by call stack: the graph, the chosen node, and each function's
/// total.
class FlamePage : public Page {
public:
    explicit FlamePage(Document& document);

    void find() override;

protected:
    void refresh(Changes changes) override;
    void clear() override;

private:
    struct Shown {
        RunPtr run;
        FlameOptions options;
        bool hasStacks = false;
        bool hasRanges = false;
        bool hasHostSamples = false;
        Flame flame;
        std::vector<FlameTotal> totals;
    };

    void makeActions();
    QWidget* makeGraphCard();
    QWidget* makeNodeCard();
    QWidget* makeTotalsCard();

    void compute(Changes changes);
    void fill(std::shared_ptr<const Shown> shown);
    void fillTotals();
    bool explainIfEmpty();
    void describeCurrent();
    void search();
    void goToMatch(int step);
    void followKernel();
    void selectKernelOf(std::uint32_t node);
    KernelId kernelOf(std::uint32_t node) const;
    void showInTimeline();

    Job m_job;
    std::shared_ptr<const Shown> m_shown;
    FlameMatches m_matches;
    KernelId m_followedKernel; ///< The selected kernel that the current node already reflects.

    Banner* m_banner;
    Card* m_graphCard;
    Card* m_nodeCard;
    QComboBox* m_time;
    QComboBox* m_grouping;
    QComboBox* m_direction;
    QComboBox* m_detail;
    QLineEdit* m_search;
    FlameView* m_view;
    QLabel* m_name;
    QLabel* m_figures;
    QLabel* m_particulars;
    TableView* m_totals;
    QAction* m_zoomIn = nullptr;
    QAction* m_zoomOut = nullptr;
    QAction* m_toTimeline = nullptr;
    QAction* m_toKernel = nullptr;
};

} // namespace wg::ui
