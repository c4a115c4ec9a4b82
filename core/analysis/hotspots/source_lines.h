#pragma once

#include "core/code/code_library.h"
#include "core/store/run.h"

namespace wg {

struct SourceLine {
    std::string file;
    std::uint32_t line = 0;
    std::string function; ///< The short name of the inlined function that holds the line; empty in the outermost.
};

/// "kernel.cu:42".
std::string formatSourceLine(std::string_view file, std::uint32_t line);

/// From the innermost inlined call outwards.
std::vector<SourceLine> inlineChain(const LineTable& lines, LocationId location);

/// The link of a chain that stands for it: the innermost in the user's own code, so that a slow atomicAdd() counts
/// for the line that calls it and not for the toolkit's header. None if no link has a line.
LocationId ownLocation(const LineTable& lines, LocationId location);

/// The function's cubin, or the part of it that holds the function. Null if the recording has neither.
ImagePtr cubinImage(const Run& run, const Function& function);

/// The line of an instruction. It reads one line table and runs no disassembler, so it takes milliseconds at most.
std::optional<SourceLine> sourceLineOf(const Run& run, FunctionId function, std::uint32_t pcOffset);

/// As cheap: the line of the nearest earlier instruction whose result this one waits for through the scoreboard, such
/// as the load behind a long_scoreboard stall; failing that, its own. Unlike blame, it does not follow branches.
std::optional<SourceLine> awaitedLineOf(const Run& run, FunctionId function, std::uint32_t pcOffset);

/// The lines of an embedded file without their ends, as views into it. Line 1 comes first.
std::vector<std::string_view> linesOf(const SourceFileRecord& file);

} // namespace wg
