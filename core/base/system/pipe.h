#pragma once

#include "core/base/system/file.h"

namespace wg {

/// Both ends close on exec.
struct Pipe {
    static Result<Pipe> open();

    UniqueFd readEnd;
    UniqueFd writeEnd;
};

} // namespace wg
