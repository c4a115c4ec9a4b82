#include "core/capture/stacks/native_unwinder.h"

#include "core/base/system/file.h"
#include "core/capture/stacks/code_place.h"

namespace wg {
namespace {

/// Arm signs return addresses in their top bits.
constexpr std::uintptr_t addressMask = (std::uintptr_t{1} << 48) - 1;

ModuleRole roleOf(std::string_view module)
{
    using enum ModuleRole;
    constexpr auto roles = std::to_array<std::pair<std::string_view, ModuleRole>>({{"libc.so", Libc},
                                                                                   {"libpthread.so", Libc},
                                                                                   {"python3", Interpreter},
                                                                                   {"libpython3", Interpreter},
                                                                                   {"libcuda.so", Driver},
                                                                                   {"libcupti", Profiler},
                                                                                   {"libwarpglass-inject", Profiler}});
    const std::string_view name = fileName(module);
    for (const auto& [prefix, role] : roles) {
        if (name.starts_with(prefix))
            return role;
    }
    return name == "python" ? Interpreter : Program;
}

std::uintptr_t offsetBy(std::uintptr_t address, std::int32_t offset)
{
    return address + static_cast<std::uintptr_t>(offset);
}

} // namespace

[[gnu::noinline]] Registers callerRegisters()
{
    return {.pc = reinterpret_cast<std::uintptr_t>(__builtin_return_address(0)),
            .sp = reinterpret_cast<std::uintptr_t>(__builtin_dwarf_cfa()),
            .fp = *static_cast<const std::uintptr_t*>(__builtin_frame_address(0))};
}

NativeUnwinder::Step NativeUnwinder::stepAt(std::uintptr_t pc)
{
    return m_steps.get(pc, [&]() -> Step {
        // One byte back is inside the call: the next instruction may belong to another line or function.
        std::optional<CodePlace> place = findCodePlace((pc & addressMask) - 1);
        if (!place)
            return {};
        if (std::exchange(m_unloads, place->unloads) != place->unloads)
            m_steps.clear();
        const ModuleRole role = roleOf(place->module);
        return {place->rule, m_table.frame({.module = std::move(place->module), .address = place->address}), role};
    });
}

/// The kernel tells only the pc and sp of a blocked thread. The prologue says how large the frame is, to within some
/// padding, and the return address at its end confirms that.
std::uintptr_t NativeUnwinder::guessFp(const Registers& registers, const UnwindRule& rule, MemoryReader& memory)
{
    for (std::int32_t padding = 0; padding <= 16; padding += 8) {
        const std::uintptr_t cfa = offsetBy(registers.sp, rule.frameBytes + padding);
        if (stepAt(memory.read(offsetBy(cfa, rule.returnOffset))).rule.cfa != UnwindRule::Cfa::Unknown)
            return offsetBy(cfa, -rule.cfaOffset);
    }
    return 0;
}

void NativeUnwinder::unwind(Registers registers, MemoryReader& memory, std::vector<NativeFrame>& frames)
{
    using Cfa = UnwindRule::Cfa;
    using Fp = UnwindRule::Fp;
    while (frames.size() < maxStackDepth) {
        const auto [rule, frame, role] = stepAt(registers.pc);
        if (frame == 0 || rule.cfa == Cfa::Outermost)
            return;
        if (rule.cfa == Cfa::FromFp && registers.fp == 0)
            registers.fp = guessFp(registers, rule, memory);

        std::uintptr_t cfa = offsetBy(rule.cfa == Cfa::FromSp ? registers.sp : registers.fp, rule.cfaOffset);
        if (rule.cfa == Cfa::StoredAtFp)
            cfa = memory.read(cfa);
        const bool goesOn = rule.cfa != Cfa::Unknown && cfa > registers.sp;
        frames.push_back({frame, role, goesOn ? cfa : registers.sp});
        if (!goesOn)
            return;

        if (rule.fp == Fp::Lost)
            registers.fp = 0;
        else if (rule.fp != Fp::Unchanged)
            registers.fp = memory.read(offsetBy(rule.fp == Fp::StoredAtCfa ? cfa : registers.fp, rule.fpOffset));
        registers.pc = memory.read(offsetBy(cfa, rule.returnOffset));
        registers.sp = cfa;
    }
}

} // namespace wg
