#pragma once

namespace wg {

/// Has `hook` called when the program, or the Python library that it embeds, calls `_exit` or `_Exit`, which skip exit
/// handlers. Python's forked workers end that way. The hook may do only what a signal handler may.
void callBeforeBareExit(void (*hook)());

/// Whether this thread blocks a signal that has a handler, as it does while that handler runs.
bool seemsInSignalHandler();

} // namespace wg
