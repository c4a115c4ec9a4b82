#pragma once

#include "core/base/result.h"
#include "core/format/capture_settings.h"
#include "core/format/run_records.h"

#include <functional>

namespace wg {

struct RecordRequest {
    std::vector<std::string> command;
    std::string outputPath;
    bool overwrite = false;
    CaptureSettings settings; ///< The recorder fills in the start time, the driver and its own folder.

    /// For what cannot wait for the end: what the run will cost, and a replay that is stuck.
    std::function<void(const std::string&)> announce = [](const std::string&) {};

    int controlFd = -1; ///< A connected socket that may pause the capture, for an output that is not a file.
};

constexpr int badUsage = 2;

struct RecordOutcome {
    /// The program's exit status, or 128+N after signal N. If it never ran: 127 when it was not found, 126 when it
    /// could not be started, and 2 for any other cause.
    int status = 0;
    bool ran = false;
    Status problem; ///< Why it never ran, or why the file is cut short.
    std::vector<NoticeRecord> notices;
    std::uint64_t lostRecords = 0;
};

/// Runs the program under the injected library and writes the recording. Call it before any thread is started.
RecordOutcome record(RecordRequest request);

/// The path of the library that the driver loads into the program.
std::string injectedLibraryPath();

/// Loads it, which starts nothing.
Status checkInjectedLibrary();

} // namespace wg
