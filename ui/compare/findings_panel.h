#pragma once

#include "core/compare/finding_changes.h"
#include "ui/compare/panel.h"
#include "ui/document/job.h"

namespace wg::ui {

class TableView;

/// The advice that is new, resolved or still there. A double click goes to a finding of the new run.
class FindingsPanel : public ComparePanel {
public:
    explicit FindingsPanel(Document& document);

    void present(const CompareSubject& subject) override;
    void clear() override;

private:
    Job m_job;
    TableView* m_table;
    std::shared_ptr<const Compared> m_compared;
    std::vector<FindingChange> m_changes;
};

} // namespace wg::ui
