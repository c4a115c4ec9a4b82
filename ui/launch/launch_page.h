#pragma once

#include "ui/launch/pause_switch.h"
#include "ui/launch/record_session.h"
#include "ui/page/page.h"

class QPushButton;

namespace wg::ui {

class Banner;
class Card;
class LaunchForm;
class MachineCard;
class OutputView;
class RecentRunsCard;

/// Where a program is chosen, started and stopped.
class LaunchPage : public Page {
    Q_OBJECT

public:
    explicit LaunchPage(Document& document);

    RecordSession& session() { return m_session; }
    PauseSwitch& pauseSwitch() { return m_pauseSwitch; }

    /// Starts recording, and goes to `page` once there is a recording to show. An error is shown here too.
    Status launch(const LaunchSettings& settings, const RecordSession::Wiring& wiring = {},
                  const QString& page = "timeline");
    void launchFromForm();

    /// Runs the open recording's program again, with `collector` on if one is given. Only a command that this window
    /// ran is started at once; one that comes out of a file is put in the form, for the user to read first.
    void runAgain(const QString& collector);

    /// The same with counters for one kernel, which is selected on the Hotspots page once the new run has it.
    void measure(KernelId kernel);

    void setProgram(const QString& path);

    bool isFilled() const override;

Q_SIGNALS:
    void openRequested(const QString& path);

protected:
    void refresh(Changes changes) override;
    void showEvent(QShowEvent* event) override;

private:
    bool isOwnRun() const;
    void runAgainWith(const std::function<void(LaunchSettings&)>& change, const QString& page);
    void selectMeasuredKernel();
    void showProblem(const QString& message);
    void showProgress();

    RecordSession m_session;
    PauseSwitch m_pauseSwitch;
    Banner* m_banner;
    LaunchForm* m_form;
    MachineCard* m_machine;
    RecentRunsCard* m_recent;
    Card* m_outputCard;
    OutputView* m_output;
    QPushButton* m_pause;
    QPushButton* m_stop;
    QString m_pageAfterStart;
    QString m_awaitedKernel; ///< Its full name.
};

} // namespace wg::ui
