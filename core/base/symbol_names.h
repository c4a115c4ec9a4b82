#pragma once

#include <string>
#include <string_view>

namespace wg {

/// The C++ name behind a mangled symbol; any other text comes back unchanged.
std::string demangle(const std::string& symbol);

/// A name for a label: no return type, parameters or namespaces, and template arguments only while they are short.
/// Where the arguments are long, the functor among them stays, since it is all that tells generic kernels apart:
/// `vectorized_elementwise_kernel<FillFunctor>`.
std::string shortName(std::string_view demangled);

} // namespace wg
