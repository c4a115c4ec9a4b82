#pragma once

#include "core/base/result.h"
#include "core/format/chunk.h"
#include "core/load/file_contents.h"
#include "core/load/files/input_file.h"

#include <memory>
#include <vector>

namespace wg {

/// The chunks of whatever the user opened: a recording, another profiler's trace, or several of them as one job.
/// Destroying it cancels the reading.
class Input {
public:
    enum class State : std::uint8_t {
        Chunk,
        Busy,    ///< A trace is being read on another thread: ask again.
        Waiting, ///< All is read, and a recorder is still writing.
        Ended,   ///< If no chunk ended the run, `cause` says why.
        Refused, ///< There is nothing to show, and `cause` is the error.
    };

    struct Step {
        State state{};
        Chunk chunk;
        std::string cause;
        bool isOutOfMemory = false; ///< A refusal that is no fault of the file.
    };

    virtual ~Input() = default;

    /// Takes a few milliseconds at most.
    virtual Step next() = 0;

    virtual double fractionRead() const = 0;

    /// Rises whenever there is progress.
    virtual std::uint64_t bytesRead() const = 0;

    /// Of a single file, once it has given its first chunk.
    virtual FileContents contents() const { return {}; }
};

/// Takes what gatherFiles() does. Traces that need more than `memoryBytes` between them are refused.
Result<std::unique_ptr<Input>> openInput(const std::vector<std::string>& paths, std::uint64_t memoryBytes = UINT64_MAX);

/// For a caller that reads the files more than once, which a pipe would not allow.
Result<std::unique_ptr<Input>> openGathered(const std::vector<InputFile>& files, std::uint64_t memoryBytes);

} // namespace wg
