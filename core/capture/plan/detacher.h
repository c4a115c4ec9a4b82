#pragma once

#include "core/capture/plan/capture_switch.h"
#include "core/capture/stacks/open_driver_call.h"
#include "core/capture/trace/migrations.h"

#include <set>

// Takes CUPTI's hooks out of the program in a long pause. Once kernels have been traced, each launch pays part of
// the trace's cost even while the trace is off, until cuptiFinalize.
//
// That call crashes the program beside another thread's CUDA call, and makes running kernels and traced graphs fault.
// So it is made only at the end of a wait of the one thread that uses CUDA, with the GPU idle, in a program without
// graphs. The timer then subscribes again, which costs next to nothing, to go on following modules and stream captures.

namespace wg {

class Detacher {
public:
    /// Make it last before the subscription starts: no handler may run after cuptiFinalize.
    Detacher(CollectContext& context, ActivityTrace& trace, CaptureSwitch& captureSwitch,
             const MigrationTrace& migrations);

    /// Hold this around the timer's calls to CUPTI. It subscribes again first, if that is due. The lock is empty if
    /// CUPTI is gone for good.
    std::unique_lock<std::mutex> attach();

    /// Call it from the timer, with that lock.
    void poll();

    /// Makes up for what the program did while detached. Call it on a thread of the program before any switch.
    void catchUp();

private:
    void noteThread();
    void detachAfterWait(CUcontext context);
    void report(const Status& attached);
    const char* obstacle();
    bool areOthersAsleep();

    CollectContext& m_context;
    ActivityTrace& m_trace;
    CaptureSwitch& m_switch;
    const MigrationTrace& m_migrations;
    CallbackSwitch m_watching{m_context.subscription};
    CallbackSwitch m_catchingUp{m_context.subscription};
    std::atomic<int> m_contexts = 0;
    std::atomic<CUcontext> m_detachedFrom = nullptr;
    std::atomic<bool> m_usesGraphs = false;
    std::atomic<bool> m_failed = false;

    std::mutex m_threadsMutex;
    std::set<std::uint32_t> m_threads; ///< Those that have used CUDA, up to a limit.

    std::mutex m_mutex; ///< Guards what follows, and is held while detaching.
    TimeNs m_wantedSinceNs = 0;
    std::optional<OpenDriverCall> m_detachingCall;
    bool m_isUnsafe = false;
    bool m_isDue = false;
};

} // namespace wg
