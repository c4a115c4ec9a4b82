#pragma once

#include "core/capture/cupti/cupti_api.h"
#include "core/format/event_records.h"

// Our names for the numbers in CUPTI's activity records.

namespace wg {

MemoryKind memoryKind(unsigned kind);
TransferKind transferKind(unsigned kind);

/// Null for a kind of overhead that is not shown.
const char* setupName(CUpti_ActivityOverheadKind kind);

/// What a kernel did, for the errors after which a context runs nothing more; otherwise null. The runtime numbers them
/// as the driver does.
const char* faultOf(std::uint32_t result);

} // namespace wg
