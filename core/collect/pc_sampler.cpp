#include "core/collect/pc_sampler.h"

#include <algorithm>
#include <bit>

namespace wg {

PcSampler::PcSampler(CollectContext& context) : m_context(context)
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
    return {m_mutex, std::chrono::seconds(2)};
}

void PcSampler::contextCreated(CUcontext context)
{
    const std::uint32_t device = m_context.deviceOf(context);
    const auto lock = lockFromCallback();
    if (!lock || m_stopped || !m_context.isChosen(device))
        return;
    if (std::any_of(m_targets.begin(), m_targets.end(), [&](const auto& t) { return t.second.device == device; })) {
        m_context.out.notice("one-context-sampled",
                             "The program has several contexts on one GPU. Only the first has PC samples.",
                             Severity::Info);
        return;
    }
    if (const Status claimed = m_context.claim(device); !claimed) {
        m_context.out.notice("hotspots-unavailable", "A process has no PC samples, because " + claimed.error().message +
                                                         ". Its trace is whole.");
        return;
    }
    const std::uint32_t chosen = m_context.settings.samplingPeriodLog2;
    Target& target = m_targets[context];
    target.device = device;
    target.periodLog2 = chosen != 0 ? chosen : automaticPeriodLog2(m_context.driver.describeDevice(device));
    begin(context, target);
}

void PcSampler::begin(CUcontext context, Target& target, bool wasOurs)
{
    if (target.session || target.lent || !m_on)
        return;
    auto session = PcSamplingSession::start(m_context.cupti, context, target.periodLog2, wasOurs);
    if (!session) {
        m_context.out.notice("hotspots-unavailable",
                             "There are no PC samples, because " + session.error().message + ". The trace is whole.");
        return;
    }
    target.session = std::move(*session);
    target.intervalBeginNs = wallClockNs();
}

void PcSampler::finish(Target& target)
{
    if (!target.session)
        return;
    const Status drained = target.session->finish([&](const CUpti_PCSamplingData& data) { count(target, data); });
    if (!drained)
        reportLoss(drained.error());
    writeInterval(target);
    target.session.reset();
}

void PcSampler::reportLoss(const Error& cause)
{
    m_context.out.notice("samples-lost", "Some PC samples were lost, because " + cause.message + '.');
}

void PcSampler::drain()
{
    const std::scoped_lock lock(m_mutex);
    drainAll();
}

void PcSampler::drainAll()
{
    for (auto& entry : m_targets) {
        Target& target = entry.second;
        if (!target.session)
            continue;
        const Status drained = target.session->drain([&](const CUpti_PCSamplingData& data) { count(target, data); });
        writeInterval(target);
        if (!drained) {
            reportLoss(drained.error());
            target.session.reset();
            begin(entry.first, target);
        }
    }
}

void PcSampler::suspend(CUcontext context)
{
    const auto lock = lockFromCallback();
    if (!lock || !m_targets.contains(context))
        return;
    m_targets[context].lent = true;
    finish(m_targets[context]);
}

void PcSampler::resume(CUcontext context, bool replayed)
{
    const auto lock = lockFromCallback();
    if (!lock || !m_targets.contains(context))
        return;
    m_targets[context].lent = false;
    begin(context, m_targets[context], replayed);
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
        for (auto& [context, target] : m_targets)
            begin(context, target);
    }
}

void PcSampler::setKeeping(bool keeps)
{
    const std::scoped_lock lock(m_mutex);
    drainAll();
    m_keeps = keeps;
}

void PcSampler::stop()
{
    const std::scoped_lock lock(m_mutex);
    m_stopped = true;
    for (auto& entry : m_targets)
        finish(entry.second);
    m_targets.clear();
}

void PcSampler::count(Target& target, const CUpti_PCSamplingData& data)
{
    if (!m_keeps)
        return;
    target.dropped += data.droppedSamples;
    std::map<std::uint32_t, std::uint32_t> reasonIds;
    for (const CUpti_PCSamplingPCData& pc : std::span(data.pPcData, std::min(data.totalNumPcs, data.collectNumPcs))) {
        std::uint32_t& function = m_functions[{std::uint64_t{pc.cubinCrc}, std::uint32_t{pc.functionIndex}}];
        if (function == 0) {
            const char* name = pc.functionName ? pc.functionName : "(unnamed function)";
            function = m_context.out.define(FunctionRecord{m_context.out.string(name), pc.cubinCrc});
        }
        for (const CUpti_PCSamplingStallReason& stall : std::span(pc.stallReason, pc.stallReasonCount)) {
            const std::uint32_t index = stall.pcSamplingStallReasonIndex;
            const StallCounter& counter = target.session->counter(index);
            if (counter.reason.empty() || stall.samples == 0)
                continue;
            std::uint32_t& reason = reasonIds[index];
            if (reason == 0)
                reason = m_context.out.string(counter.reason);
            Counts& counts = target.counts[{function, static_cast<std::uint32_t>(pc.pcOffset), reason}];
            (counter.notIssued ? counts.notIssued : counts.samples) += stall.samples;
        }
    }
}

void PcSampler::writeInterval(Target& target)
{
    const TimeNs now = wallClockNs();
    SampleIntervalRecord interval{.beginNs = std::exchange(target.intervalBeginNs, now),
                                  .endNs = now,
                                  .device = target.device,
                                  .periodLog2 = target.session->periodLog2(),
                                  .dropped = std::exchange(target.dropped, 0)};
    for (const auto& [key, counts] : std::exchange(target.counts, {})) {
        interval.functions.push_back(key[0]);
        interval.pcOffsets.push_back(key[1]);
        interval.reasons.push_back(key[2]);
        interval.samples.push_back(counts.samples);
        interval.notIssued.push_back(counts.notIssued);
    }
    if (!interval.samples.empty() || interval.dropped > 0)
        m_context.out.writeOne(interval);
}

} // namespace wg
