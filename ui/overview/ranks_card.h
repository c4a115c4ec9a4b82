#pragma once

#include "core/analysis/ranks/rank_table.h"
#include "ui/kit/widgets/card.h"

class QPushButton;

namespace wg::ui {

class Document;
class TableView;

/// The overview's table of a job's ranks, under the verdict on its straggler. It hides for a run with one rank.
class RanksCard : public Card {
public:
    explicit RanksCard(Document& document);

    void fill(const RunPtr& run, RankTable table);

private:
    class Mark;

    void showLanes(const RankRow& row);

    Document& m_document;
    std::shared_ptr<const RankTable> m_table;
    Mark* m_mark;
    QLabel* m_headline;
    QLabel* m_evidence;
    QPushButton* m_show;
    TableView* m_view;
};

} // namespace wg::ui
