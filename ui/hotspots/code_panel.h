#pragma once

#include "ui/document/document.h"
#include "ui/hotspots/inspector.h"

class QAction;
class QComboBox;
class QLineEdit;

namespace wg::ui {

class Banner;
class Card;
class SassView;
class SegmentedControl;
class SourceView;

/// One function's source and SASS side by side, with one selection, and the inspector under them.
class CodePanel : public QWidget {
public:
    CodePanel();

    /// A later listing of the same function keeps the focus and the scroll positions. A new one opens on its hottest
    /// place. `ptx` may be null; it is shown at first where no source is embedded.
    void setListing(const RunPtr& run, const ListingPtr& listing, const ListingPtr& ptx);
    void clear(const QString& placeholder = {});
    const ListingPtr& listing() const { return m_bySource; }

    void setSide(Side side);
    /// Without a call to `moved`. Here and in `moved`, a line is one of listing(), never of the PTX.
    void setFocusPlace(const CodeFocus& focus);
    std::optional<CodeFocus> focusPlace() const;

    /// Moves down (1) or up (-1) the ranking of lines, or of instructions if the focus is on one.
    void stepHottest(int direction);

    /// If the source or the SASS has the focus, puts it in that one's search field.
    bool find();

    std::function<void(CodeFocus, Document::Step)> moved;
    std::function<void(Side)> sideChosen;

private:
    QWidget* makeSourceCard();
    QWidget* makeSassCard();
    void showListing(const ListingPtr& listing);
    void applyFocus(const CodeFocus& focus);
    void moveTo(const CodeFocus& focus, Document::Step step);
    void followBlame();
    void focusHottest();
    void showFile(std::uint32_t file);
    void showNotes();
    void markFocus();

    RunPtr m_run;
    ListingPtr m_bySource;
    ListingPtr m_byPtx;
    ListingPtr m_listing;           ///< The one of the two that is on show.
    std::optional<bool> m_wantsPtx; ///< Nothing until the user chooses.
    std::optional<CodeFocus> m_focus;
    Side m_side = Side::Caused;
    Card* m_sourceCard;
    Card* m_sassCard;
    QComboBox* m_files;
    SegmentedControl* m_languages = nullptr;
    Banner* m_sourceNote;
    Banner* m_sassNote;
    SourceView* m_source;
    SassView* m_sass;
    Inspector* m_inspector;
    QLineEdit* m_sourceSearch;
    QLineEdit* m_sassSearch;
    QAction* m_edit;
};

/// Shows the notes as one message with the gravest severity, or hides the banner if there is none.
void showNotices(Banner& banner, const std::vector<NoticeRecord>& notes);

} // namespace wg::ui
