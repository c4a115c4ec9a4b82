#include "ui/document/document.h"

#include "core/base/system/heap.h"
#include "ui/document/run_follower.h"

#include <QFile>
#include <QThreadPool>
#include <utility>

namespace wg::ui {
namespace {

constexpr std::size_t historyLimit = 200;

} // namespace

Document::Document(QObject* parent) : QObject(parent)
{
    keepHeapsSmall();
}

Document::~Document() = default;

Status Document::openJob(const QStringList& paths, const LoadOptions& options)
{
    std::vector<std::string> files;
    for (const QString& path : paths)
        files.push_back(QFile::encodeName(path).toStdString());
    auto loader = RunLoader::open(files, options);
    WG_TRY(loader);
    replaceRun(nullptr, State::Loading, paths);
    m_follower = std::make_unique<RunFollower>(std::move(*loader), [this] {
        QMetaObject::invokeMethod(this, [this] { takeSnapshot(); }, Qt::QueuedConnection);
    });
    return {};
}

void Document::cancelLoading()
{
    if (m_follower)
        m_follower->cancel();
}

void Document::close()
{
    replaceRun(nullptr, State::Empty, {});
}

void Document::setRun(RunPtr run)
{
    const State state = run->state == RunState::Growing ? State::Live : State::Ready;
    replaceRun(std::move(run), state, {});
}

void Document::growRun(RunPtr run)
{
    m_run = std::move(run);
    m_state = m_run->state == RunState::Growing ? State::Live : State::Ready;
    Q_EMIT runGrew();
    Q_EMIT stateChanged();
}

void Document::replaceRun(RunPtr run, State state, const QStringList& paths)
{
    m_stepChoice = {};
    m_follower.reset();
    RunPtr old = std::exchange(m_run, std::move(run));
    m_state = state;
    m_paths = paths;
    m_path = paths.value(0);
    m_progress = 0;
    m_history = {{page(), {}}};
    m_position = 0;
    Q_EMIT runReplaced();
    Q_EMIT selectionChanged();
    Q_EMIT stateChanged();
    // Freeing gigabytes takes long enough to be felt.
    if (old)
        QThreadPool::globalInstance()->start([old = std::move(old)]() mutable { old.reset(); });
}

void Document::takeSnapshot()
{
    std::optional<RunFollower::Update> update = m_follower ? m_follower->take() : std::nullopt;
    if (!update)
        return;
    m_progress = update->fractionRead;
    // A trace gives no events until all of it is parsed, and the pages should not call it empty meanwhile.
    if (update->progress == RunLoader::Progress::Reading && !m_run && update->run->eventCount == 0) {
        Q_EMIT stateChanged();
        return;
    }
    if (update->progress == RunLoader::Progress::Finished) {
        m_state = State::Ready;
        m_follower.reset();
    } else if (update->progress == RunLoader::Progress::Waiting) {
        m_state = State::Live;
    }
    if (std::exchange(m_run, std::move(update->run)))
        Q_EMIT runGrew();
    else
        Q_EMIT runReplaced();
    Q_EMIT stateChanged();
    if (const auto& refusal = update->refusal)
        Q_EMIT refused(QString::fromStdString(refusal->message), refusal->fitting);
}

void Document::chooseSteps(const StepChoice& choice)
{
    if (std::exchange(m_stepChoice, choice) != choice)
        Q_EMIT selectionChanged();
}

void Document::select(const Selection& selection, Step step)
{
    goTo(page(), selection, step);
}

void Document::selectKernel(KernelId kernel, Step step)
{
    if (kernel != selection().kernel)
        select({.kernel = kernel, .range = selection().range}, step);
}

void Document::selectRange(std::optional<TimeRange> range, Step step)
{
    Selection next = selection();
    next.range = range && !range->empty() ? range : std::nullopt;
    select(next, step);
}

void Document::showPage(const QString& page, Step step)
{
    goTo(page, selection(), step);
}

void Document::goTo(const QString& page, const Selection& selection, Step step)
{
    const Place from = m_history[m_position];
    if (page == from.page && selection == from.selection)
        return;
    Place to{page, selection}; // The arguments may point into the history.
    m_history.resize(step == Step::Amend || from.page.isEmpty() ? m_position : m_position + 1);
    if (m_history.size() == historyLimit)
        m_history.erase(m_history.begin());
    m_history.push_back(std::move(to));
    m_position = m_history.size() - 1;
    announceMove(from);
}

void Document::goBack()
{
    if (canGoBack())
        announceMove(Place(m_history[m_position--]));
}

void Document::goForward()
{
    if (canGoForward())
        announceMove(Place(m_history[m_position++]));
}

void Document::announceMove(const Place& from)
{
    // The page first, so that the one being left does not refresh for nothing.
    if (page() != from.page)
        Q_EMIT pageChanged();
    if (selection() != from.selection)
        Q_EMIT selectionChanged();
}

void Document::revealRange(TimeRange range)
{
    showPage("timeline");
    Q_EMIT rangeRevealRequested(range);
}

void Document::revealKernel(KernelId kernel)
{
    goTo("timeline", kernel == selection().kernel ? selection() : Selection{kernel, selection().range});
    Q_EMIT kernelRevealRequested(kernel);
}

void Document::countJob(int change)
{
    const bool wasBusy = isBusy();
    m_busyJobs += change;
    if (wasBusy != isBusy())
        Q_EMIT busyChanged();
}

} // namespace wg::ui
