#pragma once

#include "core/store/run.h"

// Why a GPU had nothing to do.

namespace wg {

/// A stretch without work on a GPU, and the work that ended it.
struct Gap {
    TimeRange range;
    Event next;
};

enum class GapCause : std::uint8_t {
    HostCode,   ///< The launching thread was outside CUDA.
    Launching,  ///< It was inside launch or synchronisation calls; all short gaps count as this.
    Copying,    ///< It was inside a copy call, staging pageable memory.
    Allocating, ///< It was allocating or freeing memory.
    Setup,      ///< The driver was loading or compiling code.
    Queued,     ///< The work was launched before the gap: it waited for an event, or for another process.
    Paused,     ///< The profiler held the program up, or lost records.
};
constexpr std::size_t gapCauseCount = 7;

struct GapExplanation {
    GapCause cause{};
    std::optional<Event> launch; ///< The call that ended the gap.
    StringId call;               ///< The CUDA function in which that thread spent the most of it.
    DurationNs callNs = 0;
    StringId range; ///< The innermost NVTX range or operator that covers most of it.
    StackId stack;  ///< The host stack that was sampled most during it.
};

/// The gap at `time`; nothing if the GPU is busy then, or has no work before or none after.
std::optional<Gap> gapAt(const Run& run, DeviceId device, TimeNs time);

GapExplanation explainGap(const Run& run, const Gap& gap);

/// A few words for a label, such as "host code".
const char* causeName(GapCause cause);

} // namespace wg
