#pragma once

#include <string>

// Where the parts of this copy of Warpglass are. All are found relative to the running program, so an install can move.

namespace wg {

const char* productVersion();

/// The path of a program beside the running one, such as "warpglass" or "warpglass-gui".
std::string siblingProgram(const std::string& name);

/// lib/warpglass: the injected library, and NVIDIA's tools in nvidia/ if the set-up fetched them.
std::string libraryFolder();

/// share/warpglass: the example recordings, in examples/.
std::string dataFolder();

/// The site-packages folder that holds this code, whether or not its environment is active; empty outside of one.
std::string ownPackagesFolder();

} // namespace wg
