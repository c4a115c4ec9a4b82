#include "ui/timeline/timeline_widget.h"

#include "core/analysis/screen/busy_columns.h"
#include "core/base/system/heap.h"
#include "ui/timeline/rank_jump.h"
#include "ui/timeline/step_strip.h"

#include <QVBoxLayout>
#include <utility>

namespace wg::ui {

TimelineWidget::TimelineWidget(Document& document, QWidget* parent)
    : QWidget(parent), m_document(document), m_view(new TimelineView), m_overview(new OverviewStrip(*m_view)),
      m_steps(new StepStrip(*m_view)), m_activityJob(document), m_projectionJob(document), m_stepsJob(document),
      m_pathJob(document), m_arrowsJob(document)
{
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins(0, 0, 0, 0);
    layout->setSpacing(0);
    layout->addWidget(m_overview);
    layout->addWidget(m_steps);
    layout->addWidget(m_view, 1);
    m_steps->hide();
    setFocusProxy(m_view);

    connect(m_view, &TimelineView::rangeChosen, this,
            [this](std::optional<TimeRange> range) { m_document.selectRange(range); });
    connect(m_view, &TimelineView::pickChanged, this, [this] {
        const std::optional<Pick>& picked = m_view->picked();
        if (!picked || picked->gap)
            return;
        if (const KernelId kernel = (*m_view->scene().run())[picked->event.type].kernel; kernel.valid())
            m_document.selectKernel(kernel, Document::Step::Amend);
    });
    connect(&document, &Document::rangeRevealRequested, this,
            [this](TimeRange range) { m_view->setViewport(Viewport::of(range, 0.25)); });
    connect(m_view, &TimelineView::viewChanged, this, &TimelineWidget::markPath);
    connect(&RankJump::of(document), &RankJump::requested, m_view, &TimelineView::revealRank);
}

void TimelineWidget::clear()
{
    const bool showsPath = m_view->marks().showsCriticalPath;
    m_view->clear();
    showCriticalPath(showsPath);
    m_steps->hide();
    m_pathRange.reset();
    m_overview->setActivity({});
    m_projectedAtNs = 0;
}

void TimelineWidget::refresh(Changes changes)
{
    if (changes.newRun || changes.grew) {
        m_view->setRun(m_document.run(), m_document.state() == Document::State::Live);
        m_overview->update();
        derive({.newRun = changes.newRun, .grew = changes.grew});
    }
    if (changes.steps)
        findSteps(changes);
    m_view->setRange(m_document.selection().range);
}

void TimelineWidget::showCriticalPath(bool show)
{
    m_view->setMarks({m_view->marks().steps, m_view->marks().path, show});
}

void TimelineWidget::findSteps(Changes changes)
{
    m_stepsJob.start(
        changes, [choice = m_document.stepChoice()](const Run& run) { return &Model::of(run, choice).steps(); },
        [this](const RunPtr& run, const Steps* steps) {
            const std::shared_ptr<const Steps> owned(run, steps);
            m_view->setMarks({steps->empty() ? nullptr : owned, nullptr, m_view->marks().showsCriticalPath});
            m_steps->setVisible(!steps->empty());
            m_steps->update();
            m_pathRange.reset();
            const bool hasEnded = run->state != RunState::Growing;
            m_view->setHome(hasEnded && !steps->empty() ? std::optional(steps->bounds[steps->typical]) : std::nullopt);
            markPath();
        });
}

void TimelineWidget::markRanks()
{
    constexpr std::size_t mostArrows = 150;
    const RunPtr& run = m_view->scene().run();
    if (!run || (run->processes.size() < 2 && run->devices.size() < 2) || m_view->isFollowing())
        return;
    m_arrowsJob.start(
        [shown = m_view->viewport().columns(1).range()](const Run& whole) {
            return rankArrows(whole, shown, mostArrows);
        },
        [this](const RunPtr&, std::vector<RankArrow> arrows) { m_view->setRankArrows(std::move(arrows)); });
}

/// For the steps in view if they are few, and in a small run without steps for all of it.
void TimelineWidget::markPath()
{
    constexpr std::size_t mostSteps = 6;
    constexpr std::uint64_t mostEventsWithoutSteps = 100'000;
    const RunPtr& run = m_view->scene().run();
    markRanks();
    std::optional<TimeRange> range;
    if (const Steps* steps = m_view->marks().steps.get()) {
        const TimeRange shown = m_view->viewport().columns(1).range();
        const std::size_t first = steps->bounds.firstEndingAfter(shown.begin);
        const std::size_t last = std::min(steps->bounds.firstEndingAfter(shown.end), steps->size() - 1);
        if (first <= last && last - first < mostSteps)
            range = steps->bounds[first].united(steps->bounds[last]);
    } else if (run && run->eventCount <= mostEventsWithoutSteps) {
        range = Coverage::of(*run).workSpan();
    }
    if (m_view->isFollowing() || !run)
        range.reset();
    if (std::exchange(m_pathRange, range) == range)
        return;
    const auto show = [this](std::shared_ptr<const PathMarks> path) {
        m_view->setMarks({m_view->marks().steps, std::move(path), m_view->marks().showsCriticalPath});
    };
    if (!range) {
        m_pathJob.cancel();
        return show(nullptr);
    }
    m_pathJob.start(
        [range, choice = m_document.stepChoice()](const Run& whole) {
            PathMarks marks = pathMarks(Model::of(whole, choice), *range);
            returnFreedMemory();
            return marks;
        },
        [show](const RunPtr&, PathMarks path) { show(std::make_shared<const PathMarks>(std::move(path))); });
}

void TimelineWidget::derive(Changes changes)
{
    // While a large file is read, the processor is better spent on that.
    constexpr std::uint64_t smallRun = 500'000;
    const std::uint64_t events = m_document.run()->eventCount;
    if (m_document.state() == Document::State::Loading && events >= smallRun)
        return;
    m_activityJob.start(
        changes,
        [](const Run& run) {
            return OverviewStrip::Activity{run.span,
                                           meanBusyShares(run, TimeColumns::over(run.span, OverviewStrip::parts))};
        },
        [this](const RunPtr&, OverviewStrip::Activity activity) { m_overview->setActivity(std::move(activity)); });

    // A projection is a pass over the whole run, so a large live one gets a new one only now and then.
    const TimeNs nowNs = steadyClockNs();
    constexpr DurationNs restPerEventNs = 150;
    if (m_document.state() == Document::State::Live && events >= smallRun &&
        nowNs - m_projectedAtNs < static_cast<DurationNs>(events) * restPerEventNs)
        return;
    m_projectedAtNs = nowNs;
    findSteps(changes);
    m_projectionJob.start(
        changes,
        [](const Run& run, const Cancelled& cancelled) { return projectRanges(run, [&] { return cancelled.load(); }); },
        [this](const RunPtr& run, std::vector<ProjectedLane> lanes) {
            // A hidden page is not refreshed, so the job may have seen lanes that the view has not.
            if (run->types.size() > m_view->scene().run()->types.size())
                m_view->setRun(m_document.run(), m_document.state() == Document::State::Live);
            m_view->setProjections(std::make_shared<const std::vector<ProjectedLane>>(std::move(lanes)));
        });
}

} // namespace wg::ui
