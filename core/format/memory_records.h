#pragma once

#include "core/base/time.h"
#include "core/format/chunk.h"

// Allocations. Unlike the trace, the records of one source and kind come in the order in which they happened.

namespace wg {

enum class Allocator : std::uint8_t {
    Device, ///< cudaMalloc, and arrays.
    Pool,   ///< cudaMallocAsync.
    Mapped, ///< cuMemMap.
    Managed,
    Pinned, ///< Of the host.
    Tensor, ///< PyTorch's caching allocator, which takes its own memory from the others.
};

/// Memory taken (positive) or given back (negative).
struct AllocationRecord {
    static constexpr ChunkType type = ChunkType::Allocations;
    TimeNs startNs = 0;
    std::int64_t bytes = 0;
    std::uint32_t device = 0;
    Allocator allocator{};
    std::uint64_t address = 0; ///< 0 if it is not known. An array has its handle.
    std::uint32_t stack = 0;

    // Of a pool: it takes effect when the stream has done the work of earlier calls.
    std::uint32_t stream = 0;
    std::uint32_t correlation = 0;

    std::uint32_t thread = 0; ///< Of a tensor.

    static void columns(auto& c)
    {
        using R = AllocationRecord;
        c.delta(&R::startNs);
        c.plain(&R::bytes, &R::device, &R::allocator);
        c.delta(&R::address);
        c.plain(&R::stack, &R::stream);
        c.delta(&R::correlation, &R::thread);
    }
};

/// What PyTorch's allocator held at a moment. Its lowest and highest moments of every few milliseconds are kept.
struct TensorTotalsRecord {
    static constexpr ChunkType type = ChunkType::TensorTotals;
    TimeNs startNs = 0;
    std::uint32_t device = 0;
    std::int64_t allocatedBytes = 0;
    std::int64_t reservedBytes = 0;

    static void columns(auto& c)
    {
        using R = TensorTotalsRecord;
        c.delta(&R::startNs, &R::allocatedBytes, &R::reservedBytes);
        c.plain(&R::device);
    }
};

/// A request that was refused for lack of memory. The program may have gone on.
struct AllocationFailureRecord {
    static constexpr ChunkType type = ChunkType::AllocationFailures;
    TimeNs startNs = 0;
    std::int64_t bytes = 0;
    std::uint32_t device = 0;
    Allocator allocator{};
    std::uint32_t stack = 0;
    std::int64_t freeBytes = -1; ///< On the GPU, by the driver; -1 if it is not known.

    std::uint32_t thread = 0; ///< For importers, to find the stack. It is not stored.

    static void columns(auto& c)
    {
        using R = AllocationFailureRecord;
        c.plain(&R::startNs, &R::bytes, &R::device, &R::allocator, &R::stack, &R::freeBytes);
    }
};

} // namespace wg
