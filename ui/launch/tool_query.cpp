#include "ui/launch/tool_query.h"

#include "core/base/system/install.h"

#include <QCoreApplication>
#include <QFile>
#include <QJsonDocument>
#include <QProcess>
#include <QTimer>

namespace wg::ui {
namespace {

constexpr int timeoutMilliseconds = 60'000;

/// Ends quietly with its owner.
class ToolProcess : public QProcess {
public:
    using QProcess::QProcess;

    ~ToolProcess() override
    {
        disconnect();
        kill();
        waitForFinished(200);
    }
};

} // namespace

QObject* queryTool(QObject* owner, const QStringList& arguments, std::function<void(const Result<QJsonObject>&)> done)
{
    auto* process = new ToolProcess(owner);
    const auto answer = [process, arguments, done = std::move(done)] {
        if (process->state() != QProcess::NotRunning)
            return;
        process->disconnect();
        process->deleteLater();
        // A failed check has status 1 and is still an answer.
        if (const QJsonDocument json = QJsonDocument::fromJson(process->readAllStandardOutput()); json.isObject())
            return done(json.object());
        const QString said = QString::fromUtf8(process->readAllStandardError()).simplified();
        done(Error{
            (said.isEmpty() ? "warpglass " + arguments.value(0) + ": " + process->errorString() : said).toStdString()});
    };
    QObject::connect(process, &QProcess::finished, process, answer);
    QObject::connect(process, &QProcess::errorOccurred, process, [process, answer](QProcess::ProcessError error) {
        if (error == QProcess::FailedToStart)
            QTimer::singleShot(0, process, answer);
    });
    QTimer::singleShot(timeoutMilliseconds, process, &QProcess::kill);
    process->start(QFile::decodeName(siblingProgram("warpglass").c_str()), arguments + QStringList{"--format", "json"});
    return process;
}

} // namespace wg::ui
