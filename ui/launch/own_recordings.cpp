#include "ui/launch/own_recordings.h"

#include "core/base/system/file.h"
#include "ui/launch/launch_settings.h"

#include <QDateTime>
#include <QDir>

#include <cerrno>
#include <fcntl.h>
#include <sys/file.h>

namespace wg::ui {

QFileInfoList ownRecordings()
{
    return QDir(recordingsFolder()).entryInfoList({"*.wgp"}, QDir::Files, QDir::Time);
}

bool isOwnRecording(const QString& path)
{
    return path.endsWith(".wgp") && QFileInfo(path).absolutePath() == QDir(recordingsFolder()).absolutePath();
}

qint64 bytesOf(const QFileInfoList& recordings)
{
    qint64 bytes = 0;
    for (const QFileInfo& file : recordings)
        bytes += file.size() + QFileInfo(logPathOf(file.filePath())).size();
    return bytes;
}

QFileInfoList recordingsOlderThan(int days, const QStringList& inUse)
{
    const QDateTime limit = QDateTime::currentDateTime().addDays(-days);
    QFileInfoList files = ownRecordings();
    files.removeIf([&](const QFileInfo& file) {
        return file.lastModified() >= limit ||
               std::ranges::any_of(inUse, [&](const QString& path) { return QFileInfo(path) == file; });
    });
    return files;
}

Status trashRecording(const QString& path)
{
    const std::string name = QFileInfo(path).fileName().toStdString();
    const UniqueFd locked(open(QFile::encodeName(path).constData(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    if (locked && flock(locked.get(), LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return Error{name + " is still being recorded: stop its program first."};
    if (QFile file(path); !file.moveToTrash())
        return Error{"Cannot move " + name + " to the trash: " + file.errorString().toStdString()};
    if (QFile::exists(logPathOf(path)))
        QFile::moveToTrash(logPathOf(path));
    return {};
}

QString logPathOf(const QString& recording)
{
    return recording.chopped(4) + ".log";
}

} // namespace wg::ui
