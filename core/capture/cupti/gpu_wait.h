#pragma once

#include "core/base/time.h"
#include "core/capture/cupti/driver_api.h"
#include "core/capture/cupti/subscription.h"

#include <map>
#include <mutex>

namespace wg {

/// Waits for the GPU with a time limit. Queued work may itself be waiting for the calling thread, as a benchmark's gate
/// kernel does, and cuCtxSynchronize would then never return.
class GpuWait {
public:
    GpuWait(const Driver& driver, Subscription& subscription);

    /// Whether the current context's work has ended within the time. Work that has already outlasted one wait gets no
    /// second. Not during a stream capture. A driver before 555 can answer only for streams that are not non-blocking.
    bool untilIdle(DurationNs patienceNs);

    /// The same for these contexts too.
    bool untilIdle(DurationNs patienceNs, const std::vector<CUcontext>& others);

    /// Whether work that outlasted a wait is still running, in any context. Not during a stream capture.
    bool hasLateWork();

private:
    CUevent takeLate(CUcontext context);

    const Driver& m_driver;
    std::mutex m_mutex;
    std::map<CUcontext, CUevent> m_late;
};

} // namespace wg
