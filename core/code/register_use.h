#pragma once

#include <bitset>
#include <optional>
#include <string_view>

namespace wg {

/// The general, uniform, predicate and uniform predicate registers, 256 places each.
using RegisterSet = std::bitset<1024>;

struct RegisterUse {
    RegisterSet reads;
    RegisterSet writes;
};

/// The place of "R12", "UR4", "P0" or "UP1" in a RegisterSet. RZ, PT and the like are constants, and have none.
std::optional<std::size_t> registerIndex(std::string_view name);

/// From an instruction's text. Of a texture's operand only the first register is seen.
RegisterUse registerUse(std::string_view instruction);

} // namespace wg
