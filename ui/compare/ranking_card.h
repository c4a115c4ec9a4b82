#pragma once

#include "ui/compare/panel.h"

class QLineEdit;
class QMenu;
class QPushButton;

namespace wg::ui {

class TableView;

/// The kernels by time gained or lost, and the means to pair two of them. A row is an index into their list.
class RankingCard : public Card {
public:
    /// `setPairs` is called with the user's new list of pairs.
    explicit RankingCard(std::function<void(std::vector<NamePair>)> setPairs);

    void setSubject(const CompareSubject& subject);

    TableView& table() const { return *m_table; }
    QLineEdit& search() const { return *m_search; }

private:
    void fill();
    void fillPairMenu(QMenu& menu);

    std::function<void(std::vector<NamePair>)> m_setPairs;
    CompareSubject m_subject;
    TableView* m_table;
    QLineEdit* m_search;
    QPushButton* m_pair;
};

} // namespace wg::ui
