#pragma once

#include "core/advice/kernel_facts/kernel_facts.h"

// How busy each part of the GPU is while a kernel runs. An estimate errs on the high side, since a load that reads
// low would promise a gain that is not there.

namespace wg {

/// `facts` has code.
void addSampledLoad(KernelFacts& facts, std::uint32_t periodLog2);

/// Replaces each estimate for which there is a counter.
void addCountedLoad(KernelFacts& facts);

} // namespace wg
