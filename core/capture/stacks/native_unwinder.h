#pragma once

#include "core/capture/stacks/flat_cache.h"
#include "core/capture/stacks/memory_reader.h"
#include "core/capture/stacks/stack_table.h"
#include "core/capture/stacks/unwind_rule.h"

namespace wg {

/// The most frames of each kind that a stack keeps: the innermost.
constexpr std::size_t maxStackDepth = 512;

struct Registers {
    std::uintptr_t pc = 0; ///< Just after a call or a system call.
    std::uintptr_t sp = 0;
    std::uintptr_t fp = 0; ///< 0 if it is not known.
};

/// Where another thread was at one instant.
struct ThreadSnapshot {
    Registers registers;
    std::span<const char> stack; ///< A copy of the bytes from the sp on, if the thread has run on since.
};

/// The registers in the function that calls this one.
Registers callerRegisters();

enum class ModuleRole : std::uint8_t { Program, Libc, Interpreter, Driver, Profiler };

struct NativeFrame {
    std::uint32_t id = 0;
    ModuleRole role{};
    std::uintptr_t endAddress = 0; ///< The function's local variables lie below this.
};

/// Walks native stacks, with or without frame pointers, at a table look-up for each frame. One thread at a time.
class NativeUnwinder {
public:
    explicit NativeUnwinder(StackTable& table) : m_table(table) {}

    /// Appends the frames, innermost first, as far as they can be followed. The entry point of the thread is left out.
    void unwind(Registers registers, MemoryReader& memory, std::vector<NativeFrame>& frames);

private:
    struct Step {
        UnwindRule rule;
        std::uint32_t frame = 0; ///< 0 in no module.
        ModuleRole role{};
    };

    Step stepAt(std::uintptr_t pc);
    std::uintptr_t guessFp(const Registers& registers, const UnwindRule& rule, MemoryReader& memory);

    StackTable& m_table;
    FlatCache<Step, 15> m_steps;
    std::uint64_t m_unloads = 0;
};

} // namespace wg
