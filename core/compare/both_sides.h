#pragma once

#include "core/store/run.h"

namespace wg {

template <class T>
struct BothSides {
    T base{};
    T next{};

    /// 0 is the base.
    T& operator[](std::size_t side) { return side == 0 ? base : next; }
    const T& operator[](std::size_t side) const { return side == 0 ? base : next; }
    bool operator==(const BothSides&) const = default;
};

/// Recordings of one version of a program.
using Recordings = std::vector<RunPtr>;

} // namespace wg
