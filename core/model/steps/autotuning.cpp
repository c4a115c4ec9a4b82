#include "core/model/steps/autotuning.h"

#include "core/base/text.h"

#include <set>

namespace wg {
namespace {

constexpr std::size_t fewestLaunchesAfter = 16;

bool timesKernels(const FrameRecord& frame)
{
    return frame.file.ends_with("torch/_inductor/runtime/benchmarking.py") ||
           (frame.file.ends_with("triton/runtime/autotuner.py") && frame.function.ends_with("_bench"));
}

/// Those autotuners clear L2 before each trial, by filling a buffer of their own. So that kernel marks their trials
/// also in steps that have no stacks.
std::set<KernelId> cacheClearers(const Run& run)
{
    std::set<KernelId> kernels;
    if (std::ranges::none_of(run.frames, timesKernels))
        return kernels;
    std::vector<bool> isInTrial; // A caller comes before what it calls.
    for (const auto& stack : run.stacks)
        isInTrial.push_back(timesKernels(run[stack.frame]) ||
                            (stack.parent.valid() && isInTrial[stack.parent.index()]));
    for (const bool inTrial : {true, false}) {
        for (const EventType& type : run.types) {
            if (!type.kernel.valid() || !type.stack.valid() || isInTrial[type.stack.index()] != inTrial)
                continue;
            if (!inTrial)
                kernels.erase(type.kernel);
            else if (contains(run[run[type.kernel].name], "FillFunctor<int>"))
                kernels.insert(type.kernel);
        }
    }
    return kernels;
}

} // namespace

bool isXlaAutotuner(std::string_view name)
{
    return contains(name, "RedzoneAllocator") || contains(name, "DelayKernel") || contains(name, "xla_fp_comparison");
}

bool hasAutotuning(const Run& run)
{
    return std::ranges::any_of(run.frames, timesKernels) || std::ranges::any_of(run.kernels, [&](const Kernel& kernel) {
               return isXlaAutotuner(run[kernel.shortName]);
           });
}

TimeNs endOfAutotuning(const Run& run, const Worker& worker)
{
    const std::set<KernelId> clearers = cacheClearers(run);
    TimeNs endNs = TimeRange::all().begin;
    if (clearers.empty())
        return endNs;
    for (const Row* row : worker.rows) {
        row->forEach(TimeRange::all(), [&](const Event& event) {
            endNs = clearers.contains(run[event.type].kernel) ? std::max(endNs, event.endNs()) : endNs;
        });
    }
    std::size_t after = 0;
    for (const Row* row : worker.rows) {
        for (Row::Cursor at = row->from(endNs); !at.atEnd() && after < fewestLaunchesAfter; at.next())
            ++after;
    }
    return after < fewestLaunchesAfter ? TimeRange::all().begin : endNs;
}

} // namespace wg
