#include "ui/overview/step_card.h"

#include "core/base/text.h"
#include "core/tables/step_tables.h"
#include "ui/kit/models/kernel_cells.h"
#include "ui/kit/theme/text.h"
#include "ui/steps/phase_parts.h"

#include <QHBoxLayout>
#include <QLabel>

namespace wg::ui {

std::optional<StepCard::Figures> StepCard::Figures::of(const Model& model)
{
    const Steps& steps = model.steps();
    if (!steps.level)
        return std::nullopt;
    return Figures{model.perStep(model.times().bareNs), model.perStep(model.times().recordedNs), describeSpread(steps),
                   steps.level->describe(model.run()), splitStep(model, steps.typical)};
}

StepCard::StepCard()
    : Card("The step"), m_time(makeLabel({}, Font::Figure)), m_cost(makeLabel({}, Font::Body, Tone::Muted)),
      m_spread(makeElidedLabel({}, Font::Body, Tone::Muted)), m_phases(new StackedBar)
{
    m_time->setToolTip(
        plainToolTip("The mean of the steady steps, without the profiler's pauses and the estimated cost of tracing."));
    auto* figure = new QVBoxLayout;
    figure->setSpacing(1);
    figure->addWidget(m_time);
    figure->addWidget(m_cost);
    figure->addStretch();
    auto* parts = new QVBoxLayout;
    parts->setSpacing(spacing::small);
    parts->addWidget(m_spread);
    parts->addWidget(m_phases);
    auto* row = new QHBoxLayout;
    row->setSpacing(2 * spacing::large);
    row->addLayout(figure);
    row->addLayout(parts, 1);
    body().addLayout(row);
    setSizePolicy(QSizePolicy::Preferred, QSizePolicy::Fixed);
}

void StepCard::fill(const Figures& figures)
{
    setNote(withShortWords(toQt(printable(figures.level)), 48));
    m_time->setText(durationText(figures.stepNs));
    m_cost->setText(figures.recordedNs > 1.005 * figures.stepNs ? durationText(figures.recordedNs) + " with tracing"
                                                                : "on average");
    m_spread->setText(toQt(figures.spread) + ". A typical one, as recorded:");
    m_phases->setParts(phaseParts(figures.splits, figures.splits.typical));
}

} // namespace wg::ui
