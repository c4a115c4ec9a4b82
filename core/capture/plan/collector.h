#pragma once

#include "core/base/result.h"
#include "core/format/capture_settings.h"

#include <memory>

namespace wg {

class LiveContexts;
class RangeFinder;
class SourceWriter;

/// Everything that CUPTI collects in this process. A collector that fails leaves a notice, and the others go on.
class Collector {
public:
    /// Call it before the first context exists. Cubins are saved in `cubinFolder`. It fails if there can be no trace.
    /// `finder` is null unless the settings need one.
    static Result<std::unique_ptr<Collector>> start(const CaptureSettings& settings, SourceWriter& out,
                                                    const std::string& cubinFolder, RangeFinder* finder);

    /// The same for a process in which CUDA is already running. Its contexts must be idle.
    static Result<std::unique_ptr<Collector>> attach(const CaptureSettings& settings, SourceWriter& out,
                                                     const std::string& cubinFolder, LiveContexts& contexts);
    virtual ~Collector() = default;

    /// Writes out the trace records that are complete. Call it often, from one thread.
    virtual void poll() = 0;

    /// Call it on the same thread after an NVTX range has been given to the finder.
    virtual void followFinder() = 0;

    enum class Then : std::uint8_t { Exit, GoOn };

    /// Writes out the rest and stops. The object must outlive any CUDA call that is still in progress.
    virtual void stop(Then then) = 0;

    /// After stop(), in a process that goes on: turns CUPTI's collection off, and leaves it free for another client.
    virtual void detach() = 0;

    /// Whether any of this time was inside the window of --delay, --duration and --capture-range.
    virtual bool wasCapturing(TimeRange range) const = 0;
    virtual std::uint32_t cuptiVersion() const = 0;
    virtual bool recordsDependencies() const = 0;
};

} // namespace wg
