#pragma once

#include "core/base/result.h"
#include "core/base/time.h"
#include "core/format/capture_settings.h"

#include <memory>
#include <vector>

namespace wg {

class LiveContexts;

/// Times the kernels of this process in short rounds, for autotuners. A round starts no thread, takes no callbacks
/// and writes no file, and between rounds nothing is traced.
class KernelTracer {
public:
    struct Launch {
        std::shared_ptr<const std::string> name; ///< Demangled.
        TimeNs startNs = 0;
        DurationNs durationNs = 0;
        std::uint32_t device = 0;
        std::uint32_t stream = 0;
    };

    struct Round {
        std::vector<Launch> launches; ///< In order of start.
        std::uint64_t lost = 0;
    };

    static Result<std::unique_ptr<KernelTracer>> create(const CaptureSettings& settings, LiveContexts& contexts);
    virtual ~KernelTracer() = default;

    virtual Status start() = 0;

    /// Waits for the GPU. The round is over even if that fails.
    virtual Result<Round> stop() = 0;
};

} // namespace wg
