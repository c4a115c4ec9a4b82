#pragma once

#include "ui/compare/panel.h"
#include "ui/document/job.h"
#include "ui/page/page.h"

class QPushButton;
class QStackedLayout;

namespace wg::ui {

class Banner;
class Baseline;
class EmptyState;
class RankingCard;
class VerdictCard;

/// The document's run against its baseline. It always compares whole runs, whatever time range is selected.
class ComparePage : public Page {
public:
    explicit ComparePage(Document& document);

    void find() override;
    bool isFilled() const override;

protected:
    void refresh(Changes changes) override;
    void clear() override;
    void showEvent(QShowEvent* event) override;

private:
    QWidget* makeWaiting();
    QWidget* makeResults();
    void compare();
    void wait(const QString& title, const QString& explanation);
    void showComparison(std::shared_ptr<const Compared> compared);
    void present(CompareSubject subject);
    void choose(const ComparedKernel& kernel);

    Baseline& m_baseline;
    Job m_job;
    CompareOptions m_options;
    CompareSubject m_subject;
    bool m_stale = false; ///< The baseline changed while the page was hidden.

    QStackedLayout* m_stack;
    EmptyState* m_waiting;
    QWidget* m_offers;
    VerdictCard* m_verdict;
    Banner* m_warnings;
    RankingCard* m_ranking;
    std::array<PanelCard*, 2> m_panelCards{};
};

} // namespace wg::ui
