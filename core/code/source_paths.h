#pragma once

#include <string>
#include <string_view>

namespace wg {

/// Where a stripped recording puts the folders of libraries, so that they are still known as such.
constexpr std::string_view neutralLibraryFolder = "vendor/";

/// A line table's folder and name as one path, without "." parts and repeated slashes.
std::string joinSourcePath(std::string_view folder, std::string_view name);

/// Whether a file belongs to the toolkit, the system or an installed package, and so is not the user's to change.
bool isLibrarySource(std::string_view path);

} // namespace wg
