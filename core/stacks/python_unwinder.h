#pragma once

#include "core/stacks/native_unwinder.h"
#include "core/stacks/python_runtime.h"

namespace wg {

struct PythonThread {
    std::uintptr_t state = 0;
    std::uintptr_t id = 0; ///< Its pthread_t.
};

struct PythonFrame {
    std::uint32_t id = 0;
    bool inAutograd = false; ///< In PyTorch's autograd package.

    /// A local variable of the native interpreter function that runs this frame, which places it among native frames.
    std::uintptr_t nativeAddress = UINTPTR_MAX;
};

/// Walks a thread's Python frames by reading the interpreter's memory, without the GIL. One thread at a time.
class PythonUnwinder {
public:
    PythonUnwinder(const PythonRuntime& runtime, StackTable& table)
        : m_runtime(runtime), m_layout(runtime.layout), m_table(table)
    {}

    /// Appends the frames, innermost first. False if the thread changed them meanwhile, or they are not as expected.
    bool unwind(PythonThread thread, MemoryReader& memory, std::vector<PythonFrame>& frames);

private:
    PythonFrame describe(std::uintptr_t frame, std::uintptr_t code, MemoryReader& memory);
    std::string readString(std::uintptr_t object, MemoryReader& memory) const;
    std::string readBytes(std::uintptr_t object, MemoryReader& memory) const;

    const PythonRuntime& m_runtime;
    const PythonLayout m_layout;
    StackTable& m_table;
    FlatCache<PythonFrame, 13> m_known;
};

} // namespace wg
