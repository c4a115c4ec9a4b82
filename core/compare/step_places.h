#pragma once

#include "core/compare/both_sides.h"
#include "core/model/model.h"

namespace wg {

/// For each kernel name that has no match yet, a text that says where it runs in a typical step: between which matched
/// kernels, as which of how many unmatched ones, and how often. Two names with the same text take each other's place.
/// `matches` has the index of each KernelId's match, or UINT32_MAX.
BothSides<std::map<std::string, std::string>> placesInStep(BothSides<const Model*> models,
                                                           BothSides<std::span<const std::uint32_t>> matches);

} // namespace wg
