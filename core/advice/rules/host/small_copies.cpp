#include "core/advice/rules.h"
#include "core/base/units.h"

#include <fmt/core.h>

namespace wg {
namespace {

constexpr double fewestCopies = 32;

void batchCopies(const Run& run, float bytesPerNs, Schedule::Stretch& stretch)
{
    bool followsCopy = false;
    for (Schedule::Call& call : stretch.calls) {
        const bool isCopy = call.kind == CallKind::Copy && isBatchable(run, stretch, call.work);
        // Frameworks make a blocking copy out of an asynchronous one and a wait.
        if (isCopy || (followsCopy && call.kind == CallKind::Sync)) {
            dropCall(call);
            call.beforeNs = call.beforeNs > longestDispatchNs ? call.beforeNs : 0;
        }
        if (isCopy) {
            Schedule::Work& copy = stretch.work[static_cast<std::size_t>(call.work)];
            copy.addedNs = std::min(copy.addedNs, copy.bytes / bytesPerNs);
            copy.gapNs = copy.latencyNs = 0;
        }
        followsCopy = isCopy;
    }
}

} // namespace

std::optional<Proposal> smallCopies(const Evidence& evidence)
{
    const Run& run = evidence.run;
    const auto isChosen = [&](const Schedule::Stretch& stretch, const Schedule::Call& call) {
        return call.kind == CallKind::Copy && isBatchable(run, stretch, call.work);
    };
    const double copies = evidence.schedule.sumOfCalls(isChosen);
    if (copies < fewestCopies)
        return std::nullopt;
    const double bytes =
        evidence.schedule.sumOfCalls([&](const Schedule::Stretch& stretch, const Schedule::Call& call) {
            return isChosen(stretch, call) ? stretch.work[static_cast<std::size_t>(call.work)].bytes : 0;
        });

    const float rate = usualBusRate(run[evidence.device]);
    const Edit edit = [&run, rate](Schedule::Stretch& stretch) { batchCopies(run, rate, stretch); };
    const double movingNs = bytes / rate;
    const double lostNs = evidence.steadyNs - edited(evidence.schedule, edit).lengthNs();
    Finding finding{
        .rule = "small-copies",
        .title = fmt::format("Data moves in many copies of about {}", formatBytes(bytes / copies)),
        .evidence = fmt::format("The program makes {}. Each costs {} however small it is, while its bytes need {}.",
                                evidence.often(copies, "small copy", "small copies"), formatDuration(lostNs / copies),
                                formatDuration(movingNs / copies)),
        .fix = evidence.isPyTorch
                   ? "Join the tensors on the host (torch.stack, torch.cat) and move them with one .to(device). Make "
                     "constants on the GPU once, outside the loop."
                   : "Pack the pieces into one pinned buffer and copy that once. For rows with a stride use "
                     "cudaMemcpy2DAsync, and pass a few values as kernel arguments.",
        .bars = {evidence.bar("Fixed cost of the copies", lostNs, true), evidence.bar("Moving their bytes", movingNs)}};
    evidence.placeAtCall(finding, isChosen);
    return Proposal{.finding = std::move(finding), .edit = edit};
}

} // namespace wg
