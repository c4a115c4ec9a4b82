#pragma once

#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>

// Numbers as people read them: three significant digits and a unit. A value that is not finite was not measured.

namespace wg {

std::string formatNumber(double value);                          ///< 0.0123, 12.3, 1.23 k, 45.6 M
std::string formatQuantity(double value, std::string_view unit); ///< 1.23 TB/s, 350 W, 12.3%; "ns" is a duration
std::string formatDuration(double ns);                           ///< 850 ns, 12.3 µs, 1.50 s, 2.25 min
std::string formatBytes(double bytes);                           ///< 512 B, 1.50 MiB
std::string formatPercent(double fraction);                      ///< 0.123 is 12.3%
std::string formatCount(std::uint64_t count);                    ///< 1,234,567

std::string formatBytes(std::integral auto bytes)
{
    return formatBytes(static_cast<double>(bytes));
}

/// "1 block", "12 blocks". The plural is the singular with an s, unless it is given.
std::string formatCounted(std::uint64_t count, std::string_view singular, std::string_view plural = {});

} // namespace wg
