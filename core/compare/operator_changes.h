#pragma once

#include "core/compare/comparison.h"

// A comparison in the program's own terms. Kernels come and go with a type or a library, and these stay.

namespace wg {

/// An operator that the program calls, with all that it launches inside; or a module, with its children.
struct NamedChange {
    std::string name;
    bool isBackward = false; ///< Only operators have a row of their own for that.
    Change change;           ///< Of its GPU time in a step; for any other basis, in the run.

    double lostNs() const { return change.newNs - change.baseNs; }
    std::string label() const { return isBackward ? name + ", backward" : name; }
};

/// Both are empty unless every recording has operators. The largest change comes first.
struct OperatorChanges {
    std::vector<NamedChange> operators;
    std::vector<NamedChange> modules;
};

OperatorChanges operatorChanges(const Comparison& comparison);

} // namespace wg
