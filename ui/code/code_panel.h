#pragma once

#include "ui/code/inspector.h"
#include "ui/document/document.h"

class QComboBox;

namespace wg::ui {

class Banner;
class Card;
class SassView;
class SourceView;

/// One function's source and SASS side by side, with one selection, and the inspector under them.
class CodePanel : public QWidget {
public:
    CodePanel();

    /// A later listing of the same function keeps the focus and the scroll positions. A new one opens on its hottest
    /// place.
    void setListing(const RunPtr& run, const ListingPtr& listing);
    void clear(const QString& placeholder = {});
    const ListingPtr& listing() const { return m_listing; }

    void setSide(Side side);
    /// Without a call to `moved`.
    void setFocusPlace(const CodeFocus& focus);
    const std::optional<CodeFocus>& focusPlace() const { return m_focus; }

    /// Moves down (1) or up (-1) the ranking of lines, or of instructions if the focus is on one.
    void stepHottest(int direction);

    std::function<void(CodeFocus, Document::Step)> moved;
    std::function<void(Side)> sideChosen;

private:
    QWidget* makeSourceCard();
    QWidget* makeSassCard();
    void moveTo(const CodeFocus& focus, Document::Step step);
    void followBlame();
    void focusHottest();
    void showFile(std::uint32_t file);
    void showNotes();
    void markFocus();

    RunPtr m_run;
    ListingPtr m_listing;
    std::optional<CodeFocus> m_focus;
    Side m_side = Side::Caused;
    Card* m_sourceCard;
    Card* m_sassCard;
    QComboBox* m_files;
    Banner* m_sourceNote;
    Banner* m_sassNote;
    SourceView* m_source;
    SassView* m_sass;
    Inspector* m_inspector;
};

/// Shows the notes as one message with the gravest severity, or hides the banner if there is none.
void showNotices(Banner& banner, const std::vector<NoticeRecord>& notes);

} // namespace wg::ui
