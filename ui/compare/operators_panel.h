#pragma once

#include "core/compare/operator_changes.h"
#include "ui/compare/panel.h"
#include "ui/document/job.h"

namespace wg::ui {

class TableView;

/// The operators and the modules that gained or lost time, side by side.
class OperatorsPanel : public ComparePanel {
public:
    explicit OperatorsPanel(Document& document);

    void present(const CompareSubject& subject) override;
    void clear() override;

private:
    Job m_job;
    TableView* m_operators;
    TableView* m_modules;
    std::shared_ptr<const Compared> m_compared;
};

} // namespace wg::ui
