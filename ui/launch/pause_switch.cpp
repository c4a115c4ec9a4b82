#include "ui/launch/pause_switch.h"

#include "core/format/pause_protocol.h"
#include "ui/document/document.h"
#include "ui/kit/theme/icons.h"
#include "ui/kit/theme/text.h"
#include "ui/launch/record_session.h"

#include <QFile>
#include <QPushButton>

namespace wg::ui {
namespace {

constexpr int answerPollMilliseconds = 50;

/// A recorder listens a moment after it has made its file. One on another machine never does.
constexpr int triesToReach = 100;

} // namespace

PauseSwitch::PauseSwitch(Document& document, RecordSession& session) : m_document(document), m_session(session)
{
    m_timer.setInterval(answerPollMilliseconds);
    connect(&m_timer, &QTimer::timeout, this, &PauseSwitch::poll);
    connect(&document, &Document::stateChanged, this, &PauseSwitch::follow);
    for (const auto signal : {&RecordSession::started, &RecordSession::ticked, &RecordSession::finished})
        connect(&session, signal, this, &PauseSwitch::follow);
    follow();
}

void PauseSwitch::follow()
{
    QStringList paths;
    if (m_session.isRunning())
        paths << m_session.recordingPath();
    else if (m_document.state() == Document::State::Live)
        paths = m_document.paths();
    if (paths == m_paths)
        return;
    m_paths = m_unreached = paths;
    m_triesLeft = triesToReach;
    m_recorders.clear();
    m_timer.start();
    poll();
}

void PauseSwitch::poll()
{
    m_unreached.removeIf([this](const QString& path) {
        auto link = ControlLink::toWriterOf(QFile::encodeName(path).toStdString());
        if (link)
            m_recorders.push_back({std::move(*link)});
        return link.has_value();
    });
    if (!m_session.isRunning() && --m_triesLeft <= 0)
        m_unreached.clear();
    for (Recorder& recorder : m_recorders) {
        for (const char state : recorder.link.receive()) {
            recorder.state = state;
            recorder.awaited = recorder.awaited == state ? '\0' : recorder.awaited;
        }
    }
    std::erase_if(m_recorders, [](const Recorder& recorder) { return !recorder.link.isOpen(); });
    if (m_recorders.empty() && m_unreached.isEmpty())
        m_timer.stop();

    Shown shown;
    for (const Recorder& recorder : m_recorders) {
        shown.available = shown.available || recorder.state != 0;
        shown.paused = shown.paused || (recorder.awaited != 0 ? recorder.awaited : recorder.state) == pausedState;
        shown.changing = shown.changing || recorder.awaited != 0;
    }
    if (std::exchange(m_shown, shown) != shown)
        Q_EMIT changed();
}

QString PauseSwitch::status(const QString& capturing) const
{
    if (m_shown.changing)
        return m_shown.paused ? "Pausing" : "Resuming";
    return m_shown.paused ? "Paused" : capturing;
}

void PauseSwitch::toggle()
{
    const char wanted = m_shown.paused ? capturingState : pausedState;
    for (Recorder& recorder : m_recorders) {
        if (recorder.awaited != 0 || recorder.state != wanted) {
            recorder.link.send({&wanted, 1});
            recorder.awaited = wanted;
        }
    }
    poll();
}

QPushButton* PauseSwitch::makeButton()
{
    auto* button = new QPushButton;
    button->setToolTip(plainToolTip("Pause or resume the capture. The program runs on. (Ctrl+P)"));
    const auto show = [this, button] {
        button->setText(caption());
        button->setIcon(icon(m_shown.paused ? "launch" : "pause"));
    };
    show();
    connect(this, &PauseSwitch::changed, button, show);
    connect(button, &QPushButton::clicked, this, &PauseSwitch::toggle);
    return button;
}

} // namespace wg::ui
