#include "core/capture/frameworks/operator_tracker.h"

#include "core/base/caught_exceptions.h"
#include "core/base/system/process.h"
#include "core/capture/frameworks/operator_inputs.h"
#include "core/capture/frameworks/operator_traits.h"
#include "core/format/names/operator_names.h"

#include <algorithm>
#include <numeric>
#include <pthread.h>
#include <ranges>

namespace wg {
namespace {

constexpr std::size_t deepest = 256;
constexpr std::ptrdiff_t mostAnnotations = 32;
constexpr std::size_t largestBatch = 32;

/// The number of a node that adds a gradient to a parameter.
constexpr std::uint64_t accumulatorNumber = UINT64_MAX;

/// A callback that takes longer has met something new, and does not stand for the others.
constexpr DurationNs longestTimedNs = 20 * microsecond;

std::atomic<std::uint64_t> trackersMade = 0;
std::atomic<OperatorTracker*> activeTracker =
    nullptr; ///< None in a forked child, where our locks may be held for ever.

/// What is written of an operator with one set of inputs.
struct Description {
    std::uint32_t frame = 0;
    std::uint32_t name = 0;
    std::uint32_t arguments = 0;
};

} // namespace

struct OperatorTracker::Call {
    enum class Kind : std::uint8_t { Operator, Backward, Annotation };

    const TorchRecord* record = nullptr; ///< Unless it is an annotation, this lies on the native stack.
    std::string_view name;
    OperatorTraits traits;
    Kind kind{};
    TimeNs startNs = 0; ///< 0 for an operator that is not expected to launch, until it does.
    std::size_t firstWord = 0;
    std::uint64_t inputsHash = 0;           ///< With the name. 0 until it is needed.
    std::optional<std::uint64_t> firstNode; ///< Set unless it is a part of one of PyTorch's own operators.
    CallSite caller; ///< Stands for all frames above it, if it has a stack. A backward node's is its forward operator.
    ModulePath launchedIn = nullptr; ///< Set once one of PyTorch's own operators has launched.
    Description description;
    std::array<bool, 2> hasOwn{}; ///< Whether it has launched work, and whether it has made a graph's node.
    std::array<bool, 2> hasInside{};
};

struct OperatorTracker::Thread {
    std::uint64_t tracker = 0;
    std::uint32_t id = currentThreadId();
    std::vector<Call> calls; ///< Outermost first.
    std::vector<std::int64_t> words;
    std::vector<std::uint32_t> labels;
    std::vector<PythonFrame> frames;
    OperatorTraitsCache traits;
    FlatCache<Description, 14> descriptions;
    FlatCache<ModulePath, 14> paths;
    OperatorLog::Batch finished;
    CallSite lastForward;
    DurationNs costNs = 0;
    unsigned callbacks = 0;
    bool hasLaunched = false;
    bool hasMetNewModule = false;
    bool isBusy = false; ///< Taking the GIL can run a finaliser, and that an operator.

    bool isInBackward() const { return std::ranges::count(calls, Call::Kind::Backward, &Call::kind) > 0; }

    /// Or backward node.
    Call* innermostOperator()
    {
        const auto found = std::ranges::find_if(std::views::reverse(calls),
                                                [](const Call& call) { return call.kind != Call::Kind::Annotation; });
        return found != calls.rend() ? &*found : nullptr;
    }
};

OperatorTracker::OperatorTracker(const TorchLibrary& torch, StackTracker& stacks, SourceWriter& out,
                                 const std::atomic<bool>& capturing)
    : m_torch(torch), m_stacks(stacks), m_out(out), m_capturing(capturing), m_number(++trackersMade)
{
    [[maybe_unused]] static const int registered = pthread_atfork(nullptr, nullptr, [] { activeTracker = nullptr; });
    if (const PythonRuntime* python = stacks.python())
        m_modules.emplace(*python, stacks.table(), out);
    activeTracker = this;
}

OperatorTracker::~OperatorTracker()
{
    keepCallbacks(0);
    OperatorTracker* self = this;
    activeTracker.compare_exchange_strong(self, nullptr);
}

void OperatorTracker::setMode(Mode mode)
{
    using Scope = TorchLibrary::Scope;
    constexpr auto atEnd = dispatch<&OperatorTracker::end>;
    const Mode former = m_mode.exchange(mode);
    if (former == mode)
        return;
    if (former == Mode::Off)
        m_callbacks.push_back(m_torch.addCallback<dispatch<&OperatorTracker::beginOperator>, atEnd>(Scope::Operator));
    if (mode == Mode::On) {
        m_callbacks.push_back(
            m_torch.addCallback<dispatch<&OperatorTracker::beginBackwardNode>, atEnd>(Scope::BackwardNode));
        m_callbacks.push_back(
            m_torch.addCallback<dispatch<&OperatorTracker::beginAnnotation>, atEnd>(Scope::Annotation));
    } else {
        keepCallbacks(mode == Mode::Naming ? 1 : 0);
    }
    if (former == Mode::On)
        m_log.flush(true);
}

void OperatorTracker::keepCallbacks(std::size_t count)
{
    for (; m_callbacks.size() > count; m_callbacks.pop_back())
        m_torch.removeCallback(m_callbacks.back());
}

template <void (OperatorTracker::*Handle)(OperatorTracker::Thread&, const TorchRecord&)>
void OperatorTracker::dispatch(const TorchRecord& record)
try {
    OperatorTracker* self = activeTracker.load(std::memory_order_acquire);
    Thread* thread = self ? &self->thisThread() : nullptr;
    if (!thread || thread->isBusy)
        return;
    // Reading the clock costs as much as most callbacks do, so only some are timed.
    constexpr unsigned timedEvery = 31;
    const TimeNs sinceNs = ++thread->callbacks % timedEvery == 0 ? steadyClockNs() : 0;
    (self->*Handle)(*thread, record);
    if (sinceNs != 0)
        thread->costNs += timedEvery * std::min(steadyClockNs() - sinceNs, longestTimedNs);
} catch (const std::exception&) { // Not all: Python ends a thread that wants the GIL at its exit by unwinding it.
    noteCaughtException("following an operator");
}

OperatorTracker::Thread& OperatorTracker::thisThread()
{
    // A thread_local object would be gone before the exit handlers, which still run operators.
    thread_local Thread* thread = nullptr;
    if (thread && thread->tracker == m_number)
        return *thread;
    static const pthread_key_t key = [] {
        pthread_key_t made{};
        pthread_key_create(&made, [](void*) { delete std::exchange(thread, nullptr); });
        return made;
    }();
    delete std::exchange(thread, new Thread{m_number});
    pthread_setspecific(key, thread);
    return *thread;
}

DurationNs OperatorTracker::takeCostNs()
{
    return std::exchange(thisThread().costNs, 0);
}

void OperatorTracker::beginOperator(Thread& thread, const TorchRecord& record)
{
    if (m_mode.load(std::memory_order_relaxed) == Mode::Naming)
        return m_modules ? learnModules(thread) : void();
    // torch.compile's own ranges have this scope too, but lie on the heap, and have no place among the frames.
    constexpr std::uintptr_t nearby = 1 << 20;
    if (reinterpret_cast<std::uintptr_t>(&record) - reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0)) >
        nearby)
        return beginAnnotation(thread, record);
    using Role = OperatorTraits::Role;
    const std::string_view name = m_torch.name(record);
    const OperatorTraits traits = thread.traits.of(name);
    const bool isInside = !thread.calls.empty() && thread.calls.back().traits.isAten;
    if (thread.calls.size() >= deepest || traits.role == Role::Detour || (isInside && traits.role == Role::Metadata))
        return;
    if (traits.role == Role::BackwardNode) {
        thread.calls.push_back({&record, name.substr(backwardNodePrefix.size()), traits, Call::Kind::Backward,
                                wallClockNs(), thread.words.size()});
        return;
    }
    const TimeNs startNs = traits.role == Role::Computes ? wallClockNs() : 0;
    Call call{&record, name, traits, Call::Kind::Operator, startNs, thread.words.size()};
    if (!isInside) {
        call.firstNode = m_torch.nextNodeNumber();
        call.caller = m_modules ? findCaller(thread, traits.role == Role::Computes) : CallSite();
    }
    thread.calls.push_back(call);
    copyInputs(m_torch, record, traits.needsValues, thread.words);
}

/// An outermost operator's Python frames are read once, for all its launches and backward nodes. Native frames cost
/// too much to read before it is known to launch.
CallSite OperatorTracker::findCaller(Thread& thread, bool mayLaunch)
{
    if (mayLaunch && thread.hasLaunched && !m_withNativeFrames && !thread.innermostOperator()) {
        const CallSite caller = walk(thread, Site::OtherCall, false);
        if (!thread.hasMetNewModule)
            return caller;
    }
    learnModules(thread);
    return {};
}

/// A launch cannot take the GIL, since it may hold a library's lock. So each operator looks for new modules first.
void OperatorTracker::learnModules(Thread& thread)
{
    m_stacks.readPythonFrames(thread.frames, {.endsAtModule = true});
    const std::uintptr_t innermost =
        !thread.frames.empty() && thread.frames.back().role == TorchRole::ModuleCall ? thread.frames.back().self : 0;
    if (!std::exchange(thread.hasMetNewModule, false) && (innermost == 0 || m_modules->isNamed(innermost)))
        return;
    m_stacks.readPythonFrames(thread.frames, {});
    m_hasMetNewModule = true;
    thread.isBusy = true;
    const std::unique_ptr<Thread, void (*)(Thread*)> done(&thread, [](Thread* t) { t->isBusy = false; });
    m_modules->learn(thread.frames);
}

/// The engine's range around the node is the one that is kept: it also holds the work on the node's results.
void OperatorTracker::beginBackwardNode(Thread& thread, const TorchRecord& record)
{
    if (thread.calls.empty() || thread.calls.back().kind != Call::Kind::Backward)
        return;
    // The engine runs a parameter's node right after the last node that gives it a gradient.
    if (const TorchLibrary::Node node = m_torch.nodeOf(record); node.number != accumulatorNumber)
        thread.lastForward = m_forwards.find(node);
    thread.calls.back().caller = thread.lastForward;
}

void OperatorTracker::beginAnnotation(Thread& thread, const TorchRecord& record)
{
    if (thread.calls.size() >= deepest || m_torch.isAsync(record))
        return;
    // Another thread may end it. Then it stays here, and its name is gone.
    if (std::ranges::count(thread.calls, Call::Kind::Annotation, &Call::kind) >= mostAnnotations)
        thread.calls.erase(std::ranges::find(thread.calls, Call::Kind::Annotation, &Call::kind));
    thread.calls.push_back({.record = &record,
                            .kind = Call::Kind::Annotation,
                            .startNs = wallClockNs(),
                            .firstWord = thread.words.size(),
                            .description = {.name = m_out.string(m_torch.name(record))}});
}

void OperatorTracker::end(Thread& thread, const TorchRecord& record)
{
    const auto found = std::ranges::find(std::views::reverse(thread.calls), &record, &Call::record);
    if (found == thread.calls.rend())
        return;
    const auto call = std::next(found).base();
    const auto depth = static_cast<std::uint32_t>(call - thread.calls.begin());
    const TimeNs now = call->hasInside[0] || call->kind == Call::Kind::Annotation ? wallClockNs() : 0;
    if (call->firstNode && *call->firstNode != m_torch.nextNodeNumber())
        keepForward(thread, *call);
    if (now != 0 && call->description.name != 0 && m_capturing)
        thread.finished.ranges.push_back({call->startNs, now - call->startNs, call->description.name, thread.id, depth,
                                          RangeKind::Operator, call->description.arguments});
    if (call->launchedIn && m_capturing)
        thread.finished.modules.push_back({call->launchedIn, {call->startNs, now}, thread.isInBackward()});
    if (call->kind == Call::Kind::Annotation) {
        thread.calls.erase(call);
    } else {
        thread.words.resize(call->firstWord);
        thread.calls.erase(call, thread.calls.end());
    }
    logFinished(thread);
}

/// It can wait for the end of the outermost operator.
void OperatorTracker::logFinished(Thread& thread)
{
    if (const std::size_t size = thread.finished.size();
        size >= largestBatch || (size > 0 && !thread.innermostOperator()))
        m_log.add(thread.id, thread.finished);
}

void OperatorTracker::keepForward(Thread& thread, const Call& call)
{
    const CallSite forward = walk(thread, Site::OtherCall, m_withNativeFrames);
    const TorchLibrary::Node next = m_torch.nextNode();
    for (std::uint64_t number = call.firstNode.value_or(next.number); number < next.number; ++number)
        m_forwards.keep({next.thread, number}, forward);
}

std::uint32_t OperatorTracker::capture(Site site)
{
    Thread& thread = thisThread();
    const CallSite here = walk(thread, site, m_withNativeFrames);
    if (site != Site::Launch)
        return here.stack;
    thread.hasLaunched = true;
    if (Call* innermost = thread.innermostOperator(); innermost && innermost->traits.isAten) {
        innermost->launchedIn = here.modules;
    } else {
        const TimeNs now = wallClockNs();
        thread.finished.modules.push_back({here.modules, {now, now + microsecond}, thread.isInBackward()});
        logFinished(thread);
    }
    return here.stack;
}

std::uint32_t OperatorTracker::captureForAllocation(bool withNativeFrames)
{
    return walk(thisThread(), Site::OtherCall, withNativeFrames).stack;
}

CallSite OperatorTracker::walk(Thread& thread, Site site, bool withNativeFrames)
{
    const auto addressOf = [](const Call& call) { return reinterpret_cast<std::uintptr_t>(call.record); };
    StackRequest request{.withNativeFrames = withNativeFrames};
    std::size_t first = 0;
    thread.labels.clear();
    for (std::size_t i = 0; i < thread.calls.size(); ++i) {
        const Call& call = thread.calls[i];
        if (call.caller.stack != 0 && (call.kind == Call::Kind::Backward || !withNativeFrames)) {
            first = i;
            request.caller = call.caller.stack;
            request.callerEnd = addressOf(call);
            thread.labels = call.caller.modules->first;
        }
    }
    const auto addFrames = [&](std::vector<PythonFrame>& frames) {
        if (m_modules && !m_modules->replaceCalls(frames, thread.labels))
            m_hasMetNewModule = thread.hasMetNewModule = true;
        const std::size_t kind = site == Site::Launch ? 0 : 1;
        bool isInnermost = true;
        TimeNs innerStartNs = 0;
        auto place = frames.begin();
        for (std::size_t i = thread.calls.size(); i-- > first;) {
            Call& call = thread.calls[i];
            if (call.kind == Call::Kind::Annotation)
                continue;
            const bool counts = site != Site::OtherCall;
            const bool isFirstOwn =
                std::exchange(isInnermost, false) && counts && !std::exchange(call.hasOwn.at(kind), true);
            const bool isFirstInside = counts && !std::exchange(call.hasInside.at(kind), true);
            if (counts && call.startNs == 0)
                call.startNs = innerStartNs != 0 ? innerStartNs : wallClockNs();
            innerStartNs = call.startNs;
            place = std::find_if(place, frames.end(),
                                 [&](const PythonFrame& f) { return f.nativeAddress > addressOf(call); });
            place = frames.insert(
                place, {.id = frameOf(thread, i, isFirstOwn, isFirstInside), .nativeAddress = addressOf(call)});
        }
    };
    request.addFrames = std::ref(addFrames); // A copy would be allocated.
    const std::uint32_t stack = m_stacks.capture(std::move(request));
    const std::uint64_t key = std::accumulate(thread.labels.begin(), thread.labels.end(), std::uint64_t{1}, mixHash);
    return {.stack = stack, .modules = thread.paths.get(key, [&] { return m_log.pathOf(thread.labels); })};
}

std::uint32_t OperatorTracker::frameOf(Thread& thread, std::size_t index, bool isFirstOwn, bool isFirstInside)
{
    Call& call = thread.calls[index];
    const std::size_t end = index + 1 < thread.calls.size() ? thread.calls[index + 1].firstWord : thread.words.size();
    const auto words = std::span(thread.words).first(end).subspan(call.firstWord);
    if (call.inputsHash == 0)
        call.inputsHash = std::accumulate(words.begin(), words.end(), call.traits.nameHash, mixHash);
    const std::uint64_t key = mixHash(call.inputsHash, (isFirstOwn ? 1U : 0U) + (isFirstInside ? 2U : 0U));
    call.description = thread.descriptions.get(key, [&] {
        FrameRecord frame{.kind = call.kind == Call::Kind::Backward ? FrameKind::Backward : FrameKind::Operator,
                          .function = std::string(call.name),
                          .isFirstOwn = isFirstOwn,
                          .isFirstInside = isFirstInside};
        describeInputs(words, frame);
        ArgumentsRecord arguments;
        for (const auto& [name, text] :
             {std::pair(argument::shapes, &frame.shapes), std::pair(argument::dtypes, &frame.dtypes),
              std::pair(argument::layouts, &frame.layouts), std::pair(argument::values, &frame.values)}) {
            if (!text->empty())
                arguments.add(m_out.string(name), m_out.string(*text), 0);
        }
        return Description{m_stacks.table().frame(std::move(frame)), m_out.string(call.name),
                           arguments.names.empty() ? 0 : m_out.arguments(arguments)};
    });
    return call.description.frame;
}

} // namespace wg
