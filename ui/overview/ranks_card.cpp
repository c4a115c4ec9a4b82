#include "ui/overview/ranks_card.h"

#include "core/base/units.h"
#include "ui/kit/theme/text.h"
#include "ui/ranks/rank_list.h"
#include "ui/ranks/straggler_view.h"

#include <QBoxLayout>

namespace wg::ui {

RanksCard::RanksCard(Document& document)
    : Card("Ranks", Padding::Flush), m_verdict(new StragglerView(document)), m_list(new RankList(document))
{
    hide();
    addTool(RankList::makeLegend());
    m_verdict->setContentsMargins(spacing::large - 1, 2, spacing::medium, spacing::medium);
    body().addWidget(m_verdict);
    body().addWidget(m_list);
}

void RanksCard::fill(const RunPtr& run, RankTable table, bool isWholeRun)
{
    constexpr int mostRowsShown = 8;
    const auto shown = std::make_shared<const RankTable>(std::move(table));
    setVisible(!shown->rows.empty());
    if (!run)
        return m_list->clear();
    setNote(toQt(formatCount(shown->rows.size()) + (isWholeRun ? " in all, over the whole run" : " in all") +
                 (run->digests.empty() ? "; click one for its lanes" : "")));
    m_verdict->fill(*run, shown);
    m_list->fill(run, shown);
    m_list->fitHeight(mostRowsShown);
}

} // namespace wg::ui
