#pragma once

#include <random>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace wg::fuzz {

using Random = std::mt19937;

/// A reader of untrusted input. libFuzzer and the seeded test drive the same ones.
struct Target {
    std::string_view name;
    std::vector<std::string> (*seeds)();

    /// Changes an input in a way that knows its format, so that the result often passes the first checks.
    std::string (*mutate)(std::string input, Random& random);

    /// Whether the input was accepted. Throws if what came of it is inconsistent.
    bool (*read)(std::string_view input);
};

Target recordingTarget();
Target cubinTarget();
Target sassTarget();
Target jsonTarget();
Target nsightTarget();

inline std::vector<Target> allTargets()
{
    return {recordingTarget(), cubinTarget(), sassTarget(), jsonTarget(), nsightTarget()};
}

inline void require(bool holds, const char* claim)
{
    if (!holds)
        throw std::logic_error(std::string("it is not true that ") + claim);
}

} // namespace wg::fuzz
