#pragma once

#include "ui/document/job.h"
#include "ui/timeline/overview_strip.h"

namespace wg::ui {

/// The timeline of a document: an overview strip above a view, with what they need worked out in the background. The
/// selected range and kernel go both ways. Its page passes on refresh() and clear().
class TimelineWidget : public QWidget {
public:
    explicit TimelineWidget(Document& document, QWidget* parent = nullptr);

    void refresh(Changes changes);
    void clear();

    TimelineView& view() const { return *m_view; }
    OverviewStrip& overview() const { return *m_overview; }

private:
    void derive(Changes changes);

    Document& m_document;
    TimelineView* m_view;
    OverviewStrip* m_overview;
    Job m_activityJob;
    Job m_projectionJob;
    TimeNs m_projectedAtNs = 0; ///< By the steady clock.
};

} // namespace wg::ui
