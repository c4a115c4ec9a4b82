#pragma once

#include "core/base/time.h"
#include "core/format/chunk.h"

#include <string>
#include <vector>

// PC samples and instruction counts, and the code that they point into.

namespace wg {

/// A GPU function with samples or instruction counts. A definition.
struct FunctionRecord {
    static constexpr ChunkType type = ChunkType::Functions;
    std::uint32_t name = 0; ///< A string: the symbol as it is in the cubin.
    std::uint64_t cubin = 0;

    static void columns(auto& c) { c.plain(&FunctionRecord::name, &FunctionRecord::cubin); }
};

/// The samples drained in one interval. The five lists have one entry for each function, PC and stall reason.
struct SampleIntervalRecord {
    static constexpr ChunkType type = ChunkType::SampleIntervals;
    TimeNs beginNs = 0;
    TimeNs endNs = 0;
    std::uint32_t device = 0;
    std::uint32_t periodLog2 = 0; ///< Each SM was sampled every 2^periodLog2 cycles.
    std::uint64_t dropped = 0;
    std::vector<std::uint32_t> functions;
    std::vector<std::uint32_t> pcOffsets;
    std::vector<std::uint32_t> reasons; ///< Strings, such as "long_scoreboard".
    std::vector<std::uint32_t> samples;
    std::vector<std::uint32_t> notIssued; ///< The part of `samples` in which the scheduler issued nothing.
    DurationNs readNs = 0; ///< Reading these took the end of the interval, in which launches were held up.

    static void columns(auto& c)
    {
        using R = SampleIntervalRecord;
        c.plain(&R::beginNs, &R::endNs, &R::device, &R::periodLog2, &R::dropped);
        c.delta(&R::functions, &R::pcOffsets);
        c.plain(&R::reasons, &R::samples, &R::notIssued, &R::readNs);
    }
};

/// What the instructions of one function did in one launch. The lists have an entry for each that was executed.
struct InstructionCountsRecord {
    static constexpr ChunkType type = ChunkType::InstructionCounts;
    TimeNs timeNs = 0;
    std::uint32_t shape = 0; ///< Of the launch. `function` is its kernel, or a device function that it called.
    std::uint32_t device = 0;
    std::uint32_t function = 0;
    std::vector<std::uint32_t> pcOffsets;
    std::vector<std::uint64_t> executed; ///< Once for a warp.
    std::vector<std::uint64_t> threadsExecuted;
    std::vector<std::uint64_t> sectors; ///< Of global memory.
    std::vector<std::uint64_t> idealSectors;
    std::vector<std::uint64_t> wavefronts; ///< Of shared memory.
    std::vector<std::uint64_t> idealWavefronts;

    static void columns(auto& c)
    {
        using R = InstructionCountsRecord;
        c.plain(&R::timeNs, &R::shape, &R::device, &R::function);
        c.delta(&R::pcOffsets);
        c.plain(&R::executed, &R::threadsExecuted, &R::sectors, &R::idealSectors, &R::wavefronts, &R::idealWavefronts);
    }
};

/// A whole cubin, or one function of it. The `checksum` of such a part is cubinPartId().
struct CubinRecord {
    static constexpr ChunkType type = ChunkType::Cubins;
    std::uint64_t checksum = 0; ///< By which shapes and functions name it.
    std::string image;

    static void columns(auto& c) { c.plain(&CubinRecord::checksum, &CubinRecord::image); }
};

/// A file that a cubin's line table names, as it was on disk during the run.
struct SourceFileRecord {
    static constexpr ChunkType type = ChunkType::SourceFiles;
    std::string path; ///< As the line table has it.
    std::string content;
    bool changedSinceBuild = false;

    static void columns(auto& c)
    {
        c.plain(&SourceFileRecord::path, &SourceFileRecord::content, &SourceFileRecord::changedSinceBuild);
    }
};

} // namespace wg
