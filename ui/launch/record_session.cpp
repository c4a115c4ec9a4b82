#include "ui/launch/record_session.h"

#include "core/base/system/install.h"
#include "core/format/capture_settings.h"
#include "ui/document/document.h"
#include "ui/launch/own_recordings.h"

#include <QDateTime>
#include <QDir>
#include <QProcessEnvironment>
#include <QTemporaryFile>

#include <csignal>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

namespace wg::ui {
namespace {

constexpr int pollMilliseconds = 40;

/// More output than this between two polls is left out of the window, so that a flood cannot stall it.
constexpr qint64 outputPerPoll = qint64{32} * 1024;

QString newRecordingPath(const LaunchSettings& settings)
{
    const QString stem = QString("%1/%2-%3")
                             .arg(recordingsFolder(), settings.programName().left(48),
                                  QDateTime::currentDateTime().toString("yyyyMMdd-HHmmss"));
    QString path = stem + ".wgp";
    for (int number = 2; QFile::exists(path) || QFile::exists(logPathOf(path)); ++number)
        path = stem + '-' + QString::number(number) + ".wgp";
    return path;
}

Result<QStringList> environmentFor(const LaunchSettings& settings)
{
    QProcessEnvironment environment = QProcessEnvironment::systemEnvironment();
    // Python would hold back output that goes to a file.
    environment.insert("PYTHONUNBUFFERED", environment.value("PYTHONUNBUFFERED", "1"));
    for (const QString& entry : settings.environment) {
        if (entry.indexOf('=') < 1)
            return Error{"the environment takes NAME=VALUE, not \"" + entry.toStdString() + '"'};
        environment.insert((settings.host.isEmpty() ? "" : remoteVariablePrefix) + entry.section('=', 0, 0),
                           entry.section('=', 1));
    }
    return environment.toStringList();
}

/// An empty path gives a file with no name.
Result<UniqueFd> createLog(const QString& path)
{
    QTemporaryFile nameless;
    if (path.isEmpty() && !nameless.open())
        return Error{"cannot create a temporary file: " + nameless.errorString().toStdString()};
    const QByteArray name = QFile::encodeName(path.isEmpty() ? nameless.fileName() : path);
    UniqueFd log(open(name.constData(), O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, S_IRUSR | S_IWUSR));
    if (!log)
        return systemError("cannot create " + name.toStdString());
    return log;
}

} // namespace

RecordSession::RecordSession(Document& document) : m_document(document)
{
    connect(&m_timer, &QTimer::timeout, this, &RecordSession::poll);
}

Status RecordSession::start(const LaunchSettings& settings, const Wiring& wiring)
{
    if (isRunning())
        return Error{"a program is still running: stop it first"};
    if (settings.command.value(0).isEmpty())
        return Error{"choose a program to run"};
    const QString folder = settings.host.isEmpty() ? settings.folder : QString();
    if (!folder.isEmpty() && !QFileInfo(folder).isDir())
        return Error{"there is no folder " + folder.toStdString()};
    const auto environment = environmentFor(settings);
    WG_TRY(environment);

    const bool named = !wiring.output.isEmpty();
    const QString path = named ? QFileInfo(wiring.output).absoluteFilePath() : newRecordingPath(settings);
    if (QFile::exists(path))
        return Error{wiring.output.toStdString() + " already exists: choose another name with -o"};
    if (!named)
        QDir().mkpath(recordingsFolder());
    auto log = createLog(named ? QString() : logPathOf(path));
    WG_TRY(log);
    const QString recorder = QFile::decodeName(siblingProgram("warpglass").c_str());
    const auto process = DetachedProcess::start({QStringList(recorder) + settings.recordArguments(path), folder,
                                                 *environment, log->get(), wiring.fromTerminal});
    WG_TRY(process);

    m_process = *process;
    m_settings = settings;
    m_wiring = wiring;
    m_path = path;
    m_log = std::move(*log);
    m_logPosition = 0;
    m_decoder.resetState();
    m_lastOutput.clear();
    m_failure.clear();
    m_opened = false;
    m_stopSignal = 0;
    m_clock.start();
    m_timer.start(pollMilliseconds);
    Q_EMIT started();
    return {};
}

void RecordSession::stop()
{
    if (!isRunning())
        return;
    m_stopSignal = isStopping() ? SIGKILL : SIGINT;
    m_stopSent = m_settings.host.isEmpty() ? m_process->signalDescendants(m_stopSignal)
                                           : m_process->signalRemoteProgram(m_stopSignal);
    Q_EMIT ticked();
}

void RecordSession::poll()
{
    const std::optional<int> status = m_process->poll();
    // The recorder may not have started the program yet when Stop is pressed.
    if (!status && isStopping() && !m_stopSent)
        m_stopSent = m_process->signalDescendants(m_stopSignal);
    if (!m_opened && m_document.open(m_path)) {
        m_opened = true;
        Q_EMIT opened();
    }
    readOutput();
    if (status)
        finish(*status);
    else
        Q_EMIT ticked();
}

void RecordSession::readOutput()
{
    struct stat log{};
    fstat(m_log.get(), &log);
    const qint64 size = log.st_size;
    const auto readOn = [&] {
        QByteArray bytes(std::clamp<qint64>(size - m_logPosition, 0, outputPerPoll), '\0');
        bytes.resize(std::max<ssize_t>(pread(m_log.get(), bytes.data(), bytes.size(), m_logPosition), 0));
        m_logPosition += bytes.size();
        return bytes;
    };
    const qint64 begin = m_logPosition;
    // Until the recording exists, any output is the recorder's refusal, which the caller reports.
    if (m_wiring.fromTerminal && QFile::exists(m_path)) {
        for (QByteArray bytes = readOn(); !bytes.isEmpty(); bytes = readOn())
            m_wiring.fromTerminal = m_wiring.fromTerminal && writeAll(STDOUT_FILENO, bytes.toStdString());
    }
    m_logPosition = std::max(begin, size - outputPerPoll);
    const QString gap = m_logPosition > begin ? "\n[…]\n" : "";
    const QString text = gap + m_decoder.decode(readOn());
    if (text.isEmpty())
        return;
    m_lastOutput = (m_lastOutput + text).right(2000);
    Q_EMIT output(text);
}

void RecordSession::finish(int status)
{
    m_timer.stop();
    m_elapsedNs = m_clock.nsecsElapsed();
    m_process.reset();
    m_log = UniqueFd();
    m_exitStatus = status;
    if (!m_opened || !QFile::exists(m_path)) {
        m_failure = m_lastOutput.simplified();
        if (const QString prefix = "warpglass: "; m_failure.startsWith(prefix))
            m_failure.remove(0, prefix.size());
        if (m_failure.isEmpty())
            m_failure = QString("the recorder ended with status %1 and wrote nothing").arg(status);
        if (m_document.path() == m_path)
            m_document.close();
    }
    if (m_wiring.output.isEmpty() && (m_logPosition == 0 || !m_failure.isEmpty()))
        QFile::remove(logPathOf(m_path));
    Q_EMIT finished();
}

} // namespace wg::ui
