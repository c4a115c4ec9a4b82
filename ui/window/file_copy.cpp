#include "ui/window/file_copy.h"

#include "ui/kit/widgets/saving.h"
#include "ui/launch/recent_runs.h"

#include <QFile>
#include <QProgressDialog>
#include <QSaveFile>
#include <QThread>
#include <QTimer>

#include <atomic>

namespace wg::ui {
namespace {

class FileCopy : public QThread {
public:
    FileCopy(QWidget* window, QString from, QString to) : QThread(window), m_from(std::move(from)), m_to(std::move(to))
    {}

    /// Closing the window finishes the copy rather than drop it.
    ~FileCopy() override { wait(); }

    int percent() const { return m_percent; }
    const QString& failure() const { return m_failure; }

protected:
    void run() override
    {
        QFile source(m_from);
        QSaveFile target(m_to);
        bool good = source.open(QIODevice::ReadOnly) && target.open(QIODevice::WriteOnly) &&
                    target.setPermissions(source.permissions());
        while (good && !source.atEnd()) {
            if (isInterruptionRequested())
                return;
            const QByteArray bytes = source.read(qint64{4} << 20);
            good = !bytes.isEmpty() && target.write(bytes) == bytes.size();
            m_percent = static_cast<int>(99 * source.pos() / std::max<qint64>(source.size(), 1));
        }
        if (!good || !target.commit())
            m_failure = source.error() != QFile::NoError ? m_from + ": " + source.errorString() : target.errorString();
    }

private:
    QString m_from;
    QString m_to;
    std::atomic<int> m_percent = 0;
    QString m_failure;
};

} // namespace

void copyInBackground(QWidget* window, const QString& from, const QString& to)
{
    auto* copy = new FileCopy(window, from, to);
    auto* progress = new QProgressDialog("Saving the recording…", "Cancel", 0, 100, window);
    progress->setMinimumDuration(400);
    auto* timer = new QTimer(progress);
    QObject::connect(timer, &QTimer::timeout, copy, [copy, progress] { progress->setValue(copy->percent()); });
    QObject::connect(progress, &QProgressDialog::canceled, copy, &QThread::requestInterruption);
    QObject::connect(copy, &QThread::finished, window, [=] {
        if (!copy->failure().isEmpty())
            reportProblem(window, QString("Cannot save %1: %2").arg(to, copy->failure()));
        else if (!progress->wasCanceled())
            addRecentFile(to);
        progress->deleteLater();
        copy->deleteLater();
    });
    timer->start(100);
    copy->start();
}

} // namespace wg::ui
