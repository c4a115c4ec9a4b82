#include "ui/launch/recent_runs.h"

#include "core/base/system/install.h"
#include "core/base/units.h"
#include "ui/document/baseline.h"
#include "ui/kit/theme/text.h"
#include "ui/kit/widgets/banner.h"
#include "ui/kit/widgets/table_view.h"
#include "ui/launch/launch_settings.h"
#include "ui/launch/own_recordings.h"

#include <QBoxLayout>
#include <QDateTime>
#include <QDesktopServices>
#include <QDir>
#include <QHeaderView>
#include <QMenu>
#include <QSettings>
#include <QShortcut>
#include <QToolButton>
#include <QUrl>

namespace wg::ui {
namespace {

constexpr qsizetype recentLimit = 12;
constexpr qint64 remindFromBytes = qint64{5} << 30;
constexpr const char* recentKey = "recentFiles";

QString ageOf(const QFileInfo& file)
{
    const QDateTime time = file.lastModified();
    const bool today = time.date() == QDate::currentDate();
    return today ? "Today " + time.toString("HH:mm") : time.toString("d MMM yyyy");
}

QString amountOf(const QFileInfoList& recordings)
{
    return toQt(formatCounted(static_cast<std::uint64_t>(recordings.size()), "recording") + ", " +
                formatBytes(static_cast<double>(bytesOf(recordings))));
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

RecentRunsCard::RecentRunsCard(Document& document, const std::function<void(const QString&)>& open)
    : Card("Runs and examples", Padding::Flush), m_document(document), m_cleanUp(new QToolButton),
      m_reminder(new Banner),
      m_view(new TableView("recordings", {{.title = "Recording"},
                                          {.title = "Size", .numeric = true, .width = 80, .unit = "B"},
                                          {.title = "Recorded", .numeric = true, .width = 108}}))
{
    m_view->horizontalHeader()->hide();
    m_view->setPlaceholder("The runs that you record or open appear here.");
    m_view->viewport()->setCursor(Qt::PointingHandCursor);
    m_view->setMinimumHeight(3 * spacing::rowHeight);
    m_view->setSizePolicy(QSizePolicy::Preferred, QSizePolicy::Ignored);
    body().addWidget(m_reminder);
    body().addWidget(m_view);

    auto* cleanUpMenu = new QMenu(this);
    cleanUpMenu->setObjectName("cleanUp");
    connect(cleanUpMenu, &QMenu::aboutToShow, this, [this, cleanUpMenu] { fillCleanUpMenu(*cleanUpMenu); });
    m_cleanUp->setText("Clean up");
    m_cleanUp->setAutoRaise(true);
    m_cleanUp->setForegroundRole(QPalette::Link);
    m_cleanUp->setFixedHeight(22);
    addTool(m_cleanUp);
    connect(m_cleanUp, &QToolButton::clicked, this,
            [this, cleanUpMenu] { cleanUpMenu->popup(m_cleanUp->mapToGlobal(m_cleanUp->rect().bottomLeft())); });
    // Only what the window made: a file that the user has put somewhere is theirs to manage.
    connect(m_view, &TableView::menuOpening, this, [this](QMenu* menu, int row) {
        if (const QString path = m_paths.value(row); isOwnRecording(path))
            menu->addAction("Move to Trash", this, [this, path] { trash({path}); });
    });
    new QShortcut(
        QKeySequence::Delete, m_view, this,
        [this] {
            if (const QString path = m_paths.value(m_view->currentRow()); isOwnRecording(path))
                trash({path});
        },
        Qt::WidgetShortcut);

    const auto openRow = [this, open](int row) { open(m_paths.value(row)); };
    connect(m_view, &TableView::rowActivated, this, openRow);
    connect(m_view, &TableView::clicked, this,
            [this, openRow](const QModelIndex& index) { openRow(m_view->table().rowAt(index)); });
}

QStringList RecentRunsCard::inUse() const
{
    const auto& [base, next] = Baseline::of(m_document).paths();
    return m_document.paths() + base + next;
}

void RecentRunsCard::fillCleanUpMenu(QMenu& menu)
{
    menu.clear();
    for (const auto& [days, age] : {std::pair{30, "a month"}, {7, "a week"}, {1, "a day"}}) {
        const QFileInfoList old = recordingsOlderThan(days, inUse());
        QStringList paths;
        for (const QFileInfo& file : old)
            paths << file.filePath();
        const QString amount = old.isEmpty() ? "none" : amountOf(old);
        menu.addAction(QString("Move those older than %1 to the trash (%2)").arg(age, amount), this,
                       [this, paths] { trash(paths); })
            ->setEnabled(!old.isEmpty());
    }
    menu.addSeparator();
    menu.addAction("Show the folder", [] { QDesktopServices::openUrl(QUrl::fromLocalFile(recordingsFolder())); });
}

void RecentRunsCard::trash(const QStringList& paths)
{
    for (const QString& path : paths) {
        if (const Status moved = trashRecording(path); !moved)
            Q_EMIT m_document.problem(toQt(moved.error().message));
        else if (m_document.paths().contains(path))
            m_document.close();
    }
    reload();
}

void RecentRunsCard::reload()
{
    const QFileInfoList own = ownRecordings();
    const qint64 ownBytes = bytesOf(own);
    m_cleanUp->setVisible(!own.isEmpty());
    m_cleanUp->setToolTip(plainToolTip("Made by this window: " + amountOf(own) + ", in " + recordingsFolder()));
    m_reminder->setMessage(Severity::Info,
                           ownBytes < remindFromBytes
                               ? QString()
                               : toQt("Your recordings take " + formatBytes(static_cast<double>(ownBytes)) +
                                      ". They stay until you clean up."));
    QStringList recent = recentFiles();
    for (const QFileInfo& file : own)
        recent << file.absoluteFilePath();
    recent.removeDuplicates();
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
