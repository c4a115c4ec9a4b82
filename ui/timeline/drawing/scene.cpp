#include "ui/timeline/drawing/scene.h"

#include "core/analysis/screen/event_facts.h"

namespace wg::ui {

void Scene::setRun(RunPtr run)
{
    m_run = std::move(run);
    m_trackIndexes.resize(m_run->tracks.size());
    for (std::size_t track = 0; track < m_trackIndexes.size(); ++track)
        m_trackIndexes[track].update(m_run->tracks[track]);
    layOut();
}

void Scene::setProjections(Projections projections)
{
    m_projections = std::move(projections);
    layOut();
}

const Scene::SampleLabels::value_type& Scene::describe(TypeId sample) const
{
    m_labelsByType.resize(m_run->types.size());
    const SampleLabels::value_type*& known = m_labelsByType[sample.index()];
    if (!known)
        known = &*m_sampleLabels.try_emplace({eventLabel(*m_run, sample), (*m_run)[sample].waiting}, sample).first;
    return *known;
}

const std::string& Scene::label(TypeId type) const
{
    const Run& run = *m_run;
    return run[type].kind == EventKind::HostSample ? describe(type).first.first : run[run[type].name];
}

void Scene::layOut()
{
    if (m_run)
        m_layout = LaneLayout::of(*m_run, *m_projections, m_arrangement);
}

double ScreenArea::x(TimeNs time) const
{
    const int width = plot().width();
    return headerWidth + std::clamp(view.columns(width).position(time), -4.0 * width, 5.0 * width);
}

int ScreenArea::frozenHeight(const LaneLayout& layout) const
{
    return layout.pinnedHeight * 3 <= plot().height() * 2 ? layout.pinnedHeight : 0;
}

int ScreenArea::top(const LaneLayout& layout, const LaneEntry& entry) const
{
    return rulerHeight + entry.top - (entry.top < frozenHeight(layout) ? 0 : scrollY);
}

const LaneEntry* ScreenArea::entryAt(const LaneLayout& layout, int y) const
{
    y -= rulerHeight;
    return layout.at(y < frozenHeight(layout) ? y : y + scrollY);
}

} // namespace wg::ui
