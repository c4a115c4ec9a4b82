#include "core/capture/plan/range_finder.h"

#include "core/base/symbol_names.h"

namespace wg {

RangeFinder::RangeFinder(const CaptureSettings& settings, SourceWriter& out)
    : m_settings(settings), m_out(out), m_captured(settings.captureNvtx), m_stepRange(settings.stepRange),
      m_stepKernel(settings.stepKernel), m_needsLaunches(settings.endStep != 0 && settings.stepRange.empty())
{}

bool RangeFinder::marksStep(const std::string& name)
{
    if (m_settings.endStep == 0 || !m_stepKernel.empty())
        return false;
    if (!m_stepRange.empty())
        return m_stepRange.matches(name);
    const std::optional<StepName> step = asStepName(name);
    if (step && (!m_series || step->by < m_series->by)) {
        m_series = step;
        m_stepsBegun = m_lateSteps = 0;
        m_isStepOpen = m_needsLaunches = false;
    }
    return step && m_series && step->label == m_series->label;
}

RangeFinder::Role RangeFinder::rangeBegins(const std::string& name)
{
    const std::scoped_lock lock(m_mutex);
    Role role{!m_captured.empty() && m_captured.matches(name)};
    m_openCaptured += role.isCaptured ? 1 : 0;
    // One that begins inside a step is none, also on another thread.
    if (marksStep(name) && !std::exchange(m_isStepOpen, true)) {
        role.step = ++m_lastStep;
        ++m_stepsBegun;
    }
    update();
    return role;
}

void RangeFinder::rangeEnds(Role role)
{
    const std::scoped_lock lock(m_mutex);
    m_openCaptured -= role.isCaptured ? 1 : 0;
    m_isStepOpen = m_isStepOpen && role.step != m_lastStep;
    update();
}

void RangeFinder::launched(const void* handle, const char* symbol)
{
    const std::scoped_lock lock(m_mutex);
    if (m_stepKernel.empty())
        return m_needsLaunches ? guessStep(handle, symbol) : void();
    const auto [known, isNew] = m_isStepKernel.try_emplace(handle);
    if (isNew)
        known->second = symbol && m_stepKernel.matches(demangle(symbol));
    m_stepsBegun += known->second ? 1 : 0;
    m_needsLaunches = m_stepsBegun <= m_settings.endStep;
    update();
}

void RangeFinder::guessStep(const void* handle, const char* symbol)
{
    const std::optional<std::uint64_t> step = m_loop.launched(handle, symbol == nullptr, steadyClockNs());
    if (!step)
        return;
    if (std::exchange(m_anchor, handle) != handle)
        m_lateSteps = *step - std::min(*step, m_settings.firstStep);
    m_stepsBegun = *step + 1;
    update();
    if (*step != m_settings.firstStep + m_lateSteps)
        return;
    std::string text = "The program marks no steps, so --steps counted the launches of " +
                       (symbol ? shortName(demangle(symbol)) : "a graph") + ". ";
    if (m_lateSteps > 0)
        text += "The loop was found only at step " + std::to_string(*step) + ", so the capture begins there. ";
    m_out.notice("steps-by-launches", text + "If that does not run once a step, name a kernel that does with "
                                             "--step-kernel, or an NVTX range with --step-range.");
}

void RangeFinder::waited()
{
    const std::scoped_lock lock(m_mutex);
    m_loop.waited();
}

void RangeFinder::update()
{
    const std::uint64_t begun = m_stepsBegun - m_lateSteps;
    m_isInside = (m_captured.empty() || m_openCaptured > 0) &&
                 (m_settings.endStep == 0 || (begun > m_settings.firstStep && begun <= m_settings.endStep));
}

bool RangeFinder::isOver() const
{
    const std::scoped_lock lock(m_mutex);
    return m_settings.endStep != 0 && !m_needsLaunches && m_stepsBegun - m_lateSteps > m_settings.endStep;
}

std::string RangeFinder::whyNeverInside() const
{
    const std::scoped_lock lock(m_mutex);
    if (m_settings.endStep == 0 || m_stepsBegun > m_settings.firstStep)
        return m_captured.empty()
                   ? "it used CUDA only outside the steps of --steps"
                   : "it used CUDA in no NVTX range that matches --capture-nvtx \"" + m_settings.captureNvtx + '"';
    if (m_stepsBegun > 0)
        return "--steps waited for step " + std::to_string(m_settings.firstStep) + ", and its last step was " +
               std::to_string(m_stepsBegun - 1) +
               (m_anchor && m_needsLaunches ? ". It marks no steps, so that count is a guess: try --step-kernel" : "") +
               (m_series ? ", by the ranges named \"" + m_series->label + '"' : "");
    if (!m_stepKernel.empty())
        return "it launched no kernel that matches --step-kernel \"" + m_settings.stepKernel + "\", except in graphs";
    return m_stepRange.empty() ? "--steps found no loop in it. Name a kernel that runs once a step with --step-kernel"
                               : "no NVTX range matches --step-range \"" + m_settings.stepRange + '"';
}

} // namespace wg
