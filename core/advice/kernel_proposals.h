#pragma once

#include "core/advice/kernel_facts/kernel_facts.h"

namespace wg {

/// Runs the kernel rules among `chosen`, drops symptoms, and joins the findings that one change would fix.
std::vector<Proposal> kernelProposals(const Evidence& evidence, const KernelEvidence& kernels,
                                      std::span<const Rule* const> chosen);

} // namespace wg
