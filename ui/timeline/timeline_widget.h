#pragma once

#include "ui/document/job.h"
#include "ui/timeline/overview_strip.h"

namespace wg::ui {

class StepStrip;

/// The timeline of a document: an overview strip above a view, with what they need worked out in the background. The
/// selected range and kernel go both ways. Its page passes on refresh() and clear().
class TimelineWidget : public QWidget {
public:
    explicit TimelineWidget(Document& document, QWidget* parent = nullptr);

    void refresh(Changes changes);
    void clear();
    void showCriticalPath(bool show);

    TimelineView& view() const { return *m_view; }
    OverviewStrip& overview() const { return *m_overview; }

private:
    void derive(Changes changes);
    void findSteps(Changes changes);
    void markRanks();
    void markPath();

    Document& m_document;
    TimelineView* m_view;
    OverviewStrip* m_overview;
    StepStrip* m_steps;
    Job m_activityJob;
    Job m_projectionJob;
    Job m_stepsJob;
    Job m_pathJob;
    Job m_arrowsJob;
    std::optional<TimeRange> m_pathRange; ///< For which the path was last asked.
    TimeNs m_projectedAtNs = 0;           ///< By the steady clock.
};

} // namespace wg::ui
