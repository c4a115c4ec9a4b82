#pragma once

#include "core/analysis/ranks/rank_table.h"
#include "ui/kit/widgets/card.h"

namespace wg::ui {

class Document;
class RankList;
class StragglerView;

/// The overview's table of a job's ranks, under the verdict on its straggler. It hides for a run with one rank.
class RanksCard : public Card {
public:
    explicit RanksCard(Document& document);

    void fill(const RunPtr& run, RankTable table, bool isWholeRun);

private:
    StragglerView* m_verdict;
    RankList* m_list;
};

} // namespace wg::ui
