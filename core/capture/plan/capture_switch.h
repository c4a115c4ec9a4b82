#pragma once

#include "core/capture/plan/capture_window.h"
#include "core/capture/plan/range_finder.h"
#include "core/capture/sampling/kernel_isolation.h"
#include "core/capture/sampling/pc_sampler.h"
#include "core/capture/trace/activity_trace.h"

namespace wg {

/// Turns collection on and off, for a capture range, a time window and a pause, and writes the pauses.
///
/// Only a capture range switches the trace, on a thread of the program; the others choose what is kept. Starting PC
/// sampling and stopping anything need an idle GPU. Its work may be waiting for the very thread that asks, so our wait
/// is short, and a switch that is still due after it is made when one of the program's own waits leaves the GPU idle.
class CaptureSwitch {
public:
    /// `awaitTracedWork` says whether all traced work has ended within a time.
    CaptureSwitch(CollectContext& context, ActivityTrace& trace, std::string folder,
                  std::function<bool(DurationNs)> awaitTracedWork);

    /// Call it before any collector subscribes to launches, so that the range is switched before they see one. Without
    /// a finder, a capture range is the program's own.
    void useFinder(RangeFinder& finder);

    /// Call it before the subscription starts. Either may be null.
    void control(PcSampler* sampler, KernelIsolation* isolation);

    /// Called whenever the capture begins or ends. Set it before start().
    std::function<void()> onCaptureChanged = [] {};

    /// Call it while the GPU is idle and no context is sampled yet.
    Status start();

    /// Call it often, from a timer.
    void poll();

    /// Call it on a thread of the program, outside CUPTI's callbacks, when NVTX may have moved the finder.
    void followFinder();

    /// False in a pause, and outside the time window.
    bool keepsRecords() const { return m_keeps; }

    /// For the capture plan. Returns whether PC sampling has yet to be switched for it.
    bool wantSamples(bool wanted);

    /// Makes a switch that is due if the GPU is idle. Call it on a thread of the program.
    void switchIfIdle();

    /// The same, but it holds the program's launches up until the GPU is idle, for this long at most. Returns whether
    /// no switch is due any more.
    bool switchWhenIdle(DurationNs patienceNs);

    /// The trace of an isolated run cannot time a graph's nodes, so the first graph changes it to the usual one.
    void traceGraphs(CUcontext context);

    /// Makes no more switches. Returns false if it was already called.
    bool retire() { return !m_retired.exchange(true); }

    /// Writes the last pause, and explains a capture that stayed empty.
    void finish();

private:
    void watchRange();
    void setInRange(bool inRange, std::uint32_t correlation);
    void beginUntracedWork();
    void endUntracedWork();
    void retry();
    void whileOthersWait(const std::function<void()>& change);
    bool awaitIdle(DurationNs patienceNs);
    Status follow(bool idle);
    void report(const Status& switched);
    void writeSwitch(TimeNs sinceNs);
    void reportLateSamples();
    void markRestart(const LaunchCall& launch);
    void updateWindow();
    void writePause(TimeNs until);

    CollectContext& m_context;
    ActivityTrace& m_trace;
    const std::string m_folder;
    const std::function<bool(DurationNs)> m_awaitTracedWork;
    PcSampler* m_sampler = nullptr;
    KernelIsolation* m_isolation = nullptr;
    RangeFinder* m_finder = nullptr;
    CallbackSwitch m_waits{m_context.subscription};
    CallbackSwitch m_counting{m_context.subscription};
    CallbackSwitch m_restarting{m_context.subscription};
    std::mutex m_rangeMutex; ///< Held while the range begins or ends.
    CaptureWindow m_window;
    std::atomic<bool> m_changingRange = false;
    std::atomic<bool> m_traceOn = false;
    std::atomic<bool> m_due = false;
    std::atomic<bool> m_resumed = false;
    std::atomic<bool> m_retired = false;
    std::atomic<bool> m_keeps = false;
    std::atomic<TimeNs> m_untracedSinceNs = 0;

    std::mutex m_mutex; ///< Guards what follows, and is held during a switch.
    TimeNs m_pausedSinceNs;
    bool m_samplerOn = false;
    bool m_wantsSamples = true;
    bool m_keepsSamples = false;
};

} // namespace wg
