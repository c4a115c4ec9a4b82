#include "ui/launch/recent_runs.h"

#include "core/base/install.h"
#include "core/base/units.h"
#include "ui/widgets/table_view.h"
#include "ui/widgets/text.h"

#include <QBoxLayout>
#include <QDateTime>
#include <QDir>
#include <QHeaderView>
#include <QSettings>

namespace wg::ui {
namespace {

constexpr qsizetype recentLimit = 12;
constexpr const char* recentKey = "recentFiles";

QString ageOf(const QFileInfo& file)
{
    const QDateTime time = file.lastModified();
    const bool today = time.date() == QDate::currentDate();
    return today ? "Today " + time.toString("HH:mm") : time.toString("d MMM yyyy");
}

} // namespace

QStringList recentFiles()
{
    QStringList paths = QSettings().value(recentKey).toStringList();
    paths.removeIf([](const QString& path) { return !QFile::exists(path); });
    return paths;
}

void addRecentFile(const QString& path)
{
    const QString absolute = QFileInfo(path).absoluteFilePath();
    if (exampleFiles().contains(absolute))
        return;
    QStringList paths = recentFiles();
    paths.removeAll(absolute);
    paths.prepend(absolute);
    QSettings().setValue(recentKey, paths.mid(0, recentLimit));
}

void clearRecentFiles()
{
    QSettings().remove(recentKey);
}

QStringList exampleFiles()
{
    QStringList paths;
    const QDir folder(QFile::decodeName((dataFolder() + "/examples").c_str()));
    for (const QFileInfo& file : folder.entryInfoList({"*.wgp"}, QDir::Files))
        paths << file.absoluteFilePath();
    std::ranges::sort(paths, {}, [](const QString& path) { return QFileInfo(path).baseName(); });
    return paths;
}

RecentRunsCard::RecentRunsCard(const std::function<void(const QString&)>& open)
    : Card("Recent runs and examples", Padding::Flush),
      m_view(new TableView("recordings", {{.title = "Recording"},
                                          {.title = "Size", .numeric = true, .width = 80, .unit = "B"},
                                          {.title = "Recorded", .numeric = true, .width = 108}}))
{
    m_view->horizontalHeader()->hide();
    m_view->setPlaceholder("The runs that you record or open appear here.");
    m_view->viewport()->setCursor(Qt::PointingHandCursor);
    m_view->setMinimumHeight(3 * spacing::rowHeight);
    m_view->setSizePolicy(QSizePolicy::Preferred, QSizePolicy::Ignored);
    body().addWidget(m_view);
    const auto openRow = [this, open](int row) { open(m_paths.value(row)); };
    connect(m_view, &TableView::rowActivated, this, openRow);
    connect(m_view, &TableView::clicked, this,
            [this, openRow](const QModelIndex& index) { openRow(m_view->table().rowAt(index)); });
}

void RecentRunsCard::reload()
{
    const QStringList recent = recentFiles();
    m_paths = recent + exampleFiles();
    const QList<QFileInfo> files(m_paths.begin(), m_paths.end());
    m_view->setCurrentRow(-1);
    m_view->setRows(files.size(), [files, recentCount = recent.size()](int row, int column) -> TableCell {
        const QFileInfo& file = files[row];
        if (column == 0)
            return {.text = file.completeBaseName(), .fullText = file.absoluteFilePath()};
        const auto bytes = static_cast<double>(file.size());
        if (column == 1)
            return {.text = toQt(formatBytes(bytes)), .value = bytes, .muted = true};
        return {.text = row < recentCount ? ageOf(file) : "Example", .muted = true};
    });
}

} // namespace wg::ui
