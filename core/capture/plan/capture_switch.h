#pragma once

#include "core/capture/plan/capture_window.h"
#include "core/capture/plan/range_finder.h"
#include "core/capture/sampling/kernel_isolation.h"
#include "core/capture/sampling/pc_sampler.h"
#include "core/capture/trace/activity_trace.h"

namespace wg {

/// Turns collection on and off, for a capture range, a time window and a pause, and writes the pauses.
///
/// A capture range switches the trace. The others choose what is kept, and switch the trace only in a long pause.
/// Every switch is made on a thread of the program. Starting PC sampling and stopping anything need an idle GPU. Its
/// work may be waiting for the very thread that asks, so our wait has a limit, and a switch that is still due after it
/// is made when one of the program's own waits leaves the GPU idle.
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

    /// Called just before the trace goes on or off. Set it before start().
    std::function<void(bool on)> onTraceSwitched = [](bool) {};

    /// Called on the thread that is about to make a switch. Set it before start().
    std::function<void()> beforeSwitch = [] {};

    /// Call it while the GPU is idle and no context is sampled yet.
    Status start();

    /// Call it often, from a timer.
    void poll();

    /// Call it on a thread of the program, outside CUPTI's callbacks, when NVTX may have moved the finder.
    void followFinder();

    /// False in a pause, and outside the time window until shortly before it.
    bool keepsRecordsSoon() const { return m_keepsSoon; }

    /// Whether nothing is to be kept for so long that the trace should be off.
    bool isInLongPause() const { return m_inLongPause; }

    /// Whether CUPTI has hooks in the program that nothing needs for now.
    bool wantsToDetach();
    void noteDetached() { m_hasTraced = false; }

    /// For the capture plan.
    void wantSamples(bool wanted);
    bool isSampling();

    /// Whether the timer has asked for a switch. `Now` means that work would otherwise be missed.
    enum class Due : std::uint8_t { No, Soon, Now };
    Due due();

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
    bool wantsTrace() const { return m_window.isInRange() && !m_inLongPause; }
    void updateDue();
    const char* whyTraceStaysOn() const;
    void updateLongPause();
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
    std::atomic<bool> m_hasTraced = false; ///< Since CUPTI was attached.
    std::atomic<bool> m_due = false;
    std::atomic<bool> m_resumed = false;
    std::atomic<bool> m_retired = false;
    std::atomic<bool> m_keepsSoon = false;
    std::atomic<bool> m_inLongPause = false;
    std::atomic<TimeNs> m_untracedSinceNs = 0;

    std::mutex m_mutex; ///< Guards what follows, and is held during a switch.
    TimeNs m_pausedSinceNs;
    TimeNs m_lastKeptNs = 0;
    bool m_keeps = false;
    bool m_hasFollowed = false;
    bool m_samplerOn = false;
    bool m_wantsSamples = true;
    bool m_keepsSamples = false;
};

} // namespace wg
