#pragma once

#include "core/capture/plan/capture_switch.h"
#include "core/capture/trace/migrations.h"

#include <set>

// Takes CUPTI's hooks out of the program in a long pause. Once kernels have been traced, each launch pays a third of
// the trace's cost even while the trace is off, until cuptiFinalize.
//
// That call crashes the program, or makes its kernels fault, beside GPU work or another thread's CUDA call. So it is
// made only at the end of a wait of the one thread that uses CUDA, with the GPU idle. The timer then subscribes again,
// which costs nothing, to go on following modules and stream captures. What the program did in between is made up
// for at its next launch or wait.

namespace wg {

class Detacher {
public:
    /// Make it before the SwitchScheduler, whose switches must follow ours.
    Detacher(CollectContext& context, ActivityTrace& trace, CaptureSwitch& captureSwitch, MigrationTrace& migrations);

    /// Call it last before the subscription starts: no handler may run after cuptiFinalize.
    void watchCalls();

    /// Hold this around the timer's calls to CUPTI. It subscribes again first, if that is due. The lock is empty if
    /// CUPTI is gone for good.
    std::unique_lock<std::mutex> attach();

    /// Call it from the timer, with that lock.
    void poll();

private:
    void noteThread();
    void detachAfterWait(CUcontext context);
    void catchUp();
    void report(const Status& attached);
    const char* obstacle();
    bool areOthersAsleep();

    CollectContext& m_context;
    ActivityTrace& m_trace;
    CaptureSwitch& m_switch;
    MigrationTrace& m_migrations;
    CallbackSwitch m_watching{m_context.subscription};
    CallbackSwitch m_catchingUp{m_context.subscription};
    std::atomic<int> m_contexts = 0;
    std::atomic<CUcontext> m_detachedFrom = nullptr;
    std::atomic<bool> m_failed = false;

    std::mutex m_threadsMutex;
    std::set<std::uint32_t> m_threads; ///< Those that have used CUDA, up to a limit.

    std::mutex m_mutex; ///< Guards what follows, and is held while detaching.
    TimeNs m_wantedSinceNs = 0;
    TimeNs m_detachedNs = 0;
    bool m_isUnsafe = false;
    bool m_isDue = false;
};

} // namespace wg
