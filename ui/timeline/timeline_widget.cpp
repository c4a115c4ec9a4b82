#include "ui/timeline/timeline_widget.h"

#include "core/analysis/gpu_activity.h"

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
}

void TimelineWidget::clear()
{
    m_view->clear();
    m_overview->setActivity({});
    m_derivedEvents = 0;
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
    // Each is a pass over the run, so a large one gets them once it is read, or after it has grown by a good part.
    constexpr std::uint64_t smallRun = 500'000;
    const std::uint64_t events = m_document.run()->eventCount;
    const bool due = events < smallRun ||
                     (m_document.state() == Document::State::Live && events > m_derivedEvents + m_derivedEvents / 8);
    if (m_document.state() != Document::State::Ready && (!due || events == m_derivedEvents))
        return;
    m_derivedEvents = events;
    m_activityJob.start(
        changes,
        [](const Run& run) {
            return OverviewStrip::Activity{run.span,
                                           meanBusyShares(run, TimeColumns::over(run.span, OverviewStrip::parts))};
        },
        [this](const RunPtr&, OverviewStrip::Activity activity) { m_overview->setActivity(std::move(activity)); });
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
