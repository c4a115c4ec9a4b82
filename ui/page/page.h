#pragma once

#include "ui/document/document.h"

#include <QWidget>

class QStackedLayout;
class QTimer;

namespace wg::ui {

class EmptyState;

/// One page of the window. It gathers the document's changes, and is refreshed with them only while it is visible.
/// A page builds its widgets under content(), starts its Jobs in refresh(), and is listed in ui/window/page_list.cpp.
class Page : public QWidget {
public:
    explicit Page(Document& document);

    /// Ctrl+F: puts the focus in the page's search field, if it has one.
    virtual void find() {}

    /// Whether it shows all that is known so far. Override it only for work that is not done through a Job.
    virtual bool isFilled() const;

    /// Whether it has been filled at least once from a snapshot with kernels; it may be working on a later one.
    bool hasShownKernels() const { return m_shownKernels; }

    /// The title of the empty state, or "" while the content is on show.
    QString emptyTitle() const;

protected:
    /// There is always a run. The first call for each run has `newRun` set. A selection made by this page comes back
    /// here too, before select() returns.
    virtual void refresh(Changes changes) = 0;

    /// The run is gone. Called at once, even while hidden: let go of its snapshots and ids.
    virtual void clear() {}

    Document& document() const { return m_document; }
    const RunPtr& run() const { return m_document.run(); }
    const Selection& selection() const { return m_document.selection(); }

    /// The parent for the page's layout. The window puts the page's margins around it.
    QWidget* content() const;

    /// The content is on show at the start of each run.
    void showContent();

    /// Says why there is nothing to show. Given a collector such as "hotspots", it offers "Run again with this on".
    void showEmpty(const QString& title, const QString& explanation, const QString& collector = {});

    /// While a run grows, refresh at most this often: 250 ms unless set. With 0, on every snapshot.
    void setLiveInterval(int milliseconds);

    /// For a page of several panes: in a short window it scrolls, instead of squeezing each to a row or two.
    void scrollWhenShort();

    /// For a page that is of use with no recording open.
    void setNeedsRun(bool needsRun);

    void showEvent(QShowEvent* event) override;

private:
    class Content;

    void startOver();
    void flush();
    Changes pending() const;

    Document& m_document;
    QStackedLayout* m_stack;
    Content* m_content;
    QWidget* m_contentArea;
    EmptyState* m_empty;
    QTimer* m_pace;
    Changes m_changes{.newRun = true};
    Selection m_shownSelection;
    StepChoice m_shownSteps;
    bool m_needsRun = true;
    bool m_refreshing = false;
    bool m_refreshedWithKernels = false;
    bool m_shownKernels = false;
};

} // namespace wg::ui
