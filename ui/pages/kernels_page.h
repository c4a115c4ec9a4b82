#pragma once

#include "core/analysis/kernel_table.h"
#include "ui/document/job.h"
#include "ui/widgets/page.h"

class QLineEdit;

namespace wg::ui {

class TableView;

class KernelsPage : public Page {
public:
    explicit KernelsPage(Document& document);

    void find() override;

protected:
    void refresh(Changes changes) override;
    void clear() override;

private:
    void fill(const RunPtr& run, KernelTable table);
    void markSelected(bool scroll);

    Job m_job;
    QLineEdit* m_search;
    TableView* m_view;
    std::vector<KernelRow> m_rows;
};

} // namespace wg::ui
