#pragma once

#include "core/base/result.h"
#include "core/format/capture_settings.h"
#include "core/format/run_records.h"

#include <memory>

namespace wg {

class LiveContexts;

/// Records the calling process, with the collectors of injection and the recorder's own parts but no socket between
/// them. There may be only one at a time.
class InProcessRecorder {
public:
    struct Request {
        CaptureSettings settings;
        std::vector<std::string> command; ///< To describe the run.
        std::string outputPath;
        bool overwrite = false;
    };

    static Result<std::unique_ptr<InProcessRecorder>> start(Request request, LiveContexts& contexts);

    /// The object must outlive CUDA calls that other threads began before stop().
    virtual ~InProcessRecorder() = default;

    /// What the collectors have reported so far.
    virtual std::vector<NoticeRecord> notices() const = 0;

    /// Waits for the GPU and completes the file, which is valid even if this fails.
    virtual Status stop() = 0;
};

} // namespace wg
