#include "core/analysis/stacks/host_time.h"

#include "core/analysis/stacks/stack_frames.h"
#include "core/model/coverage.h"

namespace wg {
namespace {

std::vector<TypeSum> sumWhileIdle(const Run& run, TimeRange range)
{
    std::vector<TypeSum> sums(run.types.size());
    const Coverage& coverage = Coverage::of(run);
    const Worker* busiest = coverage.busiest();
    for (const Lane& lane : run.lanes) {
        if (!busiest || lane.kind != LaneKind::HostSamples || lane.process != busiest->process || lane.rows.empty())
            continue;
        const TimeRange work = range.intersected(busiest->span);
        lane.rows.front().forEach(work, [&](const Event& sample) {
            if (const DurationNs idleNs = coverage.gpuTime(busiest->device, sample.range().intersected(work)).idleNs;
                idleNs > 0)
                sums[sample.type.index()].add({1, idleNs});
        });
    }
    return sums;
}

} // namespace

bool hasHostSamples(const Run& run)
{
    return std::ranges::count(run.lanes, LaneKind::HostSamples, &Lane::kind) > 0;
}

std::vector<TypeSum> hostTimeByType(const Run& run, TimeRange range, bool whileIdle)
{
    std::vector<TypeSum> sums = whileIdle ? sumWhileIdle(run, range) : sumByType(run, range, {LaneKind::HostSamples});
    const auto isInNode = [&](FrameId frame) { return viewOf(run[frame]).role == FrameRole::Autograd; };
    const auto startsBackward = [&](FrameId frame) { return run[frame].function == "_engine_run_backward"; };
    for (std::size_t i = 0; i < sums.size(); ++i) {
        const EventType& type = run.types[i];
        if (sums[i].count == 0 || !type.waiting)
            continue;
        const std::vector<FrameId> frames = framesOf(run, type.stack);
        if (std::ranges::none_of(frames, isInNode) &&
            (run[run[type.lane].process].runsAutograd(run[type.lane].number) ||
             std::ranges::any_of(frames, startsBackward)))
            sums[i] = {};
    }
    return sums;
}

} // namespace wg
