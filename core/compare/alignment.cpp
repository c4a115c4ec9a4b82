#include "core/compare/alignment.h"

namespace wg {
namespace {

/// It looks at the blocks' totals first, so a rare kernel costs no pass over the events.
std::optional<TimeRange> firstLaunch(const Comparison& comparison, std::size_t side, const ComparedKernel& kernel,
                                     TimeNs fromNs)
{
    const Run& run = comparison.run(side);
    const auto isIt = [&](TypeId type) {
        return run[type].kind == EventKind::Kernel && comparison.find(side, run[type].kernel) == &kernel;
    };
    TimeRange sought{fromNs, TimeRange::all().end};
    std::optional<TimeRange> first;
    for (std::size_t device = 0; device < run.devices.size(); ++device) {
        for (const Row* row : run.gpuRows(DeviceId(device))) {
            for (const Row::Part& part : row->partsNear(sought)) {
                if (part.whole.range.begin >= sought.end ||
                    std::ranges::none_of(part.block->totals(), isIt, &TypeTotal::type))
                    continue;
                for (std::size_t i = 0; i < part.size; ++i) {
                    if (const Event event = part.block->event(i); sought.contains(event.startNs) && isIt(event.type)) {
                        sought.end = event.startNs;
                        first = TimeRange{event.startNs, event.startNs + 3 * event.durationNs};
                    }
                }
            }
        }
    }
    return first;
}

} // namespace

std::size_t commonSteps(const Comparison& comparison)
{
    const auto& [base, next] = comparison.steps;
    return base && next ? std::min(base->steadyCount, next->steadyCount) : 0;
}

std::optional<AlignedMoments> align(const Comparison& comparison, Alignment alignment, std::size_t step,
                                    const ComparedKernel* kernel)
{
    AlignedMoments moments;
    for (std::size_t side = 0; side < 2; ++side) {
        const Run& run = comparison.run(side);
        std::optional<TimeRange> shown;
        if (const Steps* steps = comparison.steps[side]; step < commonSteps(comparison))
            shown = steps->bounds[steps->steadyStep(step)];

        if (alignment == Alignment::Start)
            shown = run.span;
        else if (alignment == Alignment::FirstWork)
            shown = Coverage::of(run).workSpan();
        else if (alignment == Alignment::Kernel && !kernel)
            shown.reset();
        else if (alignment == Alignment::Kernel)
            shown = firstLaunch(comparison, side, *kernel,
                                shown && kernel->launches[side] > 0 ? shown->begin : TimeRange::all().begin);
        if (!shown)
            return std::nullopt;
        moments.timeNs[side] = shown->begin;
        moments.viewNs = std::max(moments.viewNs, shown->length());
    }
    return moments;
}

} // namespace wg
