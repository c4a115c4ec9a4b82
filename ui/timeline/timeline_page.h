#pragma once

#include "ui/page/page.h"

class QPushButton;

namespace wg::ui {

class DetailsPanel;
class SearchBar;
class TimelineWidget;

/// The run in time: lanes of events and metric tracks, a search, and the details of what is selected.
class TimelinePage : public Page {
public:
    explicit TimelinePage(Document& document);

    void find() override;

    TimelineWidget& timeline() const { return *m_timeline; }
    SearchBar& search() const { return *m_search; }

protected:
    void refresh(Changes changes) override;
    void clear() override;

private:
    QWidget* makeToolBar();
    void showFollowing();

    TimelineWidget* m_timeline;
    SearchBar* m_search;
    DetailsPanel* m_details;
    QPushButton* m_follow;
};

} // namespace wg::ui
