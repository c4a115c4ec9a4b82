#pragma once

#include "core/code/code_library.h"
#include "ui/compare/panel.h"
#include "ui/document/job.h"

namespace wg::ui {

class TableView;

/// The chosen kernel's hotspots by source line, side by side.
class LinesPanel : public ComparePanel {
public:
    explicit LinesPanel(Document& document);

    void present(const CompareSubject& subject) override;
    void clear() override;
    QWidget* tools() const override;

private:
    Job m_job;
    TableView* m_table;
    QLabel* m_note;
    std::shared_ptr<CodeLibrary> m_library;
};

} // namespace wg::ui
