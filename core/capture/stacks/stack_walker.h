#pragma once

#include "core/capture/stacks/python_unwinder.h"

#include <functional>
#include <optional>

namespace wg {

/// How to take the stack of the calling thread.
struct StackRequest {
    bool withNativeFrames = true;

    /// If set, this stack takes the place of the frames that lie above `callerEnd` on the native stack.
    std::uint32_t caller = 0;
    std::uintptr_t callerEnd = UINTPTR_MAX;

    /// May add a framework's frames to the Python ones, which are innermost first.
    std::function<void(std::vector<PythonFrame>&)> addFrames;
};

/// Turns the state of a thread into a stack id: native and Python frames in the order of their calls, without those of
/// the interpreter, the driver, CUPTI and ourselves. Its caches grow to 4 MB at most. One thread at a time.
class StackWalker {
public:
    /// `python` may be null.
    StackWalker(StackTable& table, const PythonRuntime* python);

    /// The calling thread, whose native stack lies in `bounds`.
    std::uint32_t ownStack(AddressRange bounds, PythonThread python, const StackRequest& request);

    /// Those of the calling thread, innermost first.
    const std::vector<PythonFrame>& ownPythonFrames(PythonThread python, PythonUnwinder::Extent extent);

    /// Another thread, with guarded reads. Nothing if it moved too much to be read.
    std::optional<std::uint32_t> otherStack(const std::optional<ThreadSnapshot>& native, PythonThread python);

    /// Whether the innermost Python frame of the last stack was in PyTorch's autograd package.
    bool wasInAutograd() const { return !m_pythonFrames.empty() && m_pythonFrames.front().role == TorchRole::Autograd; }

private:
    PythonUnwinder::Outcome readPython(PythonThread python, PythonUnwinder::Extent extent);
    std::uint32_t merge(bool keepDriverEntry, bool hasPython, std::uint32_t caller);

    StackTable& m_table;
    const PythonRuntime* m_runtime;
    MemoryReader m_memory;
    NativeUnwinder m_native;
    std::optional<PythonUnwinder> m_python;
    FlatCache<std::uint32_t, 16> m_stacks;
    std::vector<NativeFrame> m_nativeFrames;
    std::vector<PythonFrame> m_pythonFrames;
    std::vector<std::uint32_t> m_merged;
};

} // namespace wg
