#pragma once

#include "core/analysis/ranks/rank_table.h"
#include "ui/kit/widgets/table_view.h"

namespace wg::ui {

class Document;

/// Shows a rank's lanes on the timeline. For a digest it opens the rank's own recording, in a new window.
void showRank(Document& document, const RankRow& row);

/// A row for each rank, with a bar of where its time went. A click leads to the rank.
class RankList : public TableView {
public:
    explicit RankList(Document& document);

    void fill(const RunPtr& run, std::shared_ptr<const RankTable> table);

    /// The colours of the bars.
    static QWidget* makeLegend();

private:
    std::shared_ptr<const RankTable> m_ranks;
};

} // namespace wg::ui
