#include "core/capture/stacks/stack_walker.h"

#include <algorithm>

namespace wg {

StackWalker::StackWalker(StackTable& table, const PythonRuntime* python)
    : m_table(table), m_runtime(python), m_native(table)
{
    if (python)
        m_python.emplace(*python, table);
}

std::uint32_t StackWalker::ownStack(AddressRange bounds, PythonThread python, const StackRequest& request)
{
    // A coroutine runs on a stack whose end we do not know.
    const Registers registers = callerRegisters();
    m_memory.reset(bounds.holds(registers.sp, 1) ? AddressRange{registers.sp, bounds.end} : AddressRange{});
    m_nativeFrames.clear();
    if (request.withNativeFrames)
        m_native.unwind(registers, m_memory, m_nativeFrames);

    // Which native frames are the interpreter's plumbing depends on whether there is any Python frame.
    const bool hasPython =
        !ownPythonFrames(python, {.nativeEnd = request.withNativeFrames ? UINTPTR_MAX : request.callerEnd}).empty();
    if (request.callerEnd != UINTPTR_MAX) {
        std::erase_if(m_nativeFrames, [&](const NativeFrame& frame) { return frame.endAddress > request.callerEnd; });
        std::erase_if(m_pythonFrames,
                      [&](const PythonFrame& frame) { return frame.nativeAddress > request.callerEnd; });
    }
    if (request.addFrames)
        request.addFrames(m_pythonFrames);
    return merge(false, hasPython, request.caller);
}

const std::vector<PythonFrame>& StackWalker::ownPythonFrames(PythonThread python, PythonUnwinder::Extent extent)
{
    // While a thread is in a native call, its own Python frames stand still and keep their code alive. Only the
    // interpreter's shutdown frees them under it, so that is checked at the last moment.
    constexpr AddressRange allButNull{65536, UINTPTR_MAX};
    const bool confirmed = m_runtime && m_runtime->confirmed.load(std::memory_order_relaxed);
    m_memory.reset(confirmed && m_runtime->isInitialized() != 0 ? allButNull : AddressRange{});
    if (readPython(python, extent) != PythonUnwinder::Outcome::Failed && !confirmed && !m_pythonFrames.empty())
        m_runtime->confirmed = true;
    return m_pythonFrames;
}

std::optional<std::uint32_t> StackWalker::otherStack(const std::optional<ThreadSnapshot>& native, PythonThread python)
{
    for (int triesLeft = 2;; --triesLeft) {
        m_memory.reset();
        if (readPython(python, {}) == PythonUnwinder::Outcome::Whole)
            break;
        if (triesLeft == 0)
            return std::nullopt;
    }
    m_nativeFrames.clear();
    if (native) {
        m_memory.reset({native->registers.sp, native->registers.sp + native->stack.size()}, native->stack.data());
        m_native.unwind(native->registers, m_memory, m_nativeFrames);
    }
    return merge(true, !m_pythonFrames.empty(), 0);
}

PythonUnwinder::Outcome StackWalker::readPython(PythonThread python, PythonUnwinder::Extent extent)
{
    m_pythonFrames.clear();
    if (!m_python || python.state == 0)
        return PythonUnwinder::Outcome::Whole;
    const PythonUnwinder::Outcome outcome = m_python->unwind(python, m_memory, m_pythonFrames, extent);
    if (outcome == PythonUnwinder::Outcome::Failed)
        m_pythonFrames.clear();
    return outcome;
}

std::uint32_t StackWalker::merge(bool keepDriverEntry, bool hasPython, std::uint32_t caller)
{
    const auto isPlumbing = [&](const NativeFrame& frame) {
        return frame.role == ModuleRole::Interpreter && hasPython;
    };
    while (!m_nativeFrames.empty() &&
           (m_nativeFrames.back().role == ModuleRole::Libc || isPlumbing(m_nativeFrames.back())))
        m_nativeFrames.pop_back();

    m_merged.clear();
    const auto outermostOurs = std::find_if(m_nativeFrames.rbegin(), m_nativeFrames.rend(), [](const NativeFrame& f) {
        return f.role == ModuleRole::Driver || f.role == ModuleRole::Profiler;
    });
    if (keepDriverEntry && outermostOurs != m_nativeFrames.rend() && outermostOurs->role == ModuleRole::Driver)
        m_merged.push_back(outermostOurs->id);

    auto python = m_pythonFrames.begin();
    for (auto native = outermostOurs.base(); native != m_nativeFrames.end(); ++native) {
        for (; python != m_pythonFrames.end() && python->nativeAddress < native->endAddress; ++python)
            m_merged.push_back(python->id);
        if (!isPlumbing(*native))
            m_merged.push_back(native->id);
    }
    for (; python != m_pythonFrames.end(); ++python)
        m_merged.push_back(python->id);

    std::uint64_t hash = mixHash(1, caller);
    for (const std::uint32_t frame : m_merged)
        hash = mixHash(hash, frame);
    return m_stacks.get(hash, [&] { return m_table.stack(m_merged, caller); });
}

} // namespace wg
