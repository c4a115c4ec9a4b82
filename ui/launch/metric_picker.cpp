#include "ui/launch/metric_picker.h"

#include "core/base/units.h"
#include "ui/kit/theme/text.h"
#include "ui/kit/widgets/banner.h"
#include "ui/kit/widgets/card.h"
#include "ui/kit/widgets/controls.h"
#include "ui/kit/widgets/table_view.h"
#include "ui/launch/tool_query.h"

#include <QAction>
#include <QBoxLayout>
#include <QComboBox>
#include <QJsonArray>
#include <QLabel>
#include <QLineEdit>
#include <QPushButton>
#include <QScreen>

namespace wg::ui {
namespace {

constexpr const char* defaultSet = "full";

QString passesText(const QJsonValue& passes)
{
    return toQt(formatCounted(passes.toInt(), "pass", "passes"));
}

} // namespace

QObject* queryPasses(QObject* owner, const QStringList& metrics, const QStringList& moreArguments,
                     std::function<void(const QString&)> done)
{
    const QStringList arguments{"metrics", "--metrics=" + (metrics.isEmpty() ? defaultSet : metrics.join(','))};
    return queryTool(owner, arguments + moreArguments, [done = std::move(done)](const Result<QJsonObject>& answer) {
        if (!answer)
            return done(toQt(answer.error().message).remove("warpglass: "));
        const QJsonValue selection = (*answer)["selection"];
        const QString missing = selection["missing"].toString();
        done(passesText(selection["passes"]) + " on " + (*answer)["chip"]["name"].toString() +
             (missing.isEmpty() ? "" : ", which lacks " + missing));
    });
}

MetricPicker::MetricPicker(QWidget* parent, QStringList chosen)
    : QDialog(parent), m_chosen(std::move(chosen)), m_chip(new QComboBox), m_banner(new Banner),
      m_view(new TableView("metrics", {{.width = 40},
                                       {"Name", {}, false, 300},
                                       {"Kind", {}, false, 90},
                                       {"Unit", {}, false, 90},
                                       {"Description"}})),
      m_names(makeElidedLabel({})), m_cost(makeElidedLabel({}, Font::Body, Tone::Muted))
{
    setWindowTitle("Choose Metrics");
    resize(QSize(980, 600).boundedTo(screen()->availableSize() * 0.92));
    QLineEdit* search = makeSearchField("Find by name or description");
    search->setFixedWidth(320);
    m_chip->setAccessibleName("Chip");
    m_chip->setMinimumWidth(100);
    m_view->setSelectionMode(QAbstractItemView::SingleSelection);
    auto* card = new Card("Sets and metrics", Card::Padding::Flush);
    card->setNote("Click one, or press Space, to add or remove it");
    card->addTool(search);
    card->addTool(m_chip);
    card->body().addWidget(m_view);

    auto* reset = new QPushButton("Clear");
    auto* cancel = new QPushButton("Cancel");
    QPushButton* accept = makePrimaryButton("Use these");
    auto* summary = new QVBoxLayout;
    summary->setSpacing(2);
    summary->addWidget(m_names);
    summary->addWidget(m_cost);
    auto* footer = new QHBoxLayout;
    footer->addLayout(summary, 1);
    for (QPushButton* button : {reset, cancel, accept})
        footer->addWidget(button);
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins(spacing::large, spacing::large, spacing::large, spacing::large);
    layout->setSpacing(spacing::medium);
    layout->addWidget(m_banner);
    layout->addWidget(card, 1);
    layout->addLayout(footer);
    accept->setDefault(true);

    connect(search, &QLineEdit::textChanged, m_view, &TableView::setFilter);
    connect(m_chip, &QComboBox::activated, this, &MetricPicker::list);
    connect(m_view, &TableView::clicked, this,
            [this](const QModelIndex& index) { toggle(m_view->table().rowAt(index)); });
    m_view->addAction("Add or remove", Qt::Key_Space, this, [this] { toggle(m_view->currentRow()); })
        ->setShortcutContext(Qt::WidgetShortcut);
    addAction("Find", QKeySequence::Find, search, [search] { search->setFocus(); });
    connect(reset, &QPushButton::clicked, this, [this] {
        m_chosen.clear();
        showChosen();
    });
    connect(cancel, &QPushButton::clicked, this, &QDialog::reject);
    connect(accept, &QPushButton::clicked, this, &QDialog::accept);
    list();
}

QStringList MetricPicker::chipArguments() const
{
    return m_chip->count() == 0 ? QStringList() : QStringList{"--chip", m_chip->currentText()};
}

void MetricPicker::list()
{
    delete m_listing;
    m_entries.clear();
    m_view->setPlaceholder("Listing the metrics…");
    m_listing = queryTool(this, QStringList("metrics") + chipArguments(), [this](const Result<QJsonObject>& catalog) {
        m_banner->setMessage(Severity::Error, catalog ? QString() : toQt(catalog.error().message));
        m_view->setPlaceholder(catalog ? "No metric matches." : "");
        if (catalog)
            fill(*catalog);
    });
    showChosen();
}

void MetricPicker::fill(const QJsonObject& catalog)
{
    if (m_chip->count() == 0) {
        m_chip->addItems(catalog["chip"]["known_chips"].toString().split(','));
        m_chip->setCurrentText(catalog["chip"]["name"].toString());
    }
    for (const QJsonValue set : catalog["sets"].toArray()) {
        m_entries << Entry{
            set["name"].toString(),
            "set",
            {},
            QString("%1, in %2: %3")
                .arg(set["title"].toString(), passesText(set["passes"]), set["members"].toString().replace(',', ", "))};
    }
    for (const QJsonValue metric : catalog["metrics"].toArray()) {
        m_entries << Entry{metric["name"].toString(), metric["kind"].toString(), metric["unit"].toString(),
                           metric["description"].toString()};
    }
    showChosen();
}

void MetricPicker::toggle(int row)
{
    if (row < 0)
        return;
    if (!m_chosen.removeOne(m_entries[row].name))
        m_chosen << m_entries[row].name;
    showChosen();
}

void MetricPicker::showChosen()
{
    m_view->setRows(m_entries.size(), [entries = m_entries, chosen = m_chosen](int row, int column) -> TableCell {
        const Entry& entry = entries[row];
        if (column == 0) {
            const bool on = chosen.contains(entry.name);
            return {
                .value = on ? 0 : 1, .swatch = on ? theme().accent : theme().border, .fullText = on ? "chosen" : ""};
        }
        return {.text = column == 1   ? entry.name
                        : column == 2 ? entry.kind
                        : column == 3 ? entry.unit
                                      : entry.description,
                .muted = column > 1};
    });
    m_names->setText(m_chosen.isEmpty() ? QString("Nothing chosen, so the %1 set is measured").arg(defaultSet)
                                        : m_chosen.join(", "));
    m_names->setToolTip(plainToolTip(m_names->text()));
    m_cost->setText("Counting passes…");
    delete m_counting;
    m_counting = queryPasses(this, m_chosen, chipArguments(), [this](const QString& text) { m_cost->setText(text); });
}

} // namespace wg::ui
