#pragma once

#include "core/compare/comparison.h"

namespace wg {

/// What else differs between the runs, and what limits the comparison. Warnings come first.
std::vector<NoticeRecord> conditionsOf(const Comparison& comparison);

/// Whether both are the same file, or copies of it.
bool isSameRecording(const Run& a, const Run& b);

/// "base" or "new".
const char* sideName(std::size_t side);

} // namespace wg
