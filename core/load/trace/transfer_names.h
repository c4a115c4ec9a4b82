#pragma once

#include "core/format/event_records.h"

#include <string_view>

// The words for copies in trace JSON, as in "Memcpy HtoD (Pageable -> Device)" and "MemcpyH2D".

namespace wg {

/// Sets the kind and the two memories of a copy, as far as its name tells them.
void readCopyName(std::string_view name, TransferRecord& copy);

MemoryKind memoryKindNamed(std::string_view word);

/// The name that PyTorch would give it.
std::string transferEventName(TransferKind kind, MemoryKind from, MemoryKind to);

std::string_view transferKindName(TransferKind kind);
std::string_view memoryKindName(MemoryKind kind);

} // namespace wg
