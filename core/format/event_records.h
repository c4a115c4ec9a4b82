#pragma once

#include "core/base/time.h"
#include "core/format/chunk.h"

#include <string_view>
#include <vector>

// The trace. Records may come in any order, but they are smallest on disk when sorted by start.

namespace wg {

/// A kernel variant: its name, code and launch shape. A definition.
struct ShapeRecord {
    static constexpr ChunkType type = ChunkType::Shapes;
    std::uint32_t name = 0;  ///< A string: the symbol as it is in the cubin.
    std::uint64_t cubin = 0; ///< The cubin's checksum, or 0 if it is not known.
    std::uint32_t gridX = 0;
    std::uint32_t gridY = 0;
    std::uint32_t gridZ = 0;
    std::uint32_t blockX = 0;
    std::uint32_t blockY = 0;
    std::uint32_t blockZ = 0;
    std::uint32_t registers = 0;
    std::uint32_t staticSharedBytes = 0;
    std::uint32_t dynamicSharedBytes = 0;
    std::uint32_t localBytesPerThread = 0;
    std::uint32_t clusterBlocks = 0;
    std::uint32_t cooperative = 0;
    std::uint32_t smLimit = 0;      ///< The SMs of its green context; 0 if it may use all.
    std::uint32_t launchesWork = 0; ///< Its code can launch kernels or graphs that the trace does not have.

    static void columns(auto& c)
    {
        using R = ShapeRecord;
        c.plain(&R::name, &R::cubin, &R::gridX, &R::gridY, &R::gridZ, &R::blockX, &R::blockY, &R::blockZ, &R::registers,
                &R::staticSharedBytes, &R::dynamicSharedBytes, &R::localBytesPerThread, &R::clusterBlocks,
                &R::cooperative, &R::smLimit, &R::launchesWork);
    }
    auto operator<=>(const ShapeRecord&) const = default;
};

/// The named values that an event carries, such as a stream or a tensor's shape. A definition: equal sets share an id.
/// The three lists have one entry for each value, and a name may repeat.
struct ArgumentsRecord {
    static constexpr ChunkType type = ChunkType::Arguments;
    std::vector<std::uint32_t> names; ///< Strings.
    std::vector<std::uint32_t> texts; ///< Strings; 0 where the value is a number.
    std::vector<std::int64_t> numbers;

    void add(std::uint32_t name, std::uint32_t text, std::int64_t number)
    {
        names.push_back(name);
        texts.push_back(text);
        numbers.push_back(number);
    }

    static void columns(auto& c)
    {
        c.plain(&ArgumentsRecord::names, &ArgumentsRecord::texts, &ArgumentsRecord::numbers);
    }
    auto operator<=>(const ArgumentsRecord&) const = default;
};

/// The names of the arguments that carry dependencies.
namespace argument {
/// Of a call that records an event, waits, or launches a graph or a host function: the stream that it acts on.
constexpr std::string_view stream = "stream";
/// Of work in a graph that has branches: its number in the graph, and that of each node that it waits for.
constexpr std::string_view graphNode = "graph node";
constexpr std::string_view afterNode = "after node";
} // namespace argument

struct KernelRecord {
    static constexpr ChunkType type = ChunkType::Kernels;
    TimeNs startNs = 0;
    DurationNs durationNs = 0;
    std::uint32_t correlation = 0; ///< Shared with the call that launched it. All nodes of a graph launch share one.
    std::uint32_t shape = 0;
    std::uint32_t device = 0;
    std::uint32_t stream = 0;
    std::uint32_t stack = 0;
    bool inGraph = false;
    bool replayed = false; ///< Run under the counter replay: the duration is one pass, placed inside the pause.
    std::uint32_t arguments = 0;

    static void columns(auto& c)
    {
        using R = KernelRecord;
        c.delta(&R::startNs, &R::correlation);
        c.plain(&R::durationNs, &R::shape, &R::device, &R::stream, &R::stack, &R::inGraph, &R::replayed, &R::arguments);
    }
};

enum class TransferKind : std::uint8_t {
    Unknown,
    HostToDevice,
    DeviceToHost,
    DeviceToDevice,
    HostToHost,
    Peer,
    Memset
};
enum class MemoryKind : std::uint8_t { Unknown, Pageable, Pinned, Device, Managed };

/// A copy or a memset.
struct TransferRecord {
    static constexpr ChunkType type = ChunkType::Transfers;
    TimeNs startNs = 0;
    DurationNs durationNs = 0;
    std::uint32_t correlation = 0;
    std::uint64_t bytes = 0;
    TransferKind kind{};
    MemoryKind from{};
    MemoryKind to{};
    std::uint32_t device = 0;
    std::uint32_t stream = 0;
    std::uint32_t stack = 0;
    bool inGraph = false;
    std::uint32_t arguments = 0;
    bool migration = false; ///< The driver moved pages of managed memory. It has no stream and no call.

    static void columns(auto& c)
    {
        using R = TransferRecord;
        c.delta(&R::startNs, &R::correlation);
        c.plain(&R::durationNs, &R::bytes, &R::kind, &R::from, &R::to, &R::device, &R::stream, &R::stack, &R::inGraph,
                &R::arguments, &R::migration);
    }
};

/// A CUDA runtime or driver call.
struct CallRecord {
    static constexpr ChunkType type = ChunkType::Calls;
    TimeNs startNs = 0;
    DurationNs durationNs = 0;
    std::uint32_t correlation = 0;
    std::uint32_t name = 0;
    std::uint32_t thread = 0;
    std::uint32_t stack = 0;
    std::uint32_t arguments = 0;
    std::uint32_t awaits = 0; ///< Of a wait for an event: the correlation id of the call that recorded it, if known.

    static void columns(auto& c)
    {
        using R = CallRecord;
        c.delta(&R::startNs, &R::correlation);
        c.plain(&R::durationNs, &R::name, &R::thread, &R::stack, &R::arguments, &R::awaits);
    }
};

enum class RangeKind : std::uint8_t {
    Nested,   ///< NVTX push and pop.
    Spanning, ///< NVTX start and end, which need not nest or stay on one thread.
    Mark,
    Operator,  ///< A framework's operator.
    Python,    ///< A Python call, from an imported trace.
    Setup,     ///< The driver loading or compiling code.
    Pause,     ///< The profiler held the program up, or was not capturing.
    FullQueue, ///< A call waited for room in the GPU's queue.
    Module,    ///< A call of a torch.nn.Module, or its part of the backward pass.
    MpiCall,
    MpiRequest,   ///< In an MPI call: the moment of one of its several operations, or that it has not returned.
    OpenMpRegion, ///< One thread's time in a parallel region.
    OpenMpWait,   ///< A wait at one of its barriers.
};

/// A named stretch of a host thread's time.
struct RangeRecord {
    static constexpr ChunkType type = ChunkType::Ranges;
    TimeNs startNs = 0;
    DurationNs durationNs = 0;
    std::uint32_t name = 0;
    std::uint32_t thread = 0;
    std::uint32_t depth = 0; ///< How many ranges enclose it on its thread.
    RangeKind kind{};
    std::uint32_t arguments = 0;
    std::uint32_t stack = 0;    ///< Of an OpenMP region: its place in the code.
    std::uint32_t sequence = 0; ///< See core/format/names/communication.h. The threads of an OpenMP team share one too.
    std::uint64_t bytes = 0;

    static void columns(auto& c)
    {
        using R = RangeRecord;
        c.delta(&R::startNs);
        c.plain(&R::durationNs, &R::name, &R::thread, &R::depth, &R::kind, &R::arguments, &R::stack);
        c.delta(&R::sequence);
        c.plain(&R::bytes);
    }
};

} // namespace wg
