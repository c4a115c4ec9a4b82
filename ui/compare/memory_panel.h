#pragma once

#include "ui/compare/panel.h"
#include "ui/document/job.h"

namespace wg::ui {

class TableView;

/// The peaks of memory, and the owners that differ.
class MemoryPanel : public ComparePanel {
public:
    explicit MemoryPanel(Document& document);

    void present(const CompareSubject& subject) override;
    void clear() override;

private:
    Job m_job;
    TableView* m_table;
    std::shared_ptr<const Compared> m_compared;
};

} // namespace wg::ui
