#pragma once

#include "core/base/system/control_socket.h"

#include <QTimer>

class QPushButton;

namespace wg::ui {

class Document;
class RecordSession;

/// Pauses and resumes the window's own run, or else the open recordings if they are still being made on this machine.
/// It shows the recorders' state, whoever changed it.
class PauseSwitch : public QObject {
    Q_OBJECT

public:
    PauseSwitch(Document& document, RecordSession& session);

    bool isAvailable() const { return m_shown.available; }
    bool isPaused() const { return m_shown.paused; }
    /// "Pause" or "Resume": what toggle() does.
    QString caption() const { return m_shown.paused ? "Resume" : "Pause"; }
    /// "Paused", "Pausing" or "Resuming"; `capturing` if it is none of these.
    QString status(const QString& capturing) const;

    void toggle();

    /// A button for it, which its owner shows and hides.
    QPushButton* makeButton();

Q_SIGNALS:
    void changed();

private:
    struct Recorder {
        ControlLink link;
        char state = 0;
        char awaited = 0;
    };
    struct Shown {
        bool available = false;
        bool paused = false;
        bool changing = false;

        bool operator==(const Shown&) const = default;
    };

    void follow();
    void poll();

    Document& m_document;
    RecordSession& m_session;
    QStringList m_paths;
    QStringList m_unreached;
    int m_triesLeft = 0;
    std::vector<Recorder> m_recorders;
    Shown m_shown;
    QTimer m_timer;
};

} // namespace wg::ui
