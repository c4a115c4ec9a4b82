#pragma once

#include "core/format/recording_reader.h"
#include "core/store/run_builder.h"

namespace wg {

/// Reads a recording into a run, a slice of time at a go, so that the caller can show progress, stop, or follow a
/// file that is still being written.
class RunLoader {
public:
    enum class Progress : std::uint8_t {
        Reading,  ///< There is more in the file.
        Waiting,  ///< All is read, and a recorder is still writing.
        Finished, ///< The run is Complete or Cut.
    };

    static Result<RunLoader> open(const std::string& path);

    /// Reads for about `budgetNs`. Damage is not an error: it ends the run as Cut, with a notice.
    Progress advance(DurationNs budgetNs);

    /// Ends the run where it is.
    void stop(const std::string& cause);

    /// From 0 to 1, of the file as it is now.
    double fractionRead() const;
    std::uint64_t bytesRead() const { return m_reader.position(); }

    RunPtr snapshot() { return m_builder.snapshot(); }

private:
    explicit RunLoader(RecordingReader reader) : m_reader(std::move(reader)) {}

    RecordingReader m_reader;
    RunBuilder m_builder;
    bool m_finished = false;
};

/// Reads all that a recording holds now.
Result<RunPtr> loadRun(const std::string& path);

} // namespace wg
