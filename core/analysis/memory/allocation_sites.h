#pragma once

#include "core/store/run.h"

namespace wg {

/// What a stack says of an allocation.
struct AllocationSite {
    enum class Role : std::uint8_t {
        Other,
        Model, ///< A model is being made, loaded or moved.
        Forward,
        Backward,
        Optimiser,
        OptimiserState,
    };

    FrameId line;   ///< The user's innermost one.
    FrameId module; ///< The innermost one.
    Role role{};
    bool isTensorPool = false; ///< PyTorch's allocator is taking memory from the driver.
    bool isTokenCache = false; ///< The keys and values that generation keeps.
    std::string_view library;  ///< "NCCL", "cuBLAS" and the like, if it is theirs.
};

/// The sites of all stacks, from one pass over them.
class AllocationSites {
public:
    /// Built once for a snapshot.
    static const AllocationSites& of(const Run& run);

    const AllocationSite& operator[](StackId stack) const { return stack.valid() ? m_sites[stack.index()] : m_none; }

private:
    explicit AllocationSites(const Run& run);

    std::vector<AllocationSite> m_sites;
    AllocationSite m_none;
};

/// "cudaMalloc", "PyTorch" and so on.
std::string_view allocatorName(Allocator allocator);

} // namespace wg
