#pragma once

#include "ui/timeline/timeline_widget.h"

class QLabel;
class QLineEdit;
class QToolButton;

namespace wg::ui {

/// Finds events in a timeline by name. What does not match fades, and Enter goes from match to match.
class SearchBar : public QWidget {
public:
    SearchBar(Document& document, TimelineWidget& timeline);

    void refresh(Changes changes);
    void clear();

    /// Searches for the launches of one kernel variant, and goes to the first from the view on.
    void findKernel(KernelId kernel);
    void step(Direction direction);

    QLineEdit& field() const { return *m_field; }

private:
    struct Query {
        std::string text;
        KernelId kernel;

        bool empty() const { return text.empty() && !kernel.valid(); }
        TypeFilter filter(const Run& run) const;
    };

    void setQuery(Query query);
    void search(Changes changes);
    void showCount();

    Document& m_document;
    TimelineWidget& m_timeline;
    QLineEdit* m_field;
    QToolButton* m_previous;
    QToolButton* m_next;
    QLabel* m_count;
    Job m_searchJob;
    Job m_stepJob;
    Query m_query;
    std::optional<MatchProfile> m_matches;
    std::optional<std::uint64_t> m_position; ///< Of the picked event among the matches, from 0.
};

} // namespace wg::ui
