#include "ui/steps/phase_parts.h"

#include "ui/kit/models/kernel_cells.h"
#include "ui/kit/theme/theme.h"

namespace wg::ui {

QColor phaseColor(Phase phase)
{
    const Theme& t = theme();
    const std::array colors{t.copies,  t.kernels, mix(t.kernels, t.text, 0.45), t.good,
                            t.memsets, t.idle,    mix(t.paused, t.surface, 0.5)};
    return colors.at(static_cast<std::size_t>(phase));
}

std::vector<StackedBar::Part> phaseParts(const StepSplits& splits, const StepSplit& step)
{
    constexpr std::array meanings{"Only copies between the host and the GPU ran.",
                                  "Kernels ran that belong to none of the other parts.",
                                  "Work ran that PyTorch's autograd thread had launched.",
                                  "An optimiser's kernels ran, or others that were launched after the backward pass.",
                                  "Only collectives ran, waiting for other ranks included.",
                                  "Nothing of this process ran on the GPU.",
                                  "Nothing is recorded, but something may have run. The notices say why."};
    std::vector<StackedBar::Part> parts;
    for (std::size_t i = 0; i < phaseCount; ++i) {
        const auto phase = static_cast<Phase>(i);
        parts.push_back(
            {splits.name(phase), step.of(phase), durationText(step.of(phase)), phaseColor(phase), meanings.at(i)});
    }
    return parts;
}

} // namespace wg::ui
