#pragma once

#include "ui/document/job.h"
#include "ui/page/page.h"

class QLineEdit;

namespace wg::ui {

class Card;
class KernelDetails;
class KernelTableView;

/// Every kernel variant in a table, and the details of the selected one.
class KernelsPage : public Page {
public:
    explicit KernelsPage(Document& document);

    void find() override;

protected:
    void refresh(Changes changes) override;
    void clear() override;

private:
    Job m_job;
    Card* m_card;
    QLineEdit* m_search;
    KernelTableView* m_view;
    KernelDetails* m_details;
};

/// Why a run shows no GPU work, for an empty page.
QString whyNoWork(const Run& run);

} // namespace wg::ui
