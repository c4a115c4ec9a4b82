#pragma once

#include "core/capture/frameworks/forward_sites.h"
#include "core/capture/frameworks/module_names.h"
#include "core/capture/frameworks/operator_log.h"
#include "core/capture/frameworks/torch_library.h"
#include "core/capture/stacks/stack_tracker.h"

// Follows which of PyTorch's operators each thread is in, and adds them and their modules to the stacks of its
// launches.
//
// When an operator has made a node for the backward pass, its stack is kept under the node's number. The launches of
// that node are then recorded as called from there, so they have the forward pass's operator, module and line.

namespace wg {

class OperatorTracker {
public:
    /// What a stack is taken for.
    enum class Site : std::uint8_t { OtherCall, Launch, GraphNode };

    /// One in a process at a time. Ranges are kept only while `capturing`.
    OperatorTracker(const TorchLibrary& torch, StackTracker& stacks, SourceWriter& out,
                    const std::atomic<bool>& capturing);
    OperatorTracker(const OperatorTracker&) = delete;
    OperatorTracker& operator=(const OperatorTracker&) = delete;
    ~OperatorTracker();

    enum class Mode : std::uint8_t {
        Off,    ///< PyTorch has no callbacks of ours. Stacks still have the modules that are known.
        Naming, ///< Operators only look for new modules.
        On,
    };

    /// Not from two threads at once.
    void setMode(Mode mode);

    /// Whether a stack has had a module without a name since this was last asked, or a module has been named.
    bool takeHasMetNewModule() { return m_hasMetNewModule.exchange(false); }

    /// Whether the stacks that are kept for the backward pass have native frames.
    void setWithNativeFrames(bool with) { m_withNativeFrames = with; }

    /// The stack of the calling thread.
    std::uint32_t capture(Site site);
    std::uint32_t captureForAllocation(bool withNativeFrames);

    /// The time that the calling thread has spent in our callbacks since it last asked.
    DurationNs takeCostNs();

    bool awaitsRepeat() const { return m_log.awaitsRepeat(); }
    void flush() { m_log.flush(false); }

private:
    struct Call;
    struct Thread;

    template <void (OperatorTracker::*Handle)(Thread&, const TorchRecord&)>
    static void dispatch(const TorchRecord& record);
    void keepCallbacks(std::size_t count);
    Thread& thisThread();
    void beginOperator(Thread& thread, const TorchRecord& record);
    void beginBackwardNode(Thread& thread, const TorchRecord& record);
    void beginAnnotation(Thread& thread, const TorchRecord& record);
    void end(Thread& thread, const TorchRecord& record);
    void logFinished(Thread& thread);
    void keepForward(Thread& thread, const Call& call);
    CallSite walk(Thread& thread, Site site, bool withNativeFrames);
    std::uint32_t frameOf(Thread& thread, std::size_t index, bool isFirstOwn, bool isFirstInside);
    CallSite findCaller(Thread& thread, bool mayLaunch);
    void learnModules(Thread& thread);

    const TorchLibrary& m_torch;
    StackTracker& m_stacks;
    SourceWriter& m_out;
    const std::atomic<bool>& m_capturing;
    const std::uint64_t m_number;
    std::optional<ModuleNames> m_modules;
    OperatorLog m_log{m_out};
    std::vector<std::uint64_t> m_callbacks; ///< PyTorch's handles, with that of operators first.
    std::atomic<Mode> m_mode = Mode::Off;
    std::atomic<bool> m_hasMetNewModule = false;
    std::atomic<bool> m_withNativeFrames = false;
    ForwardSites m_forwards;
};

} // namespace wg
