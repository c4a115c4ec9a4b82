#pragma once

#include "ui/document/job.h"
#include "ui/hotspots/hotspot_tables.h"
#include "ui/hotspots/inspector.h"
#include "ui/page/page.h"

class QLabel;
class QLineEdit;
class QToolButton;
class QStackedLayout;

namespace wg::ui {

class Banner;
class Card;
class CodePanel;
class CountTables;
class SegmentedControl;
class StallChart;
class TableView;

/// Rankings of kernels, lines and instructions over the code of the chosen kernel.
class HotspotsPage : public Page {
public:
    explicit HotspotsPage(Document& document);

    void find() override;

protected:
    void refresh(Changes changes) override;
    void clear() override;

private:
    enum Ranking : int { Kernels, Lines, Instructions };

    QWidget* makeRankingCard();
    QWidget* makeStallCard(QLabel* explanation);
    void showRanking(int ranking);
    void setSide(Side side);

    void fill(const RunPtr& run, Hotspots hotspots, Changes changes);
    void rankPlaces(Changes changes);
    const HotFunction* chosenFunction() const;
    void showFunction(Changes changes);
    void showSelectedPlace();
    void markRows(bool scroll);
    void readAhead();
    void choose(const HotFunction& function, std::optional<std::uint32_t> pcOffset, LineId line, Document::Step step);

    Job m_hotspotsJob;
    Job m_placesJob;
    Job m_listingJob;
    Job m_readAheadJob;
    std::shared_ptr<CodeLibrary> m_library;
    RunPtr m_shownRun;
    HotspotsPtr m_hotspots;
    PlacesPtr m_places;                      ///< Of the ranking on show.
    std::optional<Function> m_shownFunction; ///< Its listing may still be on its way.
    bool m_hasReadAhead = false;
    Ranking m_ranking = Kernels;
    Side m_side = Side::Caused;

    /// The document's selection names an instruction. While it is this one, the user meant its whole line.
    Selection m_lineSelection;
    LineId m_selectedLine;

    Banner* m_notes;
    Card* m_rankingCard;
    Card* m_stallCard;
    QLineEdit* m_search;
    SegmentedControl* m_sides;
    QStackedLayout* m_stack;
    std::array<TableView*, 3> m_tables;
    StallChart* m_chart;
    SegmentedControl* m_views = nullptr; ///< Chooses between the stalls and the tables of counts.
    CountTables* m_counts;
    Banner* m_functionNotes;
    QToolButton* m_isolate;
    CodePanel* m_panel;
};

} // namespace wg::ui
