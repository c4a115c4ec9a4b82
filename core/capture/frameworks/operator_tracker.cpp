#include "core/capture/frameworks/operator_tracker.h"

#include "core/base/caught_exceptions.h"
#include "core/base/system/process.h"
#include "core/base/text.h"
#include "core/capture/frameworks/operator_inputs.h"
#include "core/format/names/operator_names.h"

#include <algorithm>
#include <numeric>
#include <pthread.h>
#include <ranges>

namespace wg {
namespace {

constexpr std::size_t deepest = 256;
constexpr std::ptrdiff_t mostAnnotations = 32;

/// A step with more nodes than this loses the forward operators of its first ones.
constexpr std::size_t forwardCount = std::size_t{1} << 17;

/// The number of a node that adds a gradient to a parameter.
constexpr std::uint64_t accumulatorNumber = UINT64_MAX;

/// A callback that takes longer has met something new, and does not stand for the others.
constexpr DurationNs longestTimedNs = 20 * microsecond;

std::atomic<std::uint64_t> trackersMade = 0;
std::atomic<OperatorTracker*> activeTracker =
    nullptr; ///< None in a forked child, where our locks may be held for ever.

std::uint64_t keyOf(TorchLibrary::Node node)
{
    return (node.thread * 0x9E3779B97F4A7C15) + node.number;
}

/// These only make a view or answer a question. Other operators call them often.
bool onlyViews(std::string_view name)
{
    constexpr auto names = std::to_array<std::string_view>(
        {"aten::as_strided", "aten::transpose", "aten::t", "aten::view", "aten::_unsafe_view", "aten::expand",
         "aten::permute", "aten::slice", "aten::select", "aten::squeeze", "aten::unsqueeze", "aten::result_type"});
    return std::ranges::find(names, name) != names.end();
}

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
    Kind kind{};
    TimeNs startNs = 0; ///< 0 for an operator that is not expected to launch, until it does.
    std::size_t firstWord = 0;
    std::uint64_t inputsHash = 0;           ///< With the name. 0 until it is needed.
    std::optional<std::uint64_t> firstNode; ///< Set unless it is a part of one of PyTorch's own operators.
    Forward forward;                        ///< Of a backward node. Otherwise only its modules, once it has launched.
    Description description;
    std::array<bool, 2> hasOwn{}; ///< Whether it has launched work, and whether it has made a graph's node.
    std::array<bool, 2> hasInside{};
    bool notesModules = false;
};

struct OperatorTracker::Thread {
    std::uint64_t tracker = 0;
    std::uint32_t id = currentThreadId();
    std::vector<Call> calls; ///< Outermost first.
    std::vector<std::int64_t> words;
    std::vector<std::uint32_t> labels;
    std::vector<PythonFrame> frames;
    FlatCache<Description, 14> descriptions;
    FlatCache<ModulePath, 14> paths;
    Forward lastForward;
    DurationNs costNs = 0;
    unsigned callbacks = 0;
    bool hasMetNewModule = false;
    bool isBusy = false; ///< Taking the GIL can run a finaliser, and that an operator.

    bool isInBackward() const { return std::ranges::count(calls, Call::Kind::Backward, &Call::kind) > 0; }
};

OperatorTracker::OperatorTracker(const TorchLibrary& torch, StackTracker& stacks, SourceWriter& out,
                                 const std::atomic<bool>& capturing)
    : m_torch(torch), m_stacks(stacks), m_out(out), m_capturing(capturing), m_number(++trackersMade),
      m_forwards(forwardCount)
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
    constexpr unsigned timedEvery = 17;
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
    // In newer versions an operator's detour through Python has a range too.
    const std::string_view name = m_torch.name(record);
    if (thread.calls.size() >= deepest || name == "PythonDispatchMode" || name == "PythonSubclass")
        return;
    const bool isInside = !thread.calls.empty() && thread.calls.back().name.starts_with("aten::");
    const bool views = onlyViews(name);
    if (isInside && views)
        return;
    const TimeNs startNs = views || name.starts_with("aten::empty") || name == "aten::detach" ? 0 : wallClockNs();
    Call& call = thread.calls.emplace_back(Call{&record, name, Call::Kind::Operator, startNs, thread.words.size()});
    if (call.name.starts_with(backwardNodePrefix)) {
        call.name.remove_prefix(backwardNodePrefix.size());
        call.kind = Call::Kind::Backward;
        return;
    }
    copyInputs(m_torch, record, contains(call.name, "convolution"), thread.words);
    if (isInside)
        return;
    call.firstNode = m_torch.nextNode().number;
    if (m_modules)
        learnModules(thread);
}

/// A launch cannot take the GIL, since it may hold a library's lock. So each operator looks for new modules first.
void OperatorTracker::learnModules(Thread& thread)
{
    m_stacks.readPythonFrames(thread.frames, PythonUnwinder::Extent::ToModule);
    const std::uintptr_t innermost =
        !thread.frames.empty() && thread.frames.back().role == TorchRole::ModuleCall ? thread.frames.back().self : 0;
    if (!std::exchange(thread.hasMetNewModule, false) && (innermost == 0 || m_modules->isNamed(innermost)))
        return;
    m_stacks.readPythonFrames(thread.frames, PythonUnwinder::Extent::All);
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
    if (const TorchLibrary::Node node = m_torch.nodeOf(record); node.number != accumulatorNumber) {
        const std::scoped_lock lock(m_forwardMutex);
        const Forward& kept = m_forwards[keyOf(node) % forwardCount];
        thread.lastForward = kept.key == keyOf(node) ? kept : Forward();
    }
    thread.calls.back().forward = thread.lastForward;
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
    if (call->firstNode && *call->firstNode != m_torch.nextNode().number)
        keepForward(thread, *call);
    if (now != 0 && call->description.name != 0 && m_capturing)
        m_log.add({call->startNs, now - call->startNs, call->description.name, thread.id, depth, RangeKind::Operator,
                   call->description.arguments});
    if (call->kind == Call::Kind::Annotation) {
        thread.calls.erase(call);
        return;
    }
    if (call->notesModules && m_capturing)
        m_log.noteModules(thread.id, call->forward.modules, {call->startNs, now}, thread.isInBackward());
    thread.words.resize(call->firstWord);
    thread.calls.erase(call, thread.calls.end());
}

void OperatorTracker::keepForward(Thread& thread, const Call& call)
{
    Forward forward = walk(thread, Site::OtherCall, m_withNativeFrames);
    const TorchLibrary::Node next = m_torch.nextNode();
    const std::scoped_lock lock(m_forwardMutex);
    for (std::uint64_t number = call.firstNode.value_or(next.number); number < next.number; ++number) {
        forward.key = keyOf({next.thread, number});
        if (Forward& kept = m_forwards[forward.key % forwardCount]; kept.key != forward.key) // Else an inner call's.
            kept = forward;
    }
}

std::uint32_t OperatorTracker::capture(Site site)
{
    Thread& thread = thisThread();
    const Forward here = walk(thread, site, m_withNativeFrames);
    if (site != Site::Launch)
        return here.stack;
    Call* innermost = nullptr;
    for (Call& call : thread.calls)
        innermost = call.kind != Call::Kind::Annotation ? &call : innermost;
    if (innermost && innermost->kind == Call::Kind::Operator && innermost->name.starts_with("aten::")) {
        innermost->forward.modules = here.modules;
        innermost->notesModules = true;
    } else {
        const TimeNs now = wallClockNs();
        m_log.noteModules(thread.id, here.modules, {now, now + microsecond}, thread.isInBackward());
    }
    return here.stack;
}

std::uint32_t OperatorTracker::captureForAllocation(bool withNativeFrames)
{
    return walk(thisThread(), Site::OtherCall, withNativeFrames).stack;
}

OperatorTracker::Forward OperatorTracker::walk(Thread& thread, Site site, bool withNativeFrames)
{
    const auto addressOf = [](const Call& call) { return reinterpret_cast<std::uintptr_t>(call.record); };
    StackRequest request{.withNativeFrames = withNativeFrames};
    std::size_t first = 0;
    thread.labels.clear();
    for (std::size_t i = 0; i < thread.calls.size(); ++i) {
        if (const Call& call = thread.calls[i]; call.kind == Call::Kind::Backward && call.forward.stack != 0) {
            first = i;
            request.caller = call.forward.stack;
            request.callerEnd = addressOf(call);
            thread.labels = call.forward.modules->first;
        }
    }
    const auto addFrames = [&](std::vector<PythonFrame>& frames) {
        if (m_modules && !m_modules->replaceCalls(frames, thread.labels))
            m_hasMetNewModule = thread.hasMetNewModule = true;
        const std::size_t kind = site == Site::Launch ? 0 : 1;
        bool isInnermost = true;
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
                call.startNs = wallClockNs();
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
        call.inputsHash =
            std::accumulate(words.begin(), words.end(), std::hash<std::string_view>{}(call.name), mixHash);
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
