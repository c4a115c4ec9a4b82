#pragma once

namespace wg {

/// Has `hook` called when the program, or the Python library that it embeds, calls `_exit` or `_Exit`, which skip exit
/// handlers. Python's forked workers end that way. The hook may do only what a signal handler may.
void callBeforeBareExit(void (*hook)());

} // namespace wg
