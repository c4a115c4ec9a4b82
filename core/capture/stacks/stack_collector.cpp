#include "core/capture/stacks/stack_collector.h"

#include "core/capture/stacks/stack_tracker.h"
#include "core/format/call_kinds.h"

namespace wg {
namespace {

/// A new stack takes far longer than a known one, and says nothing of the cost in a steady step.
constexpr DurationNs longestRepeatedCostNs = 50 * microsecond;

/// A runtime call and the driver calls inside it share a correlation id, and one stack serves them all.
thread_local std::uint32_t lastCorrelation = 0;

/// Instantiation makes nodes of its own, whose stack says nothing of their work.
thread_local bool instantiating = false;

const CUpti_GraphData& graphDataOf(const CUpti_ResourceData& resource)
{
    return *static_cast<const CUpti_GraphData*>(resource.resourceDescriptor);
}

} // namespace

StackCollector::StackCollector(CollectContext& context)
    : m_context(context), m_tracker(std::make_unique<StackTracker>(context.out))
{
    for (const auto domain : {CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_CB_DOMAIN_DRIVER_API}) {
        for (const ApiFunction& function : context.subscription.functions(domain)) {
            if (const CallKind kind = callKind(function.name); kind == CallKind::Other || ordersWork(kind))
                continue;
            context.subscription.on(
                domain, function.id,
                [this](CUpti_CallbackId, const void* data) { call(*static_cast<const CUpti_CallbackData*>(data)); },
                true);
            m_calls.add({function});
        }
    }
    if (context.cupti.cuptiGetGraphNodeId)
        watchGraphs();
    setOn(!context.settings.plansStacks);
}

StackCollector::~StackCollector() = default;

void StackCollector::setOn(bool on)
{
    const std::scoped_lock lock(m_mutex);
    if (!m_calls.set(on && !m_stopped))
        return;
    if (m_calls.isOn()) {
        m_sampleThread.emplace("warpglass-stack", StackTracker::sampleIntervalNs, [this] { sample(); });
    } else {
        m_sampleThread.reset();
        m_tracker->stopSampling();
    }
    m_phases.update(m_calls.isOn() && m_context.capturing);
}

void StackCollector::sample()
{
    m_phases.update(m_context.capturing);
    m_context.capturing ? m_tracker->sample() : m_tracker->flush();
}

void StackCollector::call(const CUpti_CallbackData& call)
{
    if (call.callbackSite != CUPTI_API_ENTER || !m_context.capturing || !m_calls.isOn() ||
        std::exchange(lastCorrelation, call.correlationId) == call.correlationId)
        return;
    const TimeNs sinceNs = steadyClockNs();
    if (const std::uint32_t stack = m_tracker->capture(); stack != 0)
        m_context.notes.add({.stack = stack, .correlation = call.correlationId});
    const DurationNs costNs = steadyClockNs() - sinceNs;
    m_costNs.fetch_add(costNs, std::memory_order_relaxed);
    if (costNs < longestRepeatedCostNs)
        m_phases.addCall(costNs);
}

/// Also outside the capture window: a graph is usually built before it opens.
void StackCollector::watchGraphs()
{
    Subscription& subscription = m_context.subscription;
    subscription.onDriverCall("cuGraphInstantiate", [](const CUpti_CallbackData& call) {
        instantiating = call.callbackSite == CUPTI_API_ENTER;
    });
    subscription.onResource(CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED, [this](const CUpti_ResourceData& resource) {
        if (!instantiating && !m_stopped)
            m_context.graphStacks.set(m_context.nodeIdOf(graphDataOf(resource).node), m_tracker->capture());
    });
    m_context.followNodeClones(m_context.graphStacks);
}

void StackCollector::stop()
{
    m_stopped = true;
    setOn(false);
}

} // namespace wg
