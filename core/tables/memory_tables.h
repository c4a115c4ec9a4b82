#pragma once

#include "core/analysis/memory/memory_owners.h"
#include "core/tables/report_context.h"

namespace wg {

Table memoryTable(ReportContext& context);

const Fields<MemoryOwner>& memoryOwnerFields();
Table memoryOwnersTable(ReportContext& context);

Table allocationsTable(ReportContext& context);

/// Why a run has no allocations.
std::string whyNoMemory(const Run& run);

/// What a list of owners leaves out or carries over; empty if there is nothing to say.
std::string describeOwnerCoverage(const Run& run, const MemoryOwners& held);

} // namespace wg
