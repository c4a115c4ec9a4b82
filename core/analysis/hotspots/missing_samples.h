#pragma once

#include "core/store/run.h"

#include <set>

namespace wg {

/// Kernels that ran far too long, while sampling was on, to have no PC sample by chance. CUPTI reports no error for
/// them.
struct MissingSamples {
    std::set<StringId> symbols;
    std::optional<NoticeRecord> notice;

    /// Built once for a snapshot. It is empty while the run still grows.
    static const MissingSamples& of(const Run& run);
};

} // namespace wg
