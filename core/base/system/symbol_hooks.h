#pragma once

#include <functional>
#include <string_view>

// Stands between the program and a function of a shared library, by rewriting the loader's tables. No code is changed,
// and a table that cannot be written is left as it is.

namespace wg {

/// Points the calls that loaded objects make to the function `name` at `replacement`. `isWanted` chooses objects by
/// their path, which is empty for the program itself. Returns whether there were any.
bool redirectImports(const std::function<bool(std::string_view path)>& isWanted, std::string_view name,
                     void* replacement);

/// What the loader has bound to one of the wanted imports of the object that holds `code`; null if to none yet.
const void* findBoundImport(const void* code, const std::function<bool(std::string_view name)>& isWanted);

/// Has every later look-up of this exported function, by the loader or by dlsym, find `replacement`.
void redirectExport(void* function, void* replacement);

} // namespace wg
