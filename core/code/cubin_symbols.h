#pragma once

#include "core/base/result.h"

#include <string>
#include <string_view>
#include <vector>

namespace wg {

/// The symbols of the functions that a cubin defines. The image may be untrusted.
Result<std::vector<std::string>> functionSymbols(std::string_view cubin);

} // namespace wg
