#include "core/capture/counters/counter_hardware.h"

#include "core/base/system/process.h"
#include "core/base/text.h"
#include "core/capture/counters/metric_host.h"

#include <algorithm>
#include <cmath>

namespace wg {
namespace {

constexpr int emptyResultsTolerated = 2;

/// A process can use only one of the two interfaces, so its first capture decides. The range profiler cannot take
/// passes, but it is quicker from one replay to the next.
Result<std::unique_ptr<CounterBackend>> makeBackend(CollectContext& context, std::uint32_t device)
{
    WG_TRY(context.claim(device));
    const auto chip = MetricHost::chipOf(context.cupti, device);
    WG_TRY(chip);
    const std::string chosen = environmentValue("WARPGLASS_COUNTER_API");
    const bool mayUseRange = chosen.empty() ? context.cupti.canUseRangeProfiler() : chosen == "range";
    static const bool prefersRange = mayUseRange && (context.settings.launchCount != 0 || !chosen.empty());
    if (!prefersRange) {
        auto session = makeSessionBackend(context.cupti, *chip, context.settings.metrics);
        if (session || !mayUseRange)
            return session;
    }
    return makeRangeBackend(context.cupti, *chip, context.settings.metrics);
}

} // namespace

CounterHardware::Gpu& CounterHardware::gpuOf(std::uint32_t device)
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

bool CounterHardware::begin(const Launch& launch)
{
    Gpu& gpu = gpuOf(m_context.deviceOf(launch.context));
    if (!gpu.backend)
        return false;
    take(launch, gpu);
    const Status started = beginMeasuring(launch);
    if (!started)
        fail(launch.decision.action, started.error());
    return static_cast<bool>(started);
}

void CounterHardware::take(const Launch& launch, Gpu& gpu)
{
    const CounterPlan::Decision& decision = launch.decision;
    if (m_holder != launch.context)
        release();
    else if (decision.action != Action::Pass || decision.turn.round != m_round)
        endRound(false);
    if (decision.action != std::exchange(m_lastAction, decision.action) && isHeld())
        gpu.backend->release();
    // The trace is the whole process's, and cannot be switched while any context is sampled.
    const bool switchesTrace = decision.action != Action::Replay;
    for (CUcontext context : !m_sampler      ? std::vector<CUcontext>()
                             : switchesTrace ? m_sampler->contexts()
                                             : std::vector{launch.context}) {
        if (std::ranges::count(m_suspended, context) > 0)
            continue;
        m_sampler->suspend(context);
        m_suspended.push_back(context);
    }
    m_gpu = &gpu;
    m_passes = gpu.backend->passes();
    m_holder = launch.context;
}

Status CounterHardware::beginMeasuring(const Launch& launch)
{
    const CounterPlan::Turn& turn = launch.decision.turn;
    CounterBackend& backend = *m_gpu->backend;
    Counted counted = Counted::Patched;
    if (launch.decision.action == Action::Replay) {
        WG_TRY(backend.beginReplay(launch.context));
        counted = Counted::Replayed;
    } else if (launch.decision.action == Action::CountInstructions) {
        WG_TRY(m_trace.setSerial(true));
        WG_TRY(instruction_counter::begin(m_context.cupti, launch.context, m_context.deviceOf(launch.context)));
    } else {
        PassCounter* passes = backend.passCounter();
        if (!passes)
            return Error{"they need CUPTI's Profiler API, and this process uses its range profiler"};
        if (!isInRound())
            WG_TRY(passes->beginRound(launch.context, turn.launches));
        m_round = turn.round;
        WG_TRY(m_trace.setSerial(true));
        WG_TRY(passes->beginLaunch());
        counted = turn.pass < passes->unpatchedPasses() ? Counted::Once : Counted::Patched;
        m_results.addToRound(launch.decision, launch.correlation, counted == Counted::Patched);
    }
    m_context.notes.add({.correlation = launch.correlation, .counted = counted});
    return {};
}

std::optional<DurationNs> CounterHardware::finish(const Launch& launch, bool launched)
{
    if (launch.decision.action == Action::Replay)
        return finishReplay(launch, launched);
    const bool ran = m_context.driver.ctxSynchronize() == CUDA_SUCCESS && launched;
    const bool isDone =
        launch.decision.action == Action::Pass ? finishPass(launch, ran) : finishInstructions(launch, ran);
    return isDone ? std::optional<DurationNs>(0) : std::nullopt;
}

std::optional<DurationNs> CounterHardware::finishReplay(const Launch& launch, bool launched)
{
    const auto values = m_gpu->backend->endReplay();
    m_context.driver.ctxSynchronize();
    m_results.addReplay(*m_gpu, launch.decision.launch, launch.pausedNs, values ? *values : std::vector<double>());
    if (!launched)
        return std::nullopt;
    noteResult(values && !values->empty(), values ? std::nullopt : std::optional(values.error()));
    if (values && !values->empty())
        return std::isfinite(values->front()) ? std::llround(values->front()) : 0;
    passOver(m_context.out, launch.symbol, values ? "CUPTI returned no counters for it" : values.error().message);
    if (m_whyEmpty && m_gpu->emptyResults >= emptyResultsTolerated)
        giveUp(*m_gpu, Error(*m_whyEmpty));
    return std::nullopt;
}

void CounterHardware::noteResult(bool hasValues, const std::optional<Error>& error)
{
    m_gpu->hasMeasured = m_gpu->hasMeasured || hasValues;
    if (m_gpu->hasMeasured)
        return m_whyEmpty.reset();
    ++m_gpu->emptyResults;
    m_whyEmpty = error.value_or(Error{"CUPTI " + m_context.cupti.release() + " returned no ranges. " +
                                      cuptiRemedy(m_context.settings.driverVersion / 1000)});
}

bool CounterHardware::finishInstructions(const Launch& launch, bool ran)
{
    auto counts = instruction_counter::end(m_context.cupti, launch.context, m_context.deviceOf(launch.context));
    const Status traced = m_trace.setSerial(false);
    if (ran && counts && counts->empty())
        counts = Error{"CUPTI " + m_context.cupti.release() + " counted none in a kernel that ran. " +
                       cuptiRemedy(m_context.settings.driverVersion / 1000)};
    m_results.addInstructions(launch.correlation, counts ? *counts : instruction_counter::Counts());
    if (ran && (!counts || !traced))
        fail(Action::CountInstructions, counts ? traced.error() : counts.error());
    return ran && counts && traced;
}

bool CounterHardware::finishPass(const Launch& launch, bool ran)
{
    const Status ended = m_gpu->backend->passCounter()->endLaunch();
    const Status traced = m_trace.setSerial(false);
    if (!ran || !ended || !traced) {
        m_results.dropRound(); // Later launches would take the places of others.
        ran ? fail(Action::Pass, ended ? traced.error() : ended.error()) : endRound(false);
        return false;
    }
    if (const CounterPlan::Turn& turn = launch.decision.turn;
        turn.index + 1 == turn.launches && turn.pass + 1 == m_passes)
        endRound(true);
    return true;
}

void CounterHardware::endRound(bool isComplete)
{
    const std::uint64_t round = m_round.exchange(0);
    if (round == 0)
        return;
    m_gpu->backend->release();
    writeRound();
    onRoundEnded(round, isComplete);
}

void CounterHardware::writeRound()
{
    const Result<bool> hasValues = m_results.writeRound(*m_gpu);
    noteResult(hasValues && *hasValues, hasValues ? std::nullopt : std::optional(hasValues.error()));
}

void CounterHardware::release()
{
    endRound(false);
    CUcontext holder = m_holder.exchange(nullptr);
    if (!holder)
        return;
    m_gpu->backend->release();
    for (CUcontext context : std::exchange(m_suspended, {})) {
        m_sampler->resume(context, context != holder || m_gpu->hasMeasured);
        m_samplingRestarts = true;
    }
}

void CounterHardware::stop(DurationNs patienceNs, bool isExiting)
{
    if (isExiting && isInRound() && !m_trace.awaitWork(patienceNs)) {
        m_round = 0;
        m_holder = nullptr;
        writeRound();
    }
    endRound(false);
    if (m_whyEmpty && !m_failed)
        m_context.out.notice("counters-unavailable", "There are no counters, because " + m_whyEmpty->message +
                                                         ". The rest of the run is whole.");
}

void CounterHardware::fail(Action action, const Error& error)
{
    std::ignore = m_trace.setSerial(false);
    if (action == Action::Replay || (action == Action::Pass && !m_gpu->hasMeasured && m_gpu->backend->passCounter()))
        return giveUp(*m_gpu, error);
    release();
    if (action == Action::Pass)
        m_context.out.notice(
            "passes-unavailable",
            "Later counters come from replays only, because passes in a loop failed: " + error.message + '.');
    else
        m_context.out.notice("instructions-unavailable",
                             "Instructions are not counted, because " + error.message + '.');
    onUnavailable(action);
}

void CounterHardware::giveUp(Gpu& gpu, const Error& error)
{
    release();
    gpu.backend.reset();
    m_failed = true;
    m_context.out.notice("counters-unavailable", std::string(gpu.hasMeasured ? "Later kernels have" : "A process has") +
                                                     " no counters, because " + error.message +
                                                     ". The rest of the run is whole.");
}

} // namespace wg
