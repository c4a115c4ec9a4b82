#pragma once

#include <algorithm>
#include <vector>

namespace wg {

/// The value that `share` of the others lie below, without interpolation. `values` must not be empty.
template <class T>
T quantile(std::vector<T> values, double share)
{
    const auto rank = static_cast<std::ptrdiff_t>(share * static_cast<double>(values.size()));
    const auto at = values.begin() + std::min(rank, std::ssize(values) - 1);
    std::nth_element(values.begin(), at, values.end());
    return *at;
}

} // namespace wg
