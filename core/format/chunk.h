#pragma once

#include <cstdint>
#include <string>

// A recording is a sequence of chunks, and a chunk is a table of records of one type. core/format/README.md has the
// layout.

namespace wg {

/// The numbers are stored in files: add to the list, never renumber it. Readers skip types they do not know.
enum class ChunkType : std::uint16_t {
    RunStart = 1,
    RunEnd = 2,
    Processes = 3,
    Threads = 4,
    Devices = 5,
    Strings = 6,
    Notices = 7,
    Losses = 8,
    BlockingStreams = 9,
    Phases = 10,
    Shapes = 16,
    Kernels = 17,
    Transfers = 18,
    Calls = 19,
    Ranges = 20,
    Allocations = 21,
    Arguments = 22,
    TensorTotals = 23,
    AllocationFailures = 24,
    Functions = 32,
    SampleIntervals = 33,
    Cubins = 34,
    SourceFiles = 35,
    InstructionCounts = 36,
    Tracks = 48,
    TrackPoints = 49,
    Metrics = 50,
    Measurements = 51,
    Unmeasured = 52,
    Frames = 64,
    Stacks = 65,
    HostSamples = 66,
    Exchanges = 80,
    RankTotals = 81,
    Digests = 82,

    // These pass between the recorder and its targets, and are never stored.
    Settings = 1024,
    Goodbye = 1026,
    Progress = 1027,
};

/// Whether no other chunk depends on one of this type, so that it can be dropped and counted.
constexpr bool holdsEvents(ChunkType type)
{
    return type == ChunkType::Kernels || type == ChunkType::Transfers || type == ChunkType::Calls ||
           type == ChunkType::Ranges || type == ChunkType::Allocations || type == ChunkType::SampleIntervals ||
           type == ChunkType::TrackPoints || type == ChunkType::HostSamples || type == ChunkType::TensorTotals;
}

/// Who wrote a chunk: 0 is the recorder, and each profiled process has its own number. The ids inside records
/// (strings, shapes, devices, ...) are private to their source and start at 1; 0 means "none".
using SourceNumber = std::uint32_t;
constexpr SourceNumber recorderSource = 0;

struct Chunk {
    ChunkType type{};
    std::uint8_t version = 1;
    SourceNumber source = recorderSource;
    std::string payload;
};

/// Where chunks go: a socket, a file or a store. write() may be called from any thread.
class ChunkSink {
public:
    virtual ~ChunkSink() = default;
    virtual void write(Chunk chunk) = 0;
};

// What a reader accepts, so that a small file cannot demand much memory.
constexpr std::uint32_t maxPayloadBytes = 1U << 29;
constexpr std::uint32_t maxRecordsPerChunk = 1U << 20;
constexpr std::uint32_t maxCompressionRatio = 256;

} // namespace wg
