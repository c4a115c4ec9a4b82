#pragma once

#include "core/analysis/ranks/rank_table.h"

#include <QWidget>

class QLabel;
class QPushButton;

namespace wg::ui {

class Document;

/// The verdict on a job's straggler, with its evidence and a way to its worst moment.
class StragglerView : public QWidget {
public:
    explicit StragglerView(Document& document);

    void fill(const Run& run, std::shared_ptr<const RankTable> table);

private:
    class Mark;

    std::shared_ptr<const RankTable> m_table;
    Mark* m_mark;
    QLabel* m_headline;
    QLabel* m_evidence;
    QPushButton* m_show;
};

} // namespace wg::ui
