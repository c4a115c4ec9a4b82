#include "core/capture/counters/counter_collector.h"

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
constexpr DurationNs betweenProgressNs = 2 * second;
constexpr std::chrono::milliseconds holderPatience(200);
constexpr int emptyResultsTolerated = 2;

/// Whether the program is held at this thread's present launch.
thread_local bool heldHere = false;

std::string labelOf(const std::string& symbol)
{
    return shortName(demangle(symbol));
}

Result<std::unique_ptr<CounterBackend>> makeBackend(CollectContext& context, std::uint32_t device)
{
    WG_TRY(context.claim(device));
    const auto chip = MetricHost::chipOf(context.cupti, device);
    WG_TRY(chip);
    const std::string chosen = environmentValue("WARPGLASS_COUNTER_API");
    if (chosen != "range") {
        auto session = makeSessionBackend(context.cupti, *chip, context.settings.metrics);
        if (session || !chosen.empty() || context.cupti.version < 130000)
            return session;
    }
    return makeRangeBackend(context.cupti, *chip, context.settings.metrics);
}

} // namespace

CounterCollector::CounterCollector(CollectContext& context, ActivityTrace& trace, PcSampler* sampler)
    : m_context(context), m_trace(trace), m_sampler(sampler), m_safety(context), m_plan(context.settings),
      m_results(context, trace)
{
    if (!context.cupti.canStopTracing()) { // Both switch the trace at each launch.
        m_plan.forgo(Action::Pass);
        m_plan.forgo(Action::CountInstructions);
        context.out.notice("passes-unavailable", "Counters come from replays only, and instructions are not counted, "
                                                 "because that can deadlock CUPTI 13.0 before Update 1. " +
                                                     cuptiRemedy(13) + '.');
    }
    onLaunch(context.subscription,
             [this](const LaunchCall& launch) { launch.entering() ? entering(launch) : leaving(launch); });
    onOtherWork(context.subscription, [this](const CUpti_CallbackData& call, OtherWork kind) {
        const bool keepsRound = kind == OtherWork::Graph && m_round != 0; // It runs as usual between measured launches.
        passGate(call, kind == OtherWork::Graph, kind != OtherWork::Memory && !keepsRound);
    });
    m_waits.add(afterWait(context.subscription, [this](CUcontext) {
        const std::scoped_lock lock(m_planMutex);
        m_plan.waited();
    }));
    m_waits.set(true);
    context.subscription.onResource(CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING,
                                    [this](const CUpti_ResourceData&) { release(); });
}

void CounterCollector::passGate(const CUpti_CallbackData& call, bool launches, bool freesHardware)
{
    // CUPTI puts off the real work of restarting PC sampling, about 90 ms, to the next launch. That is our time too.
    thread_local TimeNs restartingSinceNs = 0;
    if (call.callbackSite == CUPTI_API_ENTER) {
        if (freesHardware)
            releaseAlone();
        m_gate.enter();
        if (freesHardware)
            release();
        if (launches && !m_context.launchGate.isCapturingStream() && m_samplingRestarts.exchange(false))
            restartingSinceNs = wallClockNs();
        return;
    }
    m_gate.leave();
    if (launches && restartingSinceNs != 0)
        writePause(std::exchange(restartingSinceNs, 0), "Restarting PC sampling", Action::Replay);
}

CounterPlan::Decision CounterCollector::decide(const LaunchCall& launch)
{
    // Synchronising, as each action must, would invalidate a stream capture on any thread.
    const CUpti_CallbackData& call = launch.call;
    if (m_failed || !isWanted() || m_context.launchGate.isCapturingStream() || !call.symbolName || !call.context)
        return {};
    const bool isChosen = m_context.settings.device < 0 || m_context.isChosen(m_context.deviceOf(call.context));
    const std::uint32_t name = m_context.out.string(call.symbolName);
    const auto& [x, y, z] = launch.grid;
    const auto& [u, v, w] = launch.block;
    const std::scoped_lock lock(m_planMutex);
    if (!isChosen)
        return {.keepsHardware = m_plan.isInRound()};
    return m_plan.decide({launch.function,
                          call.symbolName,
                          {x, y, z, u, v, w, launch.dynamicSharedBytes},
                          launch.cooperative,
                          call.context,
                          name,
                          steadyClockNs()});
}

void CounterCollector::entering(const LaunchCall& launch)
{
    const CounterPlan::Decision decision = decide(launch);
    if (decision.newReason)
        passOver(launch.call.symbolName, decision.newReason);
    if (decision.action != Action::None && m_gate.close(gatePatienceNs)) {
        m_launchMutex.lock();
        try {
            heldHere = !m_context.launchGate.isCapturingStream() && isWanted() && hold(launch, decision);
        } catch (...) {
            noteCaughtException("starting the counters"); // The gate must open all the same.
        }
        if (heldHere)
            return;
        m_launchMutex.unlock();
        m_gate.open();
    } else if (decision.action != Action::None) {
        passOver(launch.call.symbolName, "another thread was inside a long CUDA call");
    }
    // Ending a round waits for the GPU, whose work may be waiting for this launch.
    passGate(launch.call, true,
             !decision.keepsHardware && (m_round == 0 || m_context.gpuWait.untilIdle(m_safety.patienceNs())));
}

void CounterCollector::leaving(const LaunchCall& launch)
{
    if (!heldHere || !m_held || m_held->correlation != launch.call.correlationId)
        return passGate(launch.call, true, false);
    heldHere = false;
    const std::unique_ptr<WorkGate, void (*)(WorkGate*)> reopen(&m_gate, [](WorkGate* gate) { gate->open(); });
    const std::scoped_lock lock(std::adopt_lock, m_launchMutex);
    const HeldLaunch held = *std::exchange(m_held, std::nullopt);
    const bool launched = hasSucceeded(launch.call);
    if (held.decision.action == Action::Check)
        return finishCheck(held);
    if (held.decision.action == Action::Replay)
        finishReplay(held, launched);
    else if (held.decision.action == Action::Pass)
        finishPass(held, launched);
    else
        finishInstructions(held, launched);
    endPause(held);
}

CounterCollector::Gpu& CounterCollector::gpuOf(std::uint32_t device)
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

bool CounterCollector::awaitIdle(const HeldLaunch& held)
{
    const bool hadLateWork = m_context.gpuWait.hasLateWork();
    const char* refusal = nullptr;
    if (!m_context.gpuWait.untilIdle(m_safety.patienceNs()))
        refusal = "earlier work was still running, and may have been waiting for this launch";
    else if (!m_gate.seal())
        refusal = "other threads needed the GPU while earlier work was still running";
    if (!refusal)
        return true;
    const std::scoped_lock lock(m_planMutex);
    if (hadLateWork && held.decision.action == Action::Check && held.decision.launch > 0)
        return false; // That cost no time, so it can be tried again.
    const char* exclusion = m_context.settings.launchCount == 0 ? m_plan.failed(held.decision) : nullptr;
    passOver(held.symbol, exclusion ? exclusion : refusal);
    return false;
}

bool CounterCollector::hold(const LaunchCall& launch, CounterPlan::Decision decision)
{
    const CUpti_CallbackData& call = launch.call;
    const char* refusal = decision.action == Action::Replay ? m_safety.refusal(launch) : nullptr;
    if (refusal)
        passOver(call.symbolName, refusal);
    if (const std::scoped_lock lock(m_planMutex); refusal)
        decision.action = m_plan.insteadOfReplay(decision);
    else if (decision.action == Action::Pass && !m_plan.isDue(decision.turn))
        decision.action = Action::None;
    HeldLaunch held{decision, call.symbolName, call.correlationId, call.context};
    // The wait for queued work is the program's own time, so the pause begins after it.
    if (decision.action == Action::None || !awaitIdle(held))
        return false;
    if (decision.action == Action::Check) {
        if (!decision.keepsHardware)
            handBack();
        m_trace.flush(); // How long to wait depends on its earlier launches.
        followTrace();
        m_held = std::move(held);
        return true;
    }
    setWatched(held.symbol);
    const bool idle = m_context.driver.ctxSynchronize() == CUDA_SUCCESS;
    held.pausedNs = wallClockNs();
    held.gpu = &gpuOf(m_context.deviceOf(call.context));
    if (idle && held.gpu->backend) {
        takeHardware(held);
        const Status started = beginMeasuring(held);
        if (started) {
            m_held = std::move(held);
            return true;
        }
        fail(held, started.error());
    }
    endPause(held);
    return false;
}

void CounterCollector::takeHardware(const HeldLaunch& held)
{
    const CounterPlan::Decision& decision = held.decision;
    if (m_holder.context != held.context)
        handBack();
    else if (decision.action != Action::Pass || decision.turn.round != m_round)
        endRound(false);
    if (decision.action != std::exchange(m_lastAction, decision.action) && m_holding)
        m_holder.gpu->backend->release();
    if (m_sampler && !m_holding)
        m_sampler->suspend(held.context);
    m_holder = {held.context, held.gpu};
    m_holding = true;
}

Status CounterCollector::beginMeasuring(const HeldLaunch& held)
{
    const CounterPlan::Turn& turn = held.decision.turn;
    CounterBackend& backend = *held.gpu->backend;
    Counted counted = Counted::Patched;
    if (held.decision.action == Action::Replay) {
        WG_TRY(backend.beginReplay(held.context));
        counted = Counted::Replayed;
    } else if (held.decision.action == Action::CountInstructions) {
        WG_TRY(m_trace.setSerial(true));
        WG_TRY(instruction_counter::begin(m_context.cupti, held.context, m_context.deviceOf(held.context)));
    } else {
        PassCounter* passes = backend.passCounter();
        if (!passes)
            return Error{"they need CUPTI's Profiler API, and only its range profiler is in use"};
        if (m_round == 0)
            WG_TRY(passes->beginRound(held.context, turn.launches));
        m_round = turn.round;
        WG_TRY(m_trace.setSerial(true));
        WG_TRY(passes->beginLaunch());
        counted = turn.pass < passes->unpatchedPasses() ? Counted::Once : Counted::Patched;
        m_results.addToRound(held.decision, held.correlation, counted == Counted::Patched);
    }
    m_context.notes.add({.correlation = held.correlation, .counted = counted});
    return {};
}

void CounterCollector::fail(const HeldLaunch& held, const Error& error)
{
    const Action action = held.decision.action;
    std::ignore = m_trace.setSerial(false);
    if (action == Action::Replay ||
        (action == Action::Pass && !held.gpu->hasMeasured && held.gpu->backend->passCounter()))
        return giveUp(*held.gpu, error);
    handBack();
    if (action == Action::Pass)
        m_context.out.notice(
            "passes-unavailable",
            "Later counters come from replays only, because passes in a loop failed: " + error.message + '.');
    else
        m_context.out.notice("instructions-unavailable",
                             "Instructions are not counted, because " + error.message + '.');
    const std::scoped_lock lock(m_planMutex);
    m_plan.forgo(action);
}

void CounterCollector::finishCheck(const HeldLaunch& held)
{
    std::unique_lock lock(m_planMutex);
    const DurationNs patienceNs = m_plan.patienceOfCheckNs(held.decision);
    lock.unlock();
    const bool ended = m_context.gpuWait.untilIdle(patienceNs);
    m_trace.flush(); // So that even a short program's kernels can be ranked.
    followTrace();
    lock.lock();
    if (ended)
        return m_plan.succeeded(held.decision);
    if (const char* exclusion = m_plan.failed(held.decision)) {
        m_safety.noteWaitingKernel();
        passOver(held.symbol, exclusion);
    }
}

void CounterCollector::finishReplay(const HeldLaunch& held, bool launched)
{
    Gpu& gpu = *held.gpu;
    const auto values = gpu.backend->endReplay();
    m_context.driver.ctxSynchronize();
    m_results.addReplay(gpu, held.decision.launch, held.pausedNs, values ? *values : std::vector<double>());
    followTrace();
    if (launched && values && !values->empty()) {
        gpu.hasMeasured = true;
        m_whyEmpty.reset();
        const std::scoped_lock lock(m_planMutex);
        m_plan.succeeded(held.decision, std::isfinite(values->front()) ? std::llround(values->front()) : 0);
    } else if (launched) {
        passOver(held.symbol, values ? "CUPTI returned no counters for it" : values.error().message);
        noteEmpty(gpu, values ? std::nullopt : std::optional(values.error()));
        if (gpu.emptyResults >= emptyResultsTolerated)
            giveUp(gpu, *m_whyEmpty);
    }
}

void CounterCollector::noteEmpty(Gpu& gpu, const std::optional<Error>& error)
{
    if (gpu.hasMeasured)
        return;
    ++gpu.emptyResults;
    m_whyEmpty = error.value_or(Error{"CUPTI " + m_context.cupti.release() + " returned no ranges. " +
                                      cuptiRemedy(m_context.settings.driverVersion / 1000)});
}

void CounterCollector::finishInstructions(const HeldLaunch& held, bool launched)
{
    const bool ran = m_context.driver.ctxSynchronize() == CUDA_SUCCESS && launched;
    auto counts = instruction_counter::end(m_context.cupti, held.context, m_context.deviceOf(held.context));
    const Status traced = m_trace.setSerial(false);
    if (ran && counts && counts->empty())
        counts = Error{"CUPTI " + m_context.cupti.release() + " counted none in a kernel that ran. " +
                       cuptiRemedy(m_context.settings.driverVersion / 1000)};
    m_results.addInstructions(held.correlation, counts ? *counts : instruction_counter::Counts());
    if (!counts || !traced)
        return fail(held, counts ? traced.error() : counts.error());
    const std::scoped_lock lock(m_planMutex);
    m_plan.succeeded(held.decision);
}

void CounterCollector::finishPass(const HeldLaunch& held, bool launched)
{
    const bool ran = m_context.driver.ctxSynchronize() == CUDA_SUCCESS && launched;
    const Status ended = held.gpu->backend->passCounter()->endLaunch();
    const Status traced = m_trace.setSerial(false);
    if (!ran || !ended || !traced) {
        m_results.dropRound(); // Later launches may have taken the places of others.
        return ran ? fail(held, ended ? traced.error() : ended.error()) : endRound(false);
    }
    std::unique_lock lock(m_planMutex);
    m_plan.succeeded(held.decision);
    lock.unlock();
    const CounterPlan::Turn& turn = held.decision.turn;
    if (turn.index + 1 == turn.launches && turn.pass + 1 == held.gpu->backend->passes())
        endRound(true);
}

void CounterCollector::endRound(bool isComplete)
{
    const std::uint64_t round = m_round.exchange(0);
    if (round == 0)
        return;
    Gpu& gpu = *m_holder.gpu;
    gpu.backend->release();
    if (const Result<bool> hasValues = m_results.writeRound(gpu); hasValues && *hasValues) {
        gpu.hasMeasured = true;
        m_whyEmpty.reset();
    } else {
        noteEmpty(gpu, hasValues ? std::nullopt : std::optional(hasValues.error()));
    }
    const std::scoped_lock lock(m_planMutex);
    m_plan.endRound(round, isComplete);
}

void CounterCollector::endPause(const HeldLaunch& held)
{
    const Action action = held.decision.action;
    const std::uint32_t passes = held.gpu->backend ? held.gpu->backend->passes() : 0;
    writePause(held.pausedNs,
               action == Action::Pass
                   ? "Counter pass " + std::to_string(held.decision.turn.pass + 1) + " of " + std::to_string(passes)
                   : (action == Action::Replay ? "Replaying " : "Counting the instructions of ") + labelOf(held.symbol),
               action);
    setWatched({});
}

void CounterCollector::followTrace()
{
    m_results.writeLaunches();
    const std::scoped_lock lock(m_planMutex);
    m_plan.addTimes(m_context.usageForCounters.take());
}

void CounterCollector::stop(DurationNs patienceNs)
{
    m_stopped = true;
    if (const std::scoped_lock lock(m_planMutex); m_plan.matchedNothing())
        m_context.out.notice("no-kernel-matched", "A process has no counters, because --kernels matched none of its "
                                                  "kernels. `warpglass report --section kernels` lists their names.");
    else if (m_plan.ranOutOfTime())
        m_context.out.notice("replay-budget",
                             "Replays used up their time, so some kernels have no counters. Raise "
                             "--replay-budget, or narrow the run with --kernels, --metrics or --delay.");
    if (heldHere)
        return;
    const std::unique_lock lock(m_launchMutex, std::chrono::nanoseconds(patienceNs));
    if (!lock)
        return m_context.out.notice(
            "replay-lost-records", "A launch is missing, because the capture ended during its replay or counter pass.");
    endRound(false);
    if (m_whyEmpty && !m_failed)
        m_context.out.notice("counters-unavailable", "There are no counters, because " + m_whyEmpty->message +
                                                         ". The rest of the run is whole.");
}

/// Other threads' launches must not race the restart of the sampler. One that is in a long call is not waited for.
void CounterCollector::releaseAlone()
{
    if (!m_holding || !m_gate.close(releasePatienceNs))
        return;
    const std::unique_ptr<WorkGate, void (*)(WorkGate*)> reopen(&m_gate, [](WorkGate* gate) { gate->open(); });
    release();
}

void CounterCollector::release()
{
    if (!m_holding || heldHere)
        return;
    const std::unique_lock lock(m_launchMutex, holderPatience);
    const TimeNs sinceNs = wallClockNs();
    if (!lock || !m_holding)
        return;
    handBack();
    writePause(sinceNs, "Freeing the counters", m_lastAction);
}

void CounterCollector::handBack()
{
    endRound(false);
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

void CounterCollector::setWatched(const std::string& symbol)
{
    const std::scoped_lock lock(m_planMutex);
    m_watchedSymbol = symbol;
    m_watchedSinceNs = symbol.empty() ? 0 : steadyClockNs();
}

void CounterCollector::writePause(TimeNs sinceNs, const std::string& name, Action action)
{
    const DurationNs pauseNs = wallClockNs() - sinceNs;
    m_context.writePause({sinceNs, sinceNs + pauseNs}, name, static_cast<std::uint32_t>(gettid()));
    const std::scoped_lock lock(m_planMutex);
    m_plan.spend(action, pauseNs);
    m_pausedNs += pauseNs;
    m_latestPause = name;
}

void CounterCollector::giveUp(Gpu& gpu, const Error& error)
{
    handBack();
    gpu.backend.reset();
    m_failed = true;
    m_context.out.notice("counters-unavailable", std::string(gpu.hasMeasured ? "Later kernels have" : "A process has") +
                                                     " no counters, because " + error.message +
                                                     ". The rest of the run is whole.");
}

void CounterCollector::passOver(std::string_view symbol, std::string reason)
{
    m_context.out.writeOne(UnmeasuredRecord{m_context.out.string(symbol), std::move(reason)});
}

void CounterCollector::watch()
{
    const DurationNs limitNs = m_context.settings.replayTimeoutNs;
    const std::scoped_lock lock(m_planMutex);
    if (m_pausedNs - m_reportedNs >= betweenProgressNs) {
        m_reportedNs = m_pausedNs;
        m_context.out.writeOne(ProgressRecord{"counters have held the program for " +
                                              std::to_string(m_pausedNs / second) + " s so far: " + m_latestPause});
    }
    if (m_watchedSinceNs == 0 || steadyClockNs() - m_watchedSinceNs < limitNs)
        return;
    m_watchedSinceNs = 0;
    m_context.out.notice("replay-stuck",
                         "The measured launch of " + labelOf(m_watchedSymbol) + " has not returned after " +
                             std::to_string(limitNs / second) +
                             " s. If it waits for another kernel, the host or another process, it never will: stop the "
                             "program, and leave it out with --exclude-kernels.",
                         Severity::Error);
}

} // namespace wg
