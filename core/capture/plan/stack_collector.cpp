#include "core/capture/plan/stack_collector.h"

#include "core/capture/cupti/launch_calls.h"
#include "core/format/call_kinds.h"

namespace wg {
namespace {

/// A new stack takes far longer than a known one, and says nothing of the cost in a steady step.
constexpr DurationNs longestRepeatedCostNs = 50 * microsecond;

/// A program that has loaded PyTorch waits for the trial of its callbacks, which takes a few milliseconds.
constexpr DurationNs firstSearchPatienceNs = 500 * millisecond;

/// Without `operators`, PyTorch's callbacks stay on for this long after a new module, to name the others too.
constexpr DurationNs namingNs = 300 * millisecond;
constexpr std::uint64_t mostStacksBeforeModule = 10'000;

/// It counts as a cost of the thread's next call.
thread_local DurationNs allocationCostNs = 0;

/// A runtime call and the driver calls inside it share a correlation id, and one stack serves them all.
thread_local std::uint32_t lastCorrelation = 0;

/// Instantiation makes nodes of its own, whose stack says nothing of their work.
thread_local bool instantiating = false;

const CUpti_GraphData& graphDataOf(const CUpti_ResourceData& resource)
{
    return *static_cast<const CUpti_GraphData*>(resource.resourceDescriptor);
}

} // namespace

StackCollector::StackCollector(CollectContext& context) : m_context(context)
{
    for (const auto domain : {CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_CB_DOMAIN_DRIVER_API}) {
        for (const ApiFunction& function : context.subscription.functions(domain)) {
            const CallKind kind = callKind(function.name);
            if (kind == CallKind::Other || ordersWork(kind))
                continue;
            const Site site = submitsWork(kind) ? Site::Launch : Site::OtherCall;
            context.subscription.on(
                domain, function.id,
                [this, site](CUpti_CallbackId, const void* data) {
                    call(*static_cast<const CUpti_CallbackData*>(data), site);
                },
                true);
            m_calls.own({function});
        }
    }
    if (context.cupti.cuptiGetGraphNodeId && (context.settings.stacks || context.settings.operators))
        watchGraphs();
    if (context.settings.operators || context.settings.memory) {
        // Not from our timer: a child that is forked while the loader's list is being read can hang.
        const auto look = [this] { m_hasPyTorch = m_hasPyTorch || TorchLibrary::isLoaded(); };
        context.subscription.onResource(CUPTI_CBID_RESOURCE_MODULE_LOADED,
                                        [look](const CUpti_ResourceData&) { look(); });
        look();
    }
    hookPyTorch(firstSearchPatienceNs);
    update();
}

StackCollector::~StackCollector() = default;

/// On a thread of its own, and with a limit on the wait: this thread may hold the loader's lock.
void StackCollector::hookPyTorch(DurationNs patienceNs)
{
    if (m_hasSearched || !m_hasPyTorch)
        return;
    if (!m_search.valid()) {
        std::packaged_task search(TorchLibrary::find);
        m_search = search.get_future();
        std::thread(std::move(search)).detach();
    }
    if (m_search.wait_for(std::chrono::nanoseconds(patienceNs)) != std::future_status::ready)
        return;
    m_hasSearched = true;
    const Result<const TorchLibrary*> torch = m_search.get();
    if (!torch)
        return m_context.out.notice("operators-unavailable",
                                    "There are no operators or modules, because " + torch.error().message +
                                        ". PyTorch 2.4 to 2.14 are known to work. The trace is whole.");
    const std::scoped_lock lock(m_mutex);
    m_operators = &m_operatorTracker.emplace(**torch, m_tracker, m_context.out, m_context.capturing);
}

void StackCollector::setPlanned(bool on)
{
    if (const std::scoped_lock lock(m_mutex); std::exchange(m_isPlanned, on) == on)
        return;
    update();
}

void StackCollector::poll(bool inLongPause)
{
    hookPyTorch(0);
    std::unique_lock lock(m_mutex);
    m_inLongPause = inLongPause;
    lock.unlock();
    update();
    if (OperatorTracker* operators = m_operators)
        operators->flush();
}

void StackCollector::update()
{
    const CaptureSettings& settings = m_context.settings;
    const std::scoped_lock lock(m_mutex);
    const bool stacks = settings.stacks && !m_stopped && (settings.plansStacks ? m_isPlanned : !m_inLongPause);
    const bool operators =
        settings.operators && m_operatorTracker && !m_stopped && (settings.plansOperators ? stacks : !m_inLongPause);
    const bool memory = settings.memory && !m_stopped && (settings.plansMemory ? stacks : !m_inLongPause);
    m_setMemoryDetailed(memory);
    if (m_operatorTracker) {
        // A graph's kernels keep the operators of its capture, whenever that is.
        const bool isOn = operators || (settings.operators && m_streamCaptures > 0 && !m_stopped);
        m_operatorTracker->setMode(isOn ? OperatorTracker::Mode::On : modeWithoutOperators(memory));
        m_operatorTracker->setWithNativeFrames(stacks || (settings.stacks && !operators));
    }
    m_calls.set(stacks || operators);
    m_operatorPhases.update(operators && m_context.capturing);
    if (m_takesStacks.exchange(stacks) == stacks)
        return;
    if (stacks) {
        m_sampleThread.emplace("warpglass-stack", StackTracker::sampleIntervalNs, [this] { sample(); });
    } else {
        m_sampleThread.reset();
        m_tracker.stopSampling();
    }
    m_stackPhases.update(stacks && m_context.capturing);
}

OperatorTracker::Mode StackCollector::modeWithoutOperators(bool memory)
{
    const TimeNs now = steadyClockNs();
    // Until the first module has run there is no telling when it will.
    if (OperatorTracker* operators = m_operators; operators && operators->takeHasMetNewModule())
        m_namingUntilNs = now + namingNs;
    else if (m_namingUntilNs == 0 && m_allocationStacks > mostStacksBeforeModule)
        m_namingUntilNs = now;
    return memory && (m_namingUntilNs == 0 || now < m_namingUntilNs) ? OperatorTracker::Mode::Naming
                                                                     : OperatorTracker::Mode::Off;
}

void StackCollector::onMemoryDetailed(std::function<void(bool)> set)
{
    std::unique_lock lock(m_mutex);
    m_setMemoryDetailed = std::move(set);
    lock.unlock();
    update();
}

std::uint32_t StackCollector::captureForAllocation(bool withNativeFrames)
{
    const TimeNs sinceNs = m_calls.isOn() ? steadyClockNs() : 0;
    withNativeFrames = withNativeFrames || !m_tracker.python();
    m_allocationStacks.fetch_add(1, std::memory_order_relaxed);
    OperatorTracker* operators = m_operators;
    const std::uint32_t stack = operators ? operators->captureForAllocation(withNativeFrames)
                                          : m_tracker.capture({.withNativeFrames = withNativeFrames});
    if (sinceNs != 0)
        allocationCostNs += steadyClockNs() - sinceNs;
    return stack;
}

void StackCollector::sample()
{
    m_stackPhases.update(m_context.capturing);
    m_context.capturing ? m_tracker.sample() : m_tracker.flush();
}

std::uint32_t StackCollector::capture(Site site)
{
    if (OperatorTracker* operators = m_operators; operators && m_context.settings.operators)
        return operators->capture(site);
    return m_context.settings.stacks ? m_tracker.capture() : 0;
}

void StackCollector::call(const CUpti_CallbackData& call, Site site)
{
    if (call.callbackSite != CUPTI_API_ENTER || !m_context.capturing ||
        std::exchange(lastCorrelation, call.correlationId) == call.correlationId)
        return;
    const TimeNs sinceNs = steadyClockNs();
    if (const std::uint32_t stack = capture(site); stack != 0)
        m_context.notes.add({.stack = stack, .correlation = call.correlationId});
    OperatorTracker* operators = m_operators;
    const DurationNs costNs =
        steadyClockNs() - sinceNs + std::exchange(allocationCostNs, 0) + (operators ? operators->takeCostNs() : 0);
    m_costNs.fetch_add(costNs, std::memory_order_relaxed);
    if (costNs < longestRepeatedCostNs)
        (m_takesStacks ? m_stackPhases : m_operatorPhases).addCall(costNs);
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
            m_context.graphStacks.set(m_context.nodeIdOf(graphDataOf(resource).node), capture(Site::GraphNode));
    });
    for (const bool begins : {true, false}) {
        subscription.onDriverCall(
            begins ? beginCapturePrefix : "cuStreamEndCapture", [this, begins](const CUpti_CallbackData& call) {
                if (call.callbackSite != CUPTI_API_EXIT || (begins ? !hasSucceeded(call) : m_streamCaptures == 0))
                    return;
                m_streamCaptures += begins ? 1 : -1;
                if (m_operators)
                    update();
            });
    }
    m_context.followNodeClones(m_context.graphStacks);
}

void StackCollector::stop()
{
    m_stopped = true;
    update();
}

} // namespace wg
