#include "core/capture/counters/counter_replay.h"

#include "core/base/caught_exceptions.h"
#include "core/base/process.h"
#include "core/base/symbol_names.h"
#include "core/base/text.h"
#include "core/capture/counters/metric_host.h"

#include <cmath>
#include <unistd.h>

namespace wg {
namespace {

constexpr DurationNs gatePatienceNs = 5 * second;
constexpr DurationNs releasePatienceNs = 50 * millisecond;
constexpr std::chrono::milliseconds holderPatience(200);
constexpr int emptyReplaysTolerated = 2;

/// Whether this thread's present launch is being replayed.
thread_local bool replayingHere = false;

std::string labelOf(const std::string& symbol)
{
    return shortName(demangle(symbol));
}

ReplayPlan::Launch planned(const LaunchCall& launch)
{
    const auto& [x, y, z] = launch.grid;
    const auto& [u, v, w] = launch.block;
    return {launch.function, launch.call.symbolName, {x, y, z, u, v, w, launch.dynamicSharedBytes}, launch.cooperative};
}

Result<std::unique_ptr<ReplayBackend>> makeBackend(CollectContext& context, std::uint32_t device)
{
    WG_TRY(context.claim(device));
    const auto chip = MetricHost::chipOf(context.cupti, device);
    WG_TRY(chip);
    const std::string chosen = environmentValue("WARPGLASS_COUNTER_API");
    const bool useRange = chosen.empty() ? context.cupti.version >= 130000 : chosen == "range";
    return (useRange ? makeRangeBackend : makeSessionBackend)(context.cupti, *chip, context.settings.metrics);
}

} // namespace

CounterReplay::CounterReplay(CollectContext& context, ActivityTrace& trace, PcSampler* sampler)
    : m_context(context), m_trace(trace), m_sampler(sampler), m_safety(context), m_plan(context.settings)
{
    onLaunch(context.subscription,
             [this](const LaunchCall& launch) { launch.entering() ? entering(launch) : leaving(launch); });
    onOtherWork(context.subscription, [this](const CUpti_CallbackData& call, OtherWork kind) {
        passGate(call, kind == OtherWork::Graph, kind != OtherWork::Memory);
    });
    context.subscription.onResource(CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING,
                                    [this](const CUpti_ResourceData&) { release(); });
}

void CounterReplay::passGate(const CUpti_CallbackData& call, bool launches, bool endsReplays)
{
    // CUPTI puts off the real work of restarting PC sampling, about 90 ms, to the next launch. That is our time too.
    thread_local TimeNs restartingSinceNs = 0;
    if (call.callbackSite == CUPTI_API_ENTER) {
        if (endsReplays)
            releaseAlone();
        m_gate.enter();
        if (endsReplays)
            release();
        if (launches && !m_context.launchGate.isCapturingStream() && m_samplingRestarts.exchange(false))
            restartingSinceNs = wallClockNs();
        return;
    }
    m_gate.leave();
    if (launches && restartingSinceNs != 0)
        writePause(std::exchange(restartingSinceNs, 0), "Restarting PC sampling");
}

ReplayPlan::Decision CounterReplay::decide(const LaunchCall& launch)
{
    // Synchronising, as a replay must, would invalidate a stream capture on any thread.
    const CUpti_CallbackData& call = launch.call;
    if (m_failed || !isWanted() || m_context.launchGate.isCapturingStream() || !call.symbolName || !call.context ||
        (m_context.settings.device >= 0 && !m_context.isChosen(m_context.deviceOf(call.context))))
        return {};
    const std::scoped_lock lock(m_planMutex);
    return m_plan.decide(planned(launch));
}

void CounterReplay::entering(const LaunchCall& launch)
{
    const ReplayPlan::Decision decision = decide(launch);
    if (decision.newReason)
        passOver(launch.call.symbolName, decision.newReason);
    if (decision.replay && m_gate.close(gatePatienceNs)) {
        m_replayMutex.lock();
        try {
            replayingHere = !m_context.launchGate.isCapturingStream() && isWanted() && begin(launch, decision.launch);
        } catch (...) {
            noteCaughtException("starting a replay"); // The gate must open all the same.
        }
        if (replayingHere)
            return;
        m_replayMutex.unlock();
        m_gate.open();
    } else if (decision.replay) {
        passOver(launch.call.symbolName, "another thread was inside a long CUDA call");
    }
    passGate(launch.call, true, !decision.brief);
}

void CounterReplay::leaving(const LaunchCall& launch)
{
    if (!replayingHere || !m_replay || m_replay->correlation != launch.call.correlationId)
        return passGate(launch.call, true, false);
    replayingHere = false;
    const std::unique_ptr<WorkGate, void (*)(WorkGate*)> reopen(&m_gate, [](WorkGate* gate) { gate->open(); });
    const std::scoped_lock lock(std::adopt_lock, m_replayMutex);
    finish(*std::exchange(m_replay, std::nullopt), launch);
}

CounterReplay::Gpu& CounterReplay::gpuOf(std::uint32_t device)
{
    const auto [entry, isNew] = m_gpus.try_emplace(device);
    Gpu& gpu = entry->second;
    if (!isNew)
        return gpu;
    auto backend = makeBackend(m_context, device);
    if (!backend) {
        giveUp(gpu, backend.error());
        return gpu;
    }
    gpu.backend = std::move(*backend);
    const MetricRequest& request = gpu.backend->request();
    for (const MetricRecord& metric : request.metrics)
        gpu.metricIds.push_back(m_context.out.define(metric));
    if (!request.missing.empty())
        m_context.out.notice("metric-unavailable",
                             "This GPU lacks " + join(request.missing, ", ") +
                                 ". `warpglass metrics` lists what it has. The other metrics were measured.");
    return gpu;
}

bool CounterReplay::begin(const LaunchCall& launch, std::uint64_t number)
{
    const CUpti_CallbackData& call = launch.call;
    Replay replay{call.symbolName, call.correlationId, number, call.context};
    // The wait for queued work is the program's own time, so the pause begins after it.
    const char* refusal = m_safety.refusal(launch);
    if (!refusal && !m_context.gpuWait.untilIdle(m_safety.patienceNs()))
        refusal = "earlier work was still running, and may have been waiting for this launch";
    if (!refusal && !m_gate.seal())
        refusal = "other threads needed the GPU while earlier work was still running";
    if (refusal) {
        passOver(replay.symbol, refusal);
        return false;
    }
    setWatched(replay.symbol);
    const bool idle = m_context.driver.ctxSynchronize() == CUDA_SUCCESS;
    replay.pausedNs = wallClockNs();
    replay.gpu = &gpuOf(m_context.deviceOf(call.context));
    if (idle && replay.gpu->backend) {
        if (m_holder.context != call.context)
            handBack();
        if (m_sampler)
            m_sampler->suspend(call.context);
        m_holder = {call.context, replay.gpu};
        m_holding = true;
        const Status started = replay.gpu->backend->begin(call.context);
        if (started) {
            m_context.notes.add({.correlation = call.correlationId, .replayed = true});
            m_replay = std::move(replay);
            return true;
        }
        giveUp(*replay.gpu, started.error());
    }
    endPause(replay);
    return false;
}

void CounterReplay::finish(const Replay& replay, const LaunchCall& launch)
{
    const bool launched = *static_cast<const CUresult*>(launch.call.functionReturnValue) == CUDA_SUCCESS;
    Gpu& gpu = *replay.gpu;
    auto values = gpu.backend->end();
    if (values)
        dropUnpatched(gpu.backend->request(), *values);
    // The launch's record never completes, and would hold back every later buffer. The GPU is idle, so this is safe.
    m_context.driver.ctxSynchronize();
    // Other contexts are not waited for: their work may be waiting for this thread's next launch.
    if (m_trace.flushForced() > 0)
        m_context.out.notice("replay-lost-records",
                             "Work that was queued on another GPU or context during a replay has no times. Use a "
                             "process for each GPU, or take the trace in a run without counters.");
    writeResults(replay, values ? *values : std::vector<double>());
    if (launched && values && !values->empty()) {
        gpu.hasMeasured = true;
        m_emptyReplay.reset();
        const std::scoped_lock lock(m_planMutex);
        m_plan.measured(planned(launch), std::isfinite(values->front()) ? std::llround(values->front()) : 0);
    } else if (launched) {
        passOver(replay.symbol, values ? "CUPTI returned no counters for it" : values.error().message);
        if (!gpu.hasMeasured) {
            m_emptyReplay = values ? Error{"CUPTI " + cuptiRelease(m_context.cupti.version) + " returned no ranges. " +
                                           cuptiRemedy(m_context.settings.driverVersion / 1000)}
                                   : values.error();
            if (++gpu.emptyReplays >= emptyReplaysTolerated)
                giveUp(gpu, *m_emptyReplay);
        }
    }
    endPause(replay);
}

void CounterReplay::dropUnpatched(const MetricRequest& request, std::vector<double>& values)
{
    if (!request.takeCheck(values))
        m_context.out.notice("counters-incomplete",
                             "The counters that need patched code (load efficiency, branches, floating-point "
                             "operations) are not measured, because CUPTI " +
                                 m_context.cupti.release() + " counted no instruction in a kernel that ran. " +
                                 cuptiRemedy(m_context.settings.driverVersion / 1000) + '.');
}

void CounterReplay::writeResults(const Replay& replay, const std::vector<double>& values)
{
    for (KernelRecord kernel : m_trace.takeReplayed()) {
        const TimeNs now = wallClockNs();
        const bool timed = kernel.startNs >= replay.pausedNs && kernel.durationNs >= 0;
        if (!values.empty() && std::isfinite(values[0])) {
            kernel.durationNs = std::clamp<DurationNs>(std::llround(values[0]), 0, now - replay.pausedNs);
            kernel.startNs = now - kernel.durationNs;
        } else if (!timed) {
            m_context.out.writeOne(LossRecord{replay.pausedNs, now, 1, LossCause::NoTimestamps});
            continue;
        }
        m_context.out.writeOne(kernel);
        if (!values.empty())
            m_context.out.writeOne(MeasurementRecord{kernel.startNs, kernel.shape, kernel.device, replay.launch,
                                                     replay.gpu->backend->passes(), replay.gpu->metricIds, values});
        return; // One launch ran, whatever the number of passes.
    }
}

void CounterReplay::endPause(const Replay& replay)
{
    writePause(replay.pausedNs, "Replaying " + labelOf(replay.symbol));
    setWatched({});
}

void CounterReplay::stop(DurationNs patienceNs)
{
    m_stopped = true;
    if (const std::scoped_lock lock(m_planMutex); m_plan.matchedNothing())
        m_context.out.notice("no-kernel-matched", "A process has no counters, because --kernels matched none of its "
                                                  "kernels. `warpglass report --section kernels` lists their names.");
    if (replayingHere)
        return;
    const std::unique_lock lock(m_replayMutex, std::chrono::nanoseconds(patienceNs));
    if (!lock)
        m_context.out.notice("replay-lost-records",
                             "A launch is missing, because the capture ended during its replay.");
    if (lock && m_emptyReplay && !m_failed)
        m_context.out.notice("counters-unavailable", "There are no counters, because " + m_emptyReplay->message +
                                                         ". The rest of the run is whole.");
}

/// Other threads' launches must not race the restart of the sampler. One that is in a long call is not waited for.
void CounterReplay::releaseAlone()
{
    if (!m_holding || !m_sampler || !m_gate.close(releasePatienceNs))
        return;
    const std::unique_ptr<WorkGate, void (*)(WorkGate*)> reopen(&m_gate, [](WorkGate* gate) { gate->open(); });
    release();
}

void CounterReplay::release()
{
    if (!m_holding || replayingHere)
        return;
    const std::unique_lock lock(m_replayMutex, holderPatience);
    const TimeNs sinceNs = wallClockNs();
    if (!lock || !m_holding)
        return;
    handBack();
    writePause(sinceNs, "Ending replays");
}

void CounterReplay::handBack()
{
    if (!m_holding.exchange(false))
        return;
    const Holder holder = std::exchange(m_holder, {});
    if (holder.gpu->backend)
        holder.gpu->backend->release();
    if (m_sampler) {
        m_sampler->resume(holder.context, holder.gpu->hasMeasured);
        m_samplingRestarts = true;
    }
}

void CounterReplay::setWatched(const std::string& symbol)
{
    const std::scoped_lock lock(m_planMutex);
    m_watchedSymbol = symbol;
    m_watchedSinceNs = symbol.empty() ? 0 : steadyClockNs();
}

void CounterReplay::writePause(TimeNs sinceNs, const std::string& name)
{
    const DurationNs pauseNs = wallClockNs() - sinceNs;
    m_context.writePause({sinceNs, sinceNs + pauseNs}, name, static_cast<std::uint32_t>(gettid()));
    const std::scoped_lock lock(m_planMutex);
    m_plan.spend(pauseNs);
    if (m_plan.isOverBudget())
        m_context.out.notice("replay-budget",
                             "Replays used up their time, so later kernels have no counters. Raise "
                             "--replay-budget, or narrow the run with --kernels, --metrics or --delay.");
}

void CounterReplay::giveUp(Gpu& gpu, const Error& error)
{
    handBack();
    gpu.backend.reset();
    m_failed = true;
    m_context.out.notice("counters-unavailable", std::string(gpu.hasMeasured ? "Later kernels have" : "There are") +
                                                     " no counters, because " + error.message +
                                                     ". The rest of the run is whole.");
}

void CounterReplay::passOver(std::string_view symbol, std::string reason)
{
    m_context.out.writeOne(UnmeasuredRecord{m_context.out.string(symbol), std::move(reason)});
}

void CounterReplay::watch()
{
    const DurationNs limitNs = m_context.settings.replayTimeoutNs;
    const std::scoped_lock lock(m_planMutex);
    if (m_watchedSinceNs == 0 || steadyClockNs() - m_watchedSinceNs < limitNs)
        return;
    m_watchedSinceNs = 0;
    m_context.out.notice("replay-stuck",
                         "The replay of " + labelOf(m_watchedSymbol) + " has not returned after " +
                             std::to_string(limitNs / second) +
                             " s. If it waits for another kernel, the host or another process, it never will: stop the "
                             "program, and leave it out with --exclude-kernels.",
                         Severity::Error);
}

} // namespace wg
