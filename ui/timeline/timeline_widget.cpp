#include "ui/timeline/timeline_widget.h"

#include "core/analysis/screen/busy_columns.h"
#include "ui/timeline/rank_jump.h"

#include <QVBoxLayout>

namespace wg::ui {

TimelineWidget::TimelineWidget(Document& document, QWidget* parent)
    : QWidget(parent), m_document(document), m_view(new TimelineView), m_overview(new OverviewStrip(*m_view)),
      m_activityJob(document), m_projectionJob(document)
{
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins(0, 0, 0, 0);
    layout->setSpacing(0);
    layout->addWidget(m_overview);
    layout->addWidget(m_view, 1);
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
    connect(&RankJump::of(document), &RankJump::requested, m_view, &TimelineView::revealRank);
}

void TimelineWidget::clear()
{
    m_view->clear();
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
    m_view->setRange(m_document.selection().range);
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
