#pragma once

#include <string>
#include <vector>

namespace wg {

enum class CheckResult { Passed, Limited, Failed, Skipped };

struct Check {
    std::string id; ///< driver, gpu, cupti, counters, nvdisasm or install.
    std::string title;
    CheckResult result = CheckResult::Skipped;
    std::string detail;
    std::string fix; ///< Set unless it passed or was skipped.
};

/// Checks what profiling needs on this machine. It starts CUDA in this process, and briefly samples the first GPU,
/// because only that shows whether counters may be read. `cuptiPath` may be empty.
std::vector<Check> checkMachine(const std::string& cuptiPath);

} // namespace wg
