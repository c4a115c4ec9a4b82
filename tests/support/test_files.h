#pragma once

#include "core/store/run.h"

namespace wg::test {

/// A path in the source tree, such as "tests/fixtures/planted.wgp".
std::string sourcePath(const std::string& relative);

/// A recording in the source tree. Throws if it does not open.
RunPtr openRecording(const std::string& relative);

/// The first kernel variant with this short name. Throws if there is none.
KernelId kernelNamed(const Run& run, std::string_view shortName);

} // namespace wg::test
