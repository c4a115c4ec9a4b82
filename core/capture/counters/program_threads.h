#pragma once

// Tells the program's own threads from those of the driver, of CUPTI and of ours, by their names.

namespace wg {

/// CUPTI's threads would inherit the name of the program's. Call it before CUPTI starts any.
void nameCuptiThreads();

/// Whether the program has a thread besides the calling one.
bool hasOtherProgramThreads();

} // namespace wg
