#pragma once

#include "ui/document/job.h"
#include "ui/kit/widgets/card.h"
#include "ui/timeline/timeline_view.h"

class QGridLayout;
class QLabel;
class QPushButton;

namespace wg::ui {

/// Tells of the event or gap that is picked in a view, or else of the selected range, or else how to get about.
class DetailsPanel : public Card {
public:
    DetailsPanel(Document& document, TimelineView& view);

    void refresh(Changes changes);

protected:
    void resizeEvent(QResizeEvent* event) override;

private:
    void addFactLabel(QWidget* label);
    void describe(Changes changes);
    void show(const Facts& facts, const std::vector<std::string>& stack);
    void showButtons();

    Document& m_document;
    TimelineView& m_view;
    QLabel* m_kind;
    QLabel* m_title;
    QLabel* m_text;
    QLabel* m_stack;
    QGridLayout* m_facts;
    int m_factColumns = 1;
    QPushButton* m_zoom;
    QPushButton* m_link;
    QPushButton* m_kernel;
    QPushButton* m_hotspots;
    Job m_job;
};

} // namespace wg::ui
