#pragma once

#include "core/model/critical_path.h"
#include "ui/document/job.h"
#include "ui/kit/widgets/card.h"

class QDoubleSpinBox;
class QLineEdit;

namespace wg::ui {

class TableView;

/// What a step's time depends on, and what it would be if something ran faster.
class CriticalPathCard : public Card {
public:
    explicit CriticalPathCard(Document& document);

    void refresh(Changes changes);
    void clear();

private:
    struct Answer;

    void suggest(const PathItem& item);

    Document& m_document;
    Job m_job;
    std::vector<PathItem> m_items;
    TableView* m_table;
    QLineEdit* m_pattern;
    QDoubleSpinBox* m_factor;
    QLabel* m_answer;
};

} // namespace wg::ui
