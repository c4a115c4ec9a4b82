#pragma once

#include "core/capture/frameworks/torch_library.h"
#include "core/format/stack_records.h"

#include <vector>

// An operator's inputs can be read only as it begins, and most operators launch nothing. So they are first copied as
// plain numbers, and only those that are needed become text.

namespace wg {

/// Appends the inputs to `words`. The values of lists and truth values are kept only `withValues`.
void copyInputs(const TorchLibrary& torch, const TorchRecord& record, bool withValues,
                std::vector<std::int64_t>& words);

/// Fills in the frame's shapes, types, layouts and values, in the words of torch.profiler.
void describeInputs(std::span<const std::int64_t> words, FrameRecord& frame);

} // namespace wg
