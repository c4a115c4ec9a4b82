#pragma once

#include <QWidget>

class QLabel;
class QProgressBar;
class QPushButton;
class QToolButton;

namespace wg::ui {

class Document;
class PauseSwitch;
class RecordSession;

/// Above every page: Back and Forward, what is open, what is selected, and the progress of a load or a live run.
class TopBar : public QWidget {
public:
    TopBar(Document& document, RecordSession& session, PauseSwitch& pauseSwitch);

private:
    class Chip;

    void showPlace();
    void showState();

    Document& m_document;
    RecordSession& m_session;
    PauseSwitch& m_pauseSwitch;
    QToolButton* m_back;
    QToolButton* m_forward;
    QLabel* m_title;
    QLabel* m_subject;
    Chip* m_kernel;
    Chip* m_range;
    QLabel* m_status;
    QProgressBar* m_progress;
    QPushButton* m_cancel;
    QPushButton* m_pause;
    QPushButton* m_stop;
    QPushButton* m_again;
};

} // namespace wg::ui
