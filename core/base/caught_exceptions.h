#pragma once

#include <optional>
#include <string>

// No exception may reach the profiled program, or end one of our threads. One that is caught for this reason is kept
// here until it can become a notice.

namespace wg {

/// Call it in a catch block. `place` must be a literal. It keeps only the first, and allocates nothing.
void noteCaughtException(const char* place) noexcept;

/// Such as "std::bad_alloc in warpglass-poll", once.
std::optional<std::string> takeCaughtException();

} // namespace wg
