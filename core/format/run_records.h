#pragma once

#include "core/base/time.h"
#include "core/format/chunk.h"

#include <string>
#include <vector>

// Records that describe a run. In every record, columns() lists the stored fields in their stored order: add new ones
// at the end. A column that an older file lacks keeps the field's default.

namespace wg {

struct RunStartRecord {
    static constexpr ChunkType type = ChunkType::RunStart;
    TimeNs startNs = 0;
    std::string producer; ///< "warpglass 0.1.0", or the profiler whose trace was imported.
    std::vector<std::string> command;
    std::string folder;
    std::string host;
    std::vector<std::string> collectors; ///< What was asked for, by the names that `record --collect` takes.
    std::vector<std::string> metrics;    ///< The sets and metrics asked for.
    std::string driver;                  ///< Such as "580.95.05".

    static void columns(auto& c)
    {
        using R = RunStartRecord;
        c.plain(&R::startNs, &R::producer, &R::command, &R::folder, &R::host, &R::collectors, &R::metrics, &R::driver);
    }
};

/// The code of the notice that a recording is not whole.
inline constexpr const char* recordingCutCode = "recording-cut";

/// The last record. A recording that has it is complete, unless a notice before it says that it is cut.
struct RunEndRecord {
    static constexpr ChunkType type = ChunkType::RunEnd;
    TimeNs endNs = 0;
    std::int32_t exitCode = 0;
    std::int32_t signal = 0; ///< The signal that ended the program, or 0.

    static void columns(auto& c) { c.plain(&RunEndRecord::endNs, &RunEndRecord::exitCode, &RunEndRecord::signal); }
};

/// The process behind a source. A later record replaces an earlier one.
struct ProcessRecord {
    static constexpr ChunkType type = ChunkType::Processes;
    std::uint32_t pid = 0;
    std::uint32_t parentPid = 0;
    std::string name;
    std::int32_t rank = -1;
    std::string framework;          ///< "pytorch", "jax", or empty.
    std::uint32_t cuptiVersion = 0; ///< CUPTI's API version, or 0 if it was not started.
    bool hasDependencies =
        false; ///< Its waits between streams were recorded, so a lack of them means that it had none.

    static void columns(auto& c)
    {
        using R = ProcessRecord;
        c.plain(&R::pid, &R::parentPid, &R::name, &R::rank, &R::framework, &R::cuptiVersion, &R::hasDependencies);
    }
};

struct ThreadRecord {
    static constexpr ChunkType type = ChunkType::Threads;
    std::uint32_t thread = 0;
    std::string name;

    static void columns(auto& c) { c.plain(&ThreadRecord::thread, &ThreadRecord::name); }
};

/// A stream whose work waits for all earlier work on its context's legacy default stream, and the other way round.
struct BlockingStreamRecord {
    static constexpr ChunkType type = ChunkType::BlockingStreams;
    std::uint32_t stream = 0;
    std::uint32_t defaultStream = 0;

    static void columns(auto& c) { c.plain(&BlockingStreamRecord::stream, &BlockingStreamRecord::defaultStream); }
};

/// A GPU as one source sees it. Sources share a GPU when the UUIDs are equal. A limit of 0 is not known.
struct DeviceRecord {
    static constexpr ChunkType type = ChunkType::Devices;
    std::uint32_t ordinal = 0; ///< What this source's records call the GPU.
    std::string name;
    std::string uuid;
    std::uint32_t computeMajor = 0;
    std::uint32_t computeMinor = 0;
    std::uint32_t smCount = 0;
    std::uint32_t maxThreadsPerSm = 0;
    std::uint32_t maxBlocksPerSm = 0;
    std::uint32_t registersPerSm = 0;
    std::uint32_t sharedBytesPerSm = 0;
    std::uint32_t maxSharedBytesPerBlock = 0;
    std::uint32_t reservedSharedBytesPerBlock = 0;
    std::uint32_t l2Bytes = 0;
    std::uint64_t memoryBytes = 0;
    std::uint32_t smClockKhz = 0;
    std::uint32_t memoryClockKhz = 0;
    std::uint32_t memoryBusBits = 0;

    static void columns(auto& c)
    {
        using R = DeviceRecord;
        c.plain(&R::ordinal, &R::name, &R::uuid, &R::computeMajor, &R::computeMinor, &R::smCount, &R::maxThreadsPerSm,
                &R::maxBlocksPerSm, &R::registersPerSm, &R::sharedBytesPerSm, &R::maxSharedBytesPerBlock,
                &R::reservedSharedBytesPerBlock, &R::l2Bytes, &R::memoryBytes, &R::smClockKhz, &R::memoryClockKhz,
                &R::memoryBusBits);
    }
};

/// Like every definition, a string takes the next id of its source and comes before the records that use it.
struct StringRecord {
    static constexpr ChunkType type = ChunkType::Strings;
    std::string text;

    static void columns(auto& c) { c.plain(&StringRecord::text); }
};

enum class Severity : std::uint8_t { Info, Warning, Error };

/// A limit or failure that the user should know about. The message says what to do.
struct NoticeRecord {
    static constexpr ChunkType type = ChunkType::Notices;
    std::string code;
    std::string message;
    Severity severity = Severity::Warning;

    static void columns(auto& c) { c.plain(&NoticeRecord::code, &NoticeRecord::message, &NoticeRecord::severity); }
    bool operator==(const NoticeRecord&) const = default;
};

/// A stretch of time in which one of the costly collectors was on. A long one is written in pieces.
struct PhaseRecord {
    static constexpr ChunkType type = ChunkType::Phases;
    TimeNs beginNs = 0;
    TimeNs endNs = 0;
    std::uint32_t collector = 0; ///< A string: its name in `record --collect`.
    std::uint64_t calls = 0;     ///< The CUDA calls that it held up,
    DurationNs costNs = 0;       ///< and for how long in all. Both are 0 if that was not measured.
    bool goesOn = false;         ///< The collector was still on. If no piece follows, the process died with it on.

    static void columns(auto& c)
    {
        using R = PhaseRecord;
        c.plain(&R::beginNs, &R::endNs, &R::collector, &R::calls, &R::costNs, &R::goesOn);
    }
};

enum class LossCause : std::uint8_t {
    CuptiDropped,    ///< CUPTI had no buffer to put them in.
    NoTimestamps,    ///< GPU work that was unfinished, or that CUPTI could not time.
    SlowReader,      ///< The recorder did not keep up with the target.
    NotWritten,      ///< The file could not grow.
    NotDelivered,    ///< Launches succeeded, and CUPTI gave no record of any kernel.
    ImpossibleTimes, ///< A kernel's record outlasted the wait for it.
    Unseen,          ///< Work may have run that cannot be traced or counted. A notice says why.
};

/// Whether such a loss takes every kind of record, and not only some.
constexpr bool losesEverything(LossCause cause)
{
    return cause == LossCause::SlowReader || cause == LossCause::NotWritten;
}

/// Trace records that were lost, and when.
struct LossRecord {
    static constexpr ChunkType type = ChunkType::Losses;
    TimeNs beginNs = 0;
    TimeNs endNs = 0;
    std::uint64_t count = 0;
    LossCause cause{};

    static void columns(auto& c)
    {
        c.plain(&LossRecord::beginNs, &LossRecord::endNs, &LossRecord::count, &LossRecord::cause);
    }
};

} // namespace wg
