#include "core/capture/sampling/pc_sampler.h"

#include "core/base/system/process.h"
#include "core/capture/context/process_description.h"
#include "core/capture/cupti/launch_calls.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace wg {
namespace {

/// From the automatic period to the one that Nsight Compute takes for short kernels: 2^11 cycles on an H100.
constexpr std::uint32_t isolatedDoublings = 5;

/// Of the sample buffer. The rest is for the kernel that runs last.
constexpr double pacedFill = 0.2;

/// CUPTI decodes some 19 million a second on one core.
constexpr double sustainedSamplesPerNs = 0.005;

/// While CUPTI hands samples over it holds launches up, for about 0.5 µs a distinct PC: 10 ms for a step of ResNet-50.
/// The same PCs come again and again, so reading less often costs less in all.
constexpr DurationNs intervalPerReadTime = 30;
constexpr DurationNs longestIntervalNs = second;

/// The plan turns sampling off only once it has seen the samples.
constexpr DurationNs longestPlannedIntervalNs = 200 * millisecond;

} // namespace

PcSampler::PcSampler(CollectContext& context, std::function<bool()> isIdle)
    : m_context(context), m_isIdle(std::move(isIdle))
{
    Subscription& subscription = context.subscription;
    subscription.onResource(CUPTI_CBID_RESOURCE_CONTEXT_CREATED,
                            [this](const CUpti_ResourceData& resource) { contextCreated(resource.context); });
    subscription.onResource(CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING, [this](const CUpti_ResourceData& resource) {
        suspend(resource.context);
        if (const auto lock = lockFromCallback())
            m_targets.erase(resource.context);
    });

    // A new module can take the addresses of an unloaded one, whose samples must be drained first.
    subscription.onResource(CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING,
                            [this](const CUpti_ResourceData&) { m_moduleUnloaded = true; });
    subscription.onResource(CUPTI_CBID_RESOURCE_MODULE_LOADED, [this](const CUpti_ResourceData&) {
        if (!m_moduleUnloaded.exchange(false))
            return;
        if (const auto lock = lockFromCallback())
            drainAll();
    });

    m_waits.add(afterWait(subscription, [this](CUcontext waited) {
        if (m_failed && !m_context.settings.isolated)
            restartAfterWait(waited);
    }));
}

std::uint32_t PcSampler::automaticPeriodLog2(const DeviceRecord& device)
{
    // Setting a period is reported to break sampling on some Blackwell GPUs.
    if (device.computeMajor >= 10)
        return 0;
    constexpr std::uint64_t samplesPerMillisecond = 2000;
    const std::uint64_t cycles = std::uint64_t{device.smCount} * device.smClockKhz / samplesPerMillisecond;
    return std::clamp(static_cast<std::uint32_t>(std::bit_width(cycles)), 12U, 18U) - 1;
}

std::unique_lock<std::timed_mutex> PcSampler::lockFromCallback()
{
    std::unique_lock lock(m_mutex, std::chrono::seconds(2));
    if (!lock)
        m_context.out.notice("sampler-stalled",
                             "PC samples may be missing or under the wrong kernel, because reading them blocked the "
                             "sampler for seconds. Raise --sampling-period.");
    return lock;
}

bool PcSampler::claim(std::uint32_t device)
{
    const Status claimed = m_context.claim(device);
    if (!claimed) {
        m_lacksClaim = true;
        m_context.out.notice("hotspots-unavailable", "A process has no PC samples, because " + claimed.error().message +
                                                         ". Its trace is whole.");
    }
    return static_cast<bool>(claimed);
}

void PcSampler::claimWorkingGpus()
{
    for (auto at = m_targets.begin(); at != m_targets.end();) {
        Target& target = at->second;
        const bool isDue = target.awaitsWork && m_context.gpuUse.isInUse(target.device);
        const bool isClaimed = isDue && claim(target.device);
        target.awaitsWork = target.awaitsWork && !isClaimed;
        m_hasNewTargets = m_hasNewTargets || isClaimed;
        at = isDue && !isClaimed ? m_targets.erase(at) : std::next(at);
    }
}

void PcSampler::contextCreated(CUcontext context)
{
    const std::uint32_t device = m_context.deviceOf(context);
    const auto lock = lockFromCallback();
    if (!lock || m_stopped || !m_context.isChosen(device))
        return;
    if (std::any_of(m_targets.begin(), m_targets.end(), [&](const auto& t) { return t.second.device == device; })) {
        m_context.out.notice(
            "one-context-sampled",
            "The program has several contexts on one GPU. Only the first and its green contexts have PC samples.",
            Severity::Info);
        return;
    }
    // Ranks often make a context on GPU 0 by mistake, and would take its counters from the rank that works there.
    int gpus = 0;
    m_context.driver.deviceGetCount(&gpus);
    const bool awaitsWork = gpus > 1 && rankFromEnvironment() >= 0 && !m_context.settings.isolated;
    const DeviceRecord gpu = m_context.driver.describeDevice(device);
    std::uint32_t automatic = automaticPeriodLog2(gpu);
    if (m_context.settings.isolated && automatic != 0)
        automatic -= isolatedDoublings;
    const std::uint32_t chosen = m_context.settings.samplingPeriodLog2;
    Target target{.device = device,
                  .periodLog2 = chosen != 0 ? chosen : automatic,
                  .cyclesPerNs = std::max(1e-6 * gpu.smCount * gpu.smClockKhz, 1.0),
                  .tally = {m_context, device},
                  .awaitsWork = awaitsWork};
    begin(context, m_targets.try_emplace(context, std::move(target)).first->second);
}

void PcSampler::begin(CUcontext context, Target& target, bool wasOurs)
{
    if (target.session || target.suspendedForReplay || target.awaitsWork || !m_on || !claim(target.device))
        return;
    auto session =
        PcSamplingSession::start(m_context.cupti, context, {target.periodLog2, m_context.settings.isolated, wasOurs});
    if (!session)
        return giveUp(target, session.error());
    target.session = std::move(*session);
    target.tally.beginInterval();
    notePhase();
}

void PcSampler::notePhase()
{
    m_hasSession = std::ranges::any_of(m_targets, [](const auto& entry) { return entry.second.session != nullptr; });
    m_phases.update(m_hasSession && m_keeps);
}

void PcSampler::giveUp(Target& target, const Error& cause)
{
    target.session.reset();
    m_refused = true;
    notePhase();
    m_context.out.notice("hotspots-unavailable",
                         "There are no PC samples, because " + cause.message + ". The trace is whole.");
}

void PcSampler::finish(Target& target)
{
    if (!target.session)
        return;
    const Status drained = target.session->finish(tallyOf(target));
    if (!drained)
        fail(target, drained.error());
    target.tally.write(target.session->periodLog2());
    target.session.reset();
    notePhase();
    target.failed = false;
    m_failed = std::ranges::any_of(m_targets, [](const auto& entry) { return entry.second.failed; });
}

void PcSampler::fail(Target& target, const Error& cause)
{
    if (std::exchange(target.failed, true))
        return;
    m_failed = true;
    const std::string lost = "Some PC samples were lost, because " + cause.message;
    if (m_context.settings.isolated) {
        m_context.out.notice("samples-lost", lost + ". For a kernel of over 0.1 s, raise --sampling-period.");
        return;
    }
    // On Blackwell a period is a risk to the samples, but overflow after overflow would hold the program up.
    const int sustained = std::ilogb(target.cyclesPerNs / sustainedSamplesPerNs) + 1;
    const bool tooShort = std::cmp_less(target.session->periodLog2(), sustained);
    if (tooShort)
        target.periodLog2 = static_cast<std::uint32_t>(sustained);
    m_context.out.notice("samples-lost",
                         lost + ". Sampling restarts if the program then waits for the GPU" +
                             (tooShort ? ", every 2^" + std::to_string(sustained) +
                                             " cycles. For a short period without loss, use --collect isolated."
                                       : "."));
    m_waits.set(true);
}

void PcSampler::restart(CUcontext context, Target& target)
{
    finish(target);
    begin(context, target, true);
}

/// A restart from our own thread can hang the program. So can one beside work that waits for this thread.
void PcSampler::restartAfterWait(CUcontext context)
{
    const auto hasFailed = [&] { return m_targets.contains(context) && m_targets.at(context).failed; };
    if (const auto lock = lockFromCallback(); !lock || !hasFailed())
        return;
    if (!m_isIdle())
        return;
    const TimeNs sinceNs = wallClockNs();
    m_context.launchGate.holdFor([&] {
        const bool stillIdle = m_isIdle();
        if (const auto lock = lockFromCallback(); lock && stillIdle && hasFailed()) {
            restart(context, m_targets.at(context));
            m_context.writePause({sinceNs, wallClockNs()}, "Restarting PC sampling", currentThreadId());
        }
    });
}

std::vector<CUcontext> PcSampler::contexts()
{
    std::vector<CUcontext> all;
    if (const auto lock = lockFromCallback()) {
        for (const auto& entry : m_targets)
            all.push_back(entry.first);
    }
    return all;
}

bool PcSampler::isSampling(CUcontext apartFrom)
{
    const auto lock = lockFromCallback();
    return !lock ||
           std::ranges::any_of(m_targets, [&](const auto& t) { return t.first != apartFrom && t.second.session; });
}

bool PcSampler::isPacing(CUcontext context)
{
    const auto lock = lockFromCallback();
    return lock && m_targets.contains(context) && m_targets.at(context).session &&
           m_targets.at(context).session->isRunning();
}

void PcSampler::pace(CUcontext context, bool samples)
{
    const TimeNs sinceNs = wallClockNs();
    const auto lock = lockFromCallback();
    if (!lock || !m_targets.contains(context) || !m_targets.at(context).session)
        return;
    Target& target = m_targets.at(context);
    const bool wasRunning = target.session->isRunning();
    if (!target.failed && wasRunning == samples && (!samples || steadyClockNs() < target.catchUpAtNs))
        return;
    if (const Status stopped = target.session->setRunning(false); !stopped)
        fail(target, stopped.error());
    drain(target);
    if (target.failed)
        restart(context, target);
    if (target.session && samples) {
        if (const Status started = target.session->setRunning(true); !started)
            return giveUp(target, started.error());
        const double cycles = std::ldexp(pacedFill * static_cast<double>(target.session->capacity()),
                                         static_cast<int>(target.session->periodLog2()));
        target.catchUpAtNs = steadyClockNs() + std::llround(cycles / target.cyclesPerNs);
    }
    m_context.writePause({sinceNs, wallClockNs()}, wasRunning ? "Reading PC samples" : "Starting PC sampling",
                         currentThreadId());
}

void PcSampler::drain()
{
    const std::scoped_lock lock(m_mutex);
    claimWorkingGpus();
    const TimeNs sinceNs = steadyClockNs();
    if (sinceNs < m_nextDrainNs && !m_context.settings.isolated)
        return notePhase();
    drainAll();
    m_nextDrainNs = sinceNs + std::min(intervalPerReadTime * (steadyClockNs() - sinceNs),
                                       m_context.settings.plansHotspots ? longestPlannedIntervalNs : longestIntervalNs);
}

void PcSampler::drainAll()
{
    for (auto& entry : m_targets)
        drain(entry.second);
    notePhase();
}

void PcSampler::drain(Target& target)
{
    if (!target.session || target.failed)
        return;
    const TimeNs sinceNs = steadyClockNs();
    const Status drained = target.session->drain(tallyOf(target));
    target.tally.write(target.session->periodLog2(), steadyClockNs() - sinceNs);
    if (!drained)
        fail(target, drained.error());
}

void PcSampler::suspend(CUcontext context)
{
    const auto lock = lockFromCallback();
    if (!lock || !m_targets.contains(context))
        return;
    m_targets.at(context).suspendedForReplay = true;
    finish(m_targets.at(context));
}

void PcSampler::resume(CUcontext context, bool replayed)
{
    const auto lock = lockFromCallback();
    if (!lock || !m_targets.contains(context))
        return;
    m_targets.at(context).suspendedForReplay = false;
    begin(context, m_targets.at(context), replayed);
}

void PcSampler::suspendAll()
{
    if (const auto lock = lockFromCallback()) {
        m_on = false;
        for (auto& entry : m_targets)
            finish(entry.second);
    }
}

void PcSampler::resumeAll()
{
    if (const auto lock = lockFromCallback()) {
        m_on = true;
        m_hasNewTargets = false;
        for (auto& [context, target] : m_targets)
            begin(context, target);
    }
}

void PcSampler::releaseClaims()
{
    if (m_hasSession) // suspendAll() gave up on its lock.
        return;
    m_context.claims.releaseAll();
    m_lacksClaim = false;
}

void PcSampler::setKeeping(bool keeps)
{
    const std::scoped_lock lock(m_mutex);
    drainAll();
    m_keeps = keeps;
    notePhase();
}

void PcSampler::stop()
{
    const std::scoped_lock lock(m_mutex);
    m_stopped = true;
    for (auto& entry : m_targets)
        finish(entry.second);
    m_targets.clear();
}

void PcSampler::abandon()
{
    const std::scoped_lock lock(m_mutex);
    m_stopped = true;
    drainAll();
    static auto& abandoned = *new std::vector<std::unique_ptr<PcSamplingSession>>; // CUPTI still has their buffers.
    for (auto& entry : m_targets)
        abandoned.push_back(std::move(entry.second.session));
    m_targets.clear();
    notePhase();
    m_context.out.notice("samples-lost",
                         "The last PC samples may be missing, because the program ended while the GPU was busy.",
                         Severity::Info);
}

PcSamplingSession::Consumer PcSampler::tallyOf(Target& target) const
{
    const bool keeps = m_keeps || m_context.settings.isolated; // A paced session samples only what is kept.
    return [&target, keeps](const CUpti_PCSamplingData& data) {
        if (keeps)
            target.tally.add(*target.session, data);
    };
}

} // namespace wg
