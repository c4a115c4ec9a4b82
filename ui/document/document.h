#pragma once

#include "core/load/load_options.h"
#include "core/model/steps/step_levels.h"
#include "core/store/run.h"
#include "ui/document/selection.h"

#include <QObject>
#include <QString>
#include <QStringList>

namespace wg::ui {

class RunFollower;

/// An open recording, and where the user is in it. Pages talk to each other only through this. It lives on the GUI
/// thread; the snapshots that it hands out may go to any thread.
class Document : public QObject {
    Q_OBJECT

public:
    enum class State : std::uint8_t {
        Empty,
        Loading, ///< Part of the file is read, and run() grows.
        Live,    ///< All is read, and the recorder is still writing.
        Ready,
    };

    /// Whether a change of place gets its own Back step. A drag or an arrow key amends the last one.
    enum class Step : std::uint8_t { New, Amend };

    explicit Document(QObject* parent = nullptr);
    ~Document() override;

    /// Null until the first snapshot.
    const RunPtr& run() const { return m_run; }
    State state() const { return m_state; }
    const QString& path() const { return m_path; } ///< Empty for a run given by setRun().
    double progress() const { return m_progress; } ///< From 0 to 1, while Loading.

    /// Reads a recording in the background, and follows it while it grows. If it is refused, the open run stays.
    Status open(const QString& path, const LoadOptions& options = {}) { return openJob({path}, options); }
    /// Likewise for several recordings or traces, one for each rank. path() is then the first.
    Status openJob(const QStringList& paths, const LoadOptions& options = {});
    const QStringList& paths() const { return m_paths; }
    /// Stops reading, and keeps what has been read.
    void cancelLoading();
    void close();
    /// Shows a run that is already in memory.
    void setRun(RunPtr run);
    /// Shows a later snapshot of the same run.
    void growRun(RunPtr run);

    const Selection& selection() const { return m_history[m_position].selection; }
    /// The name of the page on show, as `--page` takes it.
    const QString& page() const { return m_history[m_position].page; }

    /// What every page takes as a step. It lasts as long as the run, and changes with selectionChanged().
    const StepChoice& stepChoice() const { return m_stepChoice; }
    void chooseSteps(const StepChoice& choice);

    void select(const Selection& selection, Step step = Step::New);
    void selectKernel(KernelId kernel, Step step = Step::New);
    void selectRange(std::optional<TimeRange> range, Step step = Step::New);
    void showPage(const QString& page, Step step = Step::New);
    /// Changes the page and the selection in one Back step.
    void goTo(const QString& page, const Selection& selection, Step step = Step::New);

    bool canGoBack() const { return m_position > 0; }
    bool canGoForward() const { return m_position + 1 < m_history.size(); }
    void goBack();
    void goForward();

    /// Shows the timeline and has it bring a range into view. The selection stays.
    void revealRange(TimeRange range);
    /// Selects a kernel, shows the timeline and has it bring one of the launches into view.
    void revealKernel(KernelId kernel);
    /// Asks the window to set up this run's program again, with one more collector, such as "hotspots".
    void requestRunAgain(const QString& collector) { Q_EMIT runAgainRequested(collector); }

    /// Likewise, with counters for this kernel alone. The new run opens on its code.
    void requestMeasurement(KernelId kernel) { Q_EMIT measurementRequested(kernel); }
    /// Whether the run has ended, and has a program to run again.
    bool canRunAgain() const { return m_run && m_run->state != RunState::Growing && !m_run->start.command.empty(); }

    /// Whether any Job of this document has yet to deliver.
    bool isBusy() const { return m_busyJobs > 0; }

Q_SIGNALS:
    /// A different run, or none. The selection and its history have been cleared.
    void runReplaced();
    /// A later snapshot of the same run; every id keeps its meaning.
    void runGrew();
    /// The state, the path or the progress.
    void stateChanged();
    void selectionChanged();
    void pageChanged();
    void busyChanged();
    void rangeRevealRequested(wg::TimeRange range);
    void kernelRevealRequested(wg::KernelId kernel);
    void runAgainRequested(const QString& collector);
    void measurementRequested(wg::KernelId kernel);
    /// Something for the window to show in a banner, such as a file that could not be saved.
    void problem(const QString& message);
    /// Reading stopped, as the run does not fit in memory. `fitting` is a range that should, or empty.
    void refused(const QString& message, wg::TimeRange fitting);

private:
    friend class Job;

    struct Place {
        QString page;
        Selection selection;
    };

    void replaceRun(RunPtr run, State state, const QStringList& paths);
    void takeSnapshot();
    void announceMove(const Place& from);
    void countJob(int change);

    RunPtr m_run;
    State m_state = State::Empty;
    QString m_path;
    QStringList m_paths;
    double m_progress = 0;
    std::unique_ptr<RunFollower> m_follower;
    std::vector<Place> m_history{1};
    std::size_t m_position = 0;
    StepChoice m_stepChoice;
    int m_busyJobs = 0;
};

} // namespace wg::ui
