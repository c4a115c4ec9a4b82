#include "ui/timeline/rank_jump.h"

namespace wg::ui {

RankJump::RankJump(Document& document) : QObject(&document), m_document(document) {}

RankJump& RankJump::of(Document& document)
{
    auto* jump = document.findChild<RankJump*>({}, Qt::FindDirectChildrenOnly);
    return jump != nullptr ? *jump : *new RankJump(document);
}

void RankJump::reveal(ProcessId process, DeviceId device)
{
    m_document.showPage("timeline");
    Q_EMIT requested(process, device);
}

} // namespace wg::ui
