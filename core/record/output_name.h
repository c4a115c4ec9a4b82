#pragma once

#include "core/base/result.h"

#include <string_view>

namespace wg {

/// Expands %h (this host), %p (this process's id), %q{VAR} (a variable, such as RANK) and %% in the name of a
/// recording, so that the ranks of a job write different files. Any other percent sign stays as it is.
Result<std::string> expandOutputName(std::string_view pattern);

std::string hostName();

} // namespace wg
