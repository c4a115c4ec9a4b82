#pragma once

#include "core/base/result.h"
#include "core/format/capture_settings.h"

#include <memory>

namespace wg {

class SourceWriter;

/// Everything that CUPTI collects in this process. A collector that fails leaves a notice, and the others go on.
class Collector {
public:
    /// Call it before the first context exists. Cubins are saved in `cubinFolder`. It fails if there can be no trace.
    static Result<std::unique_ptr<Collector>> start(const CaptureSettings& settings, SourceWriter& out,
                                                    const std::string& cubinFolder);
    virtual ~Collector() = default;

    /// Writes out the trace records that are complete. Call it often, from one thread.
    virtual void poll() = 0;

    /// Writes out the rest and stops. The object must outlive any CUDA call that is still in progress.
    virtual void stop() = 0;

    /// Whether any of this time was inside the window of --delay, --duration and --capture-range.
    virtual bool wasCapturing(TimeRange range) const = 0;
    virtual std::uint32_t cuptiVersion() const = 0;
};

} // namespace wg
