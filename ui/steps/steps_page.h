#pragma once

#include "core/analysis/time/step_times.h"
#include "ui/document/job.h"
#include "ui/page/page.h"

class QComboBox;
class QLabel;

namespace wg::ui {

class Banner;
class Card;
class CriticalPathCard;
class StackedBar;
class StepBars;
class TableView;

/// Every step as a bar, a slow step beside a typical one, the critical path, and what-if.
class StepsPage : public Page {
public:
    explicit StepsPage(Document& document);

protected:
    void refresh(Changes changes) override;
    void clear() override;

private:
    struct Loaded;
    struct Chosen;

    void fill(const RunPtr& run, Loaded loaded);
    void fillLevels(const Run& run);
    void compareChosen(Changes changes);
    void fillComparison(const RunPtr& run, Chosen chosen);

    Job m_stepsJob;
    Job m_chosenJob;
    RunPtr m_shownRun;
    const Steps* m_steps = nullptr; ///< Of `m_shownRun`.
    std::vector<KernelId> m_differingKernels;
    Banner* m_limits;
    Card* m_stepsCard;
    QComboBox* m_level;
    StepBars* m_bars;
    QLabel* m_noSteps;
    Card* m_comparisonCard;
    QLabel* m_chosenName;
    StackedBar* m_chosenBar;
    QLabel* m_typicalName;
    StackedBar* m_typicalBar;
    TableView* m_differences;
    CriticalPathCard* m_path;
};

} // namespace wg::ui
