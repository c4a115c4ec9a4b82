#pragma once

#include "core/store/run.h"

namespace wg {

/// All that the user should know about a run's limits: the stored notices, its losses and how it ended. The most
/// severe come first.
std::vector<NoticeRecord> noticesOf(const Run& run);

/// "was imported from Nsight Systems", "exited with status 0", "was ended by signal 9 (Killed)", "is still running"
/// or "has no recorded end".
std::string describeEnd(const Run& run);

/// Whether it says that a file was left out, or does not belong with the others. Every result then needs it beside it.
bool isAboutFiles(const NoticeRecord& notice);

} // namespace wg
