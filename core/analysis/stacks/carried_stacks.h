#pragma once

#include "core/store/type_sums.h"

// The capture plan takes call stacks in a few detailed steps. GPU work in the other steps takes them over from the same
// work there: the same kernel variant, or failing that the same name. Work that was launched from several places is
// split among them as it was in the detailed steps.

namespace wg {

/// GPU work of one type, with one stack.
struct StackedWork {
    TypeId type;
    StackId stack; ///< None if no such work has one.
    TypeSum sum;
    bool isCarried = false; ///< The stack is that of the same work in the detailed steps.
};

/// Gives the work in `sums`, which are by type, its own stacks or carried ones.
std::vector<StackedWork> withStacks(const Run& run, const std::vector<TypeSum>& sums);

class CarriedStacks {
public:
    struct Part {
        TypeId type; ///< Work from a detailed step, which has a stack.
        TypeSum sum;
    };

    /// Built once for a snapshot. It is empty unless the plan chose when to take stacks.
    static const CarriedStacks& of(const Run& run);

    /// One part for each place from which this work was launched, the most time first. Null if none is known. Types
    /// that get the same list should be added up before they are split, since rounding would skew small counts.
    const std::vector<Part>* find(const EventType& type) const;

    /// Divides `sum` in the proportions of `parts`, and loses nothing to rounding.
    static std::vector<Part> split(std::vector<Part> parts, TypeSum sum);

private:
    using Key = std::tuple<ProcessId, StringId, KernelId>;

    explicit CarriedStacks(const Run& run);
    std::array<Key, 2> keysOf(const EventType& type) const;
    void addNewKeys(const std::vector<TypeSum>& sums);

    const Run& m_run;
    std::map<Key, std::vector<Part>> m_parts;
};

} // namespace wg
