#pragma once

#include "core/base/system/file.h"
#include "ui/launch/detached_process.h"
#include "ui/launch/launch_settings.h"

#include <QElapsedTimer>
#include <QStringDecoder>
#include <QTimer>

namespace wg::ui {

class Document;

/// Runs `warpglass record` and has the document follow its file. The recorder does not depend on this object or on
/// this process: if they go away, the recording goes on.
class RecordSession : public QObject {
    Q_OBJECT

public:
    struct Wiring {
        QString output;            ///< Empty for a new file in recordingsFolder(), with the program's output beside it.
        bool fromTerminal = false; ///< The program gets this process's input, and its output is echoed.
    };

    explicit RecordSession(Document& document);

    Status start(const LaunchSettings& settings, const Wiring& wiring);

    /// Interrupts the program, as Ctrl+C would. The next call kills it. The recording is completed either way.
    void stop();

    bool isRunning() const { return m_process.has_value(); }
    bool isStopping() const { return isRunning() && wasStopped(); }
    DurationNs elapsedNs() const { return isRunning() ? m_clock.nsecsElapsed() : m_elapsedNs; }

    // Of the present run, or the last.
    const LaunchSettings& settings() const { return m_settings; }
    const QString& recordingPath() const { return m_path; }
    int exitStatus() const { return m_exitStatus; }
    bool wasStopped() const { return m_stopSignal != 0; }
    /// Why nothing was recorded, or "".
    const QString& failure() const { return m_failure; }

Q_SIGNALS:
    void started();
    /// The document now follows the recording.
    void opened();
    void output(const QString& text);
    /// A few times a second while it runs.
    void ticked();
    void finished();

private:
    void poll();
    void readOutput();
    void finish(int status);

    Document& m_document;
    LaunchSettings m_settings;
    Wiring m_wiring;
    QString m_path;
    std::optional<DetachedProcess> m_process;
    UniqueFd m_log;
    qint64 m_logPosition = 0;
    QStringDecoder m_decoder{QStringDecoder::Utf8};
    QString m_lastOutput;
    QTimer m_timer;
    QElapsedTimer m_clock;
    DurationNs m_elapsedNs = 0;
    bool m_opened = false;
    int m_stopSignal = 0;
    bool m_stopSent = false;
    int m_exitStatus = 0;
    QString m_failure;
};

} // namespace wg::ui
