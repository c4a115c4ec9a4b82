#pragma once

#include <string_view>

namespace wg {

/// The module of a native frame that stands for a framework's operator in an imported stack.
constexpr std::string_view operatorModule = "(operator)";

} // namespace wg
