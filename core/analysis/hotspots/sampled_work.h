#pragma once

#include "core/store/type_sums.h"

namespace wg {

/// The launches that ran while PC sampling was on. Under the capture plan they are a small part of the run, so a count
/// of samples must be set against these, and not against all launches.
struct SampledWork {
    std::vector<TypeSum> byKernel; ///< By KernelId. Replayed launches are never sampled.

    const TypeSum& operator[](KernelId kernel) const { return byKernel[kernel.index()]; }

    /// Built once for a snapshot.
    static const SampledWork& of(const Run& run);
};

} // namespace wg
