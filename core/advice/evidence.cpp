#include "core/advice/evidence.h"

#include "core/analysis/stacks/stack_frames.h"
#include "core/base/units.h"

#include <cmath>

namespace wg {

Evidence::Evidence(const Run& of, Summary itsSummary)
    : run(of), summary(std::move(itsSummary)),
      device(std::ranges::max_element(summary.gpus, {}, &GpuTime::busyNs)->device), steady(steadyWork(of, device)),
      schedule(buildSchedule(of, device, steady))
{
    const double tracedNs = schedule.lengthNs();
    // Another profiler's cost is not known.
    if (run.start.producer.starts_with("warpglass"))
        schedule = edited(std::move(schedule), withoutTracing(run));
    steadyNs = schedule.lengthNs();
    tracingNs = tracedNs - steadyNs;
    busyNs = schedule.sumOfWork([](const auto&, const Schedule::Work& work) { return work.addedNs; });
    isPyTorch = std::ranges::any_of(run.processes, [](const Process& each) { return each.framework == "pytorch"; });
}

std::string Evidence::often(double count, std::string_view singular, std::string_view plural) const
{
    const double perStep = steady.steps == 0 ? 0 : count / static_cast<double>(steady.steps);
    const bool byStep = perStep >= 0.95;
    return formatCounted(static_cast<std::uint64_t>(std::llround(byStep ? perStep : count)), singular, plural) +
           (byStep ? " a step" : "");
}

EvidenceBar Evidence::bar(std::string label, double timeNs, bool highlighted) const
{
    return {std::move(label), std::clamp(timeNs / steadyNs, 0.0, 1.0), formatDuration(timeNs), highlighted};
}

void Evidence::placeAtCall(Finding& finding,
                           const std::function<bool(const Schedule::Stretch&, const Schedule::Call&)>& isChosen) const
{
    std::map<TypeId, std::vector<TimeNs>> starts;
    for (const Schedule::Stretch& stretch : schedule.stretches) {
        for (const Schedule::Call& call : stretch.calls) {
            if (isChosen(stretch, call))
                starts[call.type].push_back(call.startNs);
        }
    }
    if (starts.empty())
        return;
    const auto& [type, times] = *std::ranges::max_element(starts, {}, [](const auto& e) { return e.second.size(); });
    const std::size_t middle = times.size() / 2;
    const Row::Cursor last = run[run[type].lane].rows.front().from(times[std::min(middle + 3, times.size() - 1)]);
    finding.range = {times[middle], last.atEnd() ? times.back() : last.event().endNs()};
    placeAtStack(run, run[type].stack, finding);
}

void placeAtStack(const Run& run, StackId stack, Finding& finding)
{
    for (const FrameId id : framesOf(run, stack)) {
        if (const FrameRecord& frame = run[id]; viewOf(frame).role == FrameRole::Own && frame.line != 0) {
            finding.file = frame.file;
            finding.line = frame.line;
        }
    }
}

bool crossesBus(const EventType& type)
{
    return type.transfer == TransferKind::HostToDevice || type.transfer == TransferKind::DeviceToHost;
}

MemoryKind hostMemory(const EventType& type)
{
    return type.transfer == TransferKind::HostToDevice ? type.from : type.to;
}

float usualBusRate(const Device& device)
{
    if (device.computeMajor >= 9)
        return 50;
    return device.computeMajor == 8 ? 24 : 12;
}

bool isBatchable(const Run& run, const Schedule::Stretch& stretch, std::int32_t work)
{
    if (work <= 0)
        return false;
    const Schedule::Work& copy = stretch.work[static_cast<std::size_t>(work)];
    const EventType& type = run[copy.type];
    if (type.kind != EventKind::Transfer || type.transfer == TransferKind::Memset || copy.bytes == 0 ||
        copy.bytes >= smallCopyBytes)
        return false;
    return type.transfer == TransferKind::HostToDevice ||
           type.transfer == run[stretch.work[static_cast<std::size_t>(work - 1)].type].transfer;
}

} // namespace wg
