#pragma once

#include "core/capture/stacks/native_unwinder.h"
#include "core/capture/stacks/python_runtime.h"

namespace wg {

struct PythonThread {
    std::uintptr_t state = 0;
    std::uintptr_t id = 0; ///< Its pthread_t.
};

/// What a function is to PyTorch.
enum class TorchRole : std::uint8_t {
    None,
    Autograd,    ///< It is in the autograd package.
    ModuleCall,  ///< Module.__call__.
    ModelMethod, ///< By its name it may be a method of a model, such as generate().
};

struct PythonFrame {
    std::uint32_t id = 0;
    TorchRole role{};

    /// A local variable of the native interpreter function that runs this frame, which places it among native frames.
    std::uintptr_t nativeAddress = UINTPTR_MAX;
    std::uintptr_t self = 0; ///< The first argument of a ModuleCall or a ModelMethod.
};

/// Walks a thread's Python frames by reading the interpreter's memory, without the GIL. One thread at a time.
class PythonUnwinder {
public:
    PythonUnwinder(const PythonRuntime& runtime, StackTable& table)
        : m_runtime(runtime), m_layout(runtime.layout), m_table(table)
    {}

    enum class Outcome : std::uint8_t {
        Whole,
        Short, ///< They end before the outermost, as when a generator yields during the walk.
        Failed,
    };

    /// Where a walk may stop.
    struct Extent {
        bool endsAtModule = false;              ///< The innermost ModuleCall.
        std::uintptr_t nativeEnd = UINTPTR_MAX; ///< Frames that lie above this on the native stack are not needed.
    };

    /// Appends the frames, innermost first.
    Outcome unwind(PythonThread thread, MemoryReader& memory, std::vector<PythonFrame>& frames, Extent extent);

private:
    struct Known {
        std::uint32_t id = 0;
        TorchRole role{};
        bool lasting = false; ///< A function of an installed package, which its addresses identify for good.
    };

    /// The characters of a string or bytes object.
    struct Content {
        std::uintptr_t address = 0;
        std::size_t length = 0;
        std::size_t width = 0;
    };

    std::int64_t instructionOffset(std::uintptr_t frame, std::uintptr_t code, MemoryReader& memory) const;
    Known describe(std::uintptr_t frame, std::uintptr_t code, MemoryReader& memory);
    Known describeUnversioned(std::uintptr_t code, std::int64_t byteOffset, MemoryReader& memory);
    Known readFrame(std::uintptr_t code, std::int64_t byteOffset, MemoryReader& memory);
    Content stringContent(std::uintptr_t object, MemoryReader& memory) const;
    Content bytesContent(std::uintptr_t object, MemoryReader& memory) const;
    std::string readString(std::uintptr_t object, MemoryReader& memory) const;
    std::string readBytes(std::uintptr_t object, MemoryReader& memory) const;

    const PythonRuntime& m_runtime;
    const PythonLayout m_layout;
    StackTable& m_table;
    FlatCache<Known, 15> m_known;
};

} // namespace wg
