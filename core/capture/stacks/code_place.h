#pragma once

#include "core/capture/stacks/unwind_rule.h"

#include <optional>
#include <string>

namespace wg {

/// An address in the code of a loaded module.
struct CodePlace {
    std::string module;        ///< Its path.
    std::uint64_t address = 0; ///< As in the module's file.
    UnwindRule rule;
    std::uint64_t unloads = 0; ///< How many modules the process has unloaded; after a change, addresses may be reused.
};

/// Nothing for an address in no module, such as JIT-compiled code. It takes the loader's lock and some microseconds.
std::optional<CodePlace> findCodePlace(std::uintptr_t pc);

} // namespace wg
