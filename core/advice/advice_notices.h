#pragma once

#include "core/store/run.h"

namespace wg {

constexpr double shortestJudgedNs = 500 * microsecond;

/// With this share of the kernel time in code that cannot be judged, silence would read as "all is well".
constexpr double notableUnjudgedShare = 0.2;

/// `not-judged`, if the run has PC samples but too few of the user's own kernels, or their code cannot be read. It
/// disassembles nothing.
std::vector<NoticeRecord> adviceNotices(const Run& run);

} // namespace wg
