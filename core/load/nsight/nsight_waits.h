#pragma once

#include "core/load/nsight/nsight_tables.h"

namespace wg {

/// Adds the dependencies between streams to a trace whose calls have been read. Nsight Systems names the events that
/// a program records only with `--cuda-event-trace=true`; without it, a wait keeps its stream but not its event.
void readNsightWaits(NsightTables& tables, Trace& trace);

} // namespace wg
