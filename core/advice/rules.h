#pragma once

#include "core/advice/kernel_facts/kernel_facts.h"

// The rules, one a file. docs/advice.md gives each one's model.

namespace wg {

std::optional<Proposal> gpuIdle(const Evidence& evidence);
std::optional<Proposal> launchBound(const Evidence& evidence);
std::optional<Proposal> excessSync(const Evidence& evidence);
std::optional<Proposal> pageableCopy(const Evidence& evidence);
std::optional<Proposal> smallCopies(const Evidence& evidence);
std::optional<Proposal> noOverlap(const Evidence& evidence);
std::optional<Proposal> allocationChurn(const Evidence& evidence);

std::optional<KernelFinding> smallGrid(const KernelFacts& kernel);
std::optional<KernelFinding> tailWave(const KernelFacts& kernel);
std::optional<KernelFinding> blockSize(const KernelFacts& kernel);
std::optional<KernelFinding> lowOccupancy(const KernelFacts& kernel);
std::optional<KernelFinding> registerSpill(const KernelFacts& kernel);
std::optional<KernelFinding> uncoalescedAccess(const KernelFacts& kernel);
std::optional<KernelFinding> poorLocality(const KernelFacts& kernel);
std::optional<KernelFinding> bankConflicts(const KernelFacts& kernel);
std::optional<KernelFinding> divergence(const KernelFacts& kernel);
std::optional<KernelFinding> memoryLatency(const KernelFacts& kernel);
std::optional<KernelFinding> barrierStall(const KernelFacts& kernel);
std::optional<KernelFinding> atomicContention(const KernelFacts& kernel);
std::optional<KernelFinding> slowMath(const KernelFacts& kernel);
std::optional<KernelFinding> tensorCoresUnused(const KernelFacts& kernel);

/// Runs the kernel rules, drops symptoms, and joins the launch shapes of one kernel.
std::vector<Proposal> kernelProposals(const Evidence& evidence, const KernelEvidence& kernels);

} // namespace wg
