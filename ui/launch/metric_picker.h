#pragma once

#include <QDialog>
#include <QPointer>

class QComboBox;
class QJsonObject;
class QLabel;

namespace wg::ui {

class Banner;
class TableView;

/// Chooses sets and metrics from what `warpglass metrics` lists for a chip, and says how many passes they take.
class MetricPicker : public QDialog {
public:
    MetricPicker(QWidget* parent, QStringList chosen);

    const QStringList& chosen() const { return m_chosen; }
    bool isBusy() const { return m_listing || m_counting; }

private:
    struct Entry {
        QString name;
        QString kind;
        QString unit;
        QString description;
    };

    QStringList chipArguments() const;
    void list();
    void fill(const QJsonObject& catalog);
    void toggle(int row);
    void showChosen();

    QStringList m_chosen;
    QList<Entry> m_entries;
    QPointer<QObject> m_listing;
    QPointer<QObject> m_counting;
    QComboBox* m_chip;
    Banner* m_banner;
    TableView* m_view;
    QLabel* m_names;
    QLabel* m_cost;
};

/// Asks in the background how many passes a replay with these metrics takes, and answers with "9 passes on GH100" or
/// with what is wrong. Deleting the returned object ends the query.
QObject* queryPasses(QObject* owner, const QStringList& metrics, const QStringList& moreArguments,
                     std::function<void(const QString& text)> done);

} // namespace wg::ui
