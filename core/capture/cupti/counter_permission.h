#pragma once

#include <optional>
#include <string>

namespace wg {

/// What decides whether a process may read the GPU's counters. Tracing needs no permission.
struct PermissionFacts {
    std::optional<bool> adminOnly; ///< The driver's RmProfilingAdminOnly, where it can be read.
    bool hasAdminCapability = false;
    bool inContainer = false;
    bool inWsl = false;
};

PermissionFacts readPermissionFacts();

/// What to do, and who can do it, when access is denied.
std::string counterPermissionFix(const PermissionFacts& facts);

} // namespace wg
