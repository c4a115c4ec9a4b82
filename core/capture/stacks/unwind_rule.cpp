#include "core/capture/stacks/unwind_rule.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <dwarf.h>
#include <span>
#include <string_view>

namespace wg {
namespace {

#ifdef __aarch64__
constexpr std::uint64_t fpRegister = 29;
constexpr std::uint64_t spRegister = 31;
#else
constexpr std::uint64_t fpRegister = 6;
constexpr std::uint64_t spRegister = 7;
#endif

/// Reads fields up to an end, and zeros after it.
class Bytes {
public:
    Bytes(const std::uint8_t* begin, std::size_t size) : m_at(begin), m_end(begin + size) {}

    bool atEnd() const { return m_at == m_end; }
    const std::uint8_t* position() const { return m_at; }

    Bytes take(std::uint64_t size)
    {
        const Bytes part(m_at, std::min(size, static_cast<std::uint64_t>(m_end - m_at)));
        m_at = part.m_end;
        return part;
    }

    std::uint64_t fixed(std::size_t size)
    {
        const Bytes part = take(size);
        std::uint64_t value = 0;
        std::memcpy(&value, part.m_at, static_cast<std::size_t>(part.m_end - part.m_at));
        return value;
    }

    std::uint64_t uleb() { return leb(false); }
    std::int64_t sleb() { return static_cast<std::int64_t>(leb(true)); }

    /// The raw value of a pointer in one of the DW_EH_PE encodings.
    std::uint64_t encoded(std::uint64_t encoding)
    {
        const std::uint64_t format = encoding & 7;
        if (format == DW_EH_PE_uleb128)
            return uleb();
        return fixed(format == DW_EH_PE_udata2 ? 2 : format == DW_EH_PE_udata4 ? 4 : 8);
    }

private:
    std::uint64_t leb(bool isSigned)
    {
        std::uint64_t value = 0;
        for (unsigned shift = 0; shift < 63; shift += 7) {
            const std::uint64_t byte = fixed(1);
            value |= (byte & 0x7F) << shift;
            if (byte < 0x80)
                return isSigned && (byte & 0x40) != 0 ? value | ~std::uint64_t{0} << (shift + 7) : value;
        }
        return value;
    }

    const std::uint8_t* m_at;
    const std::uint8_t* m_end;
};

/// The content of the CIE or FDE at `entry`.
Bytes entryAt(const std::uint8_t* entry)
{
    const std::uint64_t length = Bytes(entry, 4).fixed(4);
    return {entry + 4, length == UINT32_MAX ? 0 : length};
}

/// What the functions of one object file share.
struct Cie {
    std::uint64_t codeAlignment = 1;
    std::int64_t dataAlignment = 1;
    std::uint64_t returnRegister = 0;
    std::uint64_t pointerEncoding = DW_EH_PE_absptr;
    bool hasAugmentation = false;
    Bytes program;
};

Cie readCie(Bytes bytes)
{
    bytes.take(5); // The id and the version.
    const std::string_view augmentation(reinterpret_cast<const char*>(bytes.position()));
    bytes.take(augmentation.size() + 1);
    Cie cie{.codeAlignment = bytes.uleb(),
            .dataAlignment = bytes.sleb(),
            .returnRegister = bytes.uleb(),
            .hasAugmentation = augmentation.starts_with('z'),
            .program = bytes};
    Bytes data = cie.program.take(cie.hasAugmentation ? cie.program.uleb() : 0);
    for (const char letter : augmentation) {
        if (letter == 'R')
            cie.pointerEncoding = data.fixed(1);
        else if (letter == 'P')
            data.encoded(data.fixed(1));
        else if (letter == 'L')
            data.fixed(1);
    }
    return cie;
}

/// Runs call frame instructions up to a place in a function.
class RowFinder {
public:
    RowFinder(const Cie& cie, std::uint64_t offsetInFunction) : m_cie(cie), m_target(offsetInFunction) {}

    UnwindRule run(Bytes program)
    {
        for (Bytes common = m_cie.program; !common.atEnd() && !m_failed;)
            execute(common);
        m_initial = m_row;
        while (!program.atEnd() && m_offset <= m_target && !m_failed)
            execute(program);
        if (m_outermost)
            return {.cfa = UnwindRule::Cfa::Outermost};
        return m_failed || m_row.returnOffset == 0 ? UnwindRule{} : m_row;
    }

private:
    void execute(Bytes& bytes);
    void executeExtended(std::uint64_t operation, Bytes& bytes);

    void advance(std::uint64_t units) { m_offset += units * m_cie.codeAlignment; }

    void setCfaRegister(std::uint64_t reg)
    {
        using enum UnwindRule::Cfa;
        m_row.cfa = reg == spRegister ? FromSp : reg == fpRegister ? FromFp : Unknown;
    }

    void setCfaExpression(Bytes expression)
    {
        const bool fromFp = expression.fixed(1) == DW_OP_breg0 + fpRegister;
        m_row.cfaOffset = static_cast<std::int32_t>(expression.sleb());
        const bool isLoad = fromFp && expression.fixed(1) == DW_OP_deref && expression.atEnd();
        m_row.cfa = isLoad ? UnwindRule::Cfa::StoredAtFp : UnwindRule::Cfa::Unknown;
    }

    void setStored(std::uint64_t reg, std::int64_t units)
    {
        const auto offset = static_cast<std::int32_t>(units * m_cie.dataAlignment);
        m_row.frameBytes = std::max(m_row.frameBytes, -offset);
        if (reg == m_cie.returnRegister) {
            m_row.returnOffset = offset;
        } else if (reg == fpRegister) {
            m_row.fp = UnwindRule::Fp::StoredAtCfa;
            m_row.fpOffset = offset;
        }
    }

    void setExpression(std::uint64_t reg, Bytes expression)
    {
        setLost(reg);
        if (reg != fpRegister || expression.fixed(1) != DW_OP_breg0 + fpRegister)
            return;
        m_row.fpOffset = static_cast<std::int32_t>(expression.sleb());
        if (expression.atEnd())
            m_row.fp = UnwindRule::Fp::StoredAtFp;
    }

    void setLost(std::uint64_t reg)
    {
        if (reg == m_cie.returnRegister)
            m_row.returnOffset = 0;
        else if (reg == fpRegister)
            m_row.fp = UnwindRule::Fp::Lost;
    }

    void restore(std::uint64_t reg)
    {
        if (reg == m_cie.returnRegister)
            m_row.returnOffset = m_initial.returnOffset;
        else if (reg == fpRegister)
            m_row.fp = UnwindRule::Fp::Unchanged;
    }

    const Cie& m_cie;
    const std::uint64_t m_target;
    std::uint64_t m_offset = 0;
    UnwindRule m_row;
    UnwindRule m_initial;
    std::array<UnwindRule, 8> m_remembered;
    std::size_t m_rememberedCount = 0;
    bool m_outermost = false;
    bool m_failed = false;
};

void RowFinder::execute(Bytes& bytes)
{
    const std::uint64_t operation = bytes.fixed(1);
    const std::uint64_t operand = operation & 0x3F;
    switch (operation & 0xC0) {
    case DW_CFA_advance_loc:
        return advance(operand);
    case DW_CFA_offset:
        return setStored(operand, static_cast<std::int64_t>(bytes.uleb()));
    case DW_CFA_restore:
        return restore(operand);
    default:
        return executeExtended(operation, bytes);
    }
}

void RowFinder::executeExtended(std::uint64_t operation, Bytes& bytes)
{
    switch (operation) {
    case DW_CFA_nop:
    case DW_CFA_GNU_window_save: // On Arm, marks a signed return address.
        return;
    case DW_CFA_advance_loc1:
    case DW_CFA_advance_loc2:
    case DW_CFA_advance_loc4:
        return advance(bytes.fixed(std::size_t{1} << (operation - DW_CFA_advance_loc1)));
    case DW_CFA_remember_state:
        m_failed = m_rememberedCount == m_remembered.size();
        if (!m_failed)
            m_remembered[m_rememberedCount++] = m_row;
        return;
    case DW_CFA_restore_state:
        m_failed = m_rememberedCount == 0;
        if (!m_failed)
            m_row = m_remembered[--m_rememberedCount];
        return;
    case DW_CFA_def_cfa:
        setCfaRegister(bytes.uleb());
        [[fallthrough]];
    case DW_CFA_def_cfa_offset:
        m_row.cfaOffset = static_cast<std::int32_t>(bytes.uleb());
        return;
    case DW_CFA_def_cfa_sf:
        setCfaRegister(bytes.uleb());
        [[fallthrough]];
    case DW_CFA_def_cfa_offset_sf:
        m_row.cfaOffset = static_cast<std::int32_t>(bytes.sleb() * m_cie.dataAlignment);
        return;
    case DW_CFA_def_cfa_expression:
        return setCfaExpression(bytes.take(bytes.uleb()));
    default:
        break;
    }

    const std::uint64_t reg = bytes.uleb();
    switch (operation) {
    case DW_CFA_GNU_args_size:
        return;
    case DW_CFA_def_cfa_register:
        return setCfaRegister(reg);
    case DW_CFA_offset_extended:
        return setStored(reg, static_cast<std::int64_t>(bytes.uleb()));
    case DW_CFA_offset_extended_sf:
        return setStored(reg, bytes.sleb());
    case DW_CFA_restore_extended:
    case DW_CFA_same_value:
        return restore(reg);
    case DW_CFA_undefined:
        m_outermost = m_outermost || reg == m_cie.returnRegister;
        return setLost(reg);
    case DW_CFA_expression:
        return setExpression(reg, bytes.take(bytes.uleb()));
    case DW_CFA_val_expression:
        bytes.take(bytes.uleb());
        return setLost(reg);
    case DW_CFA_register:
    case DW_CFA_val_offset:
    case DW_CFA_val_offset_sf:
        bytes.uleb();
        return setLost(reg);
    default:
        m_failed = true;
    }
}

/// The N of the prologue's `sub $N, %rsp`, which the table omits once the frame pointer is set.
std::int32_t localBytes(const std::uint8_t* function, std::uint64_t offsetInFunction)
{
    const std::span prologue(function, std::min<std::uint64_t>(offsetInFunction, 128));
    for (std::size_t i = 0; i + 4 <= prologue.size(); ++i) {
        const bool wide = prologue[i + 1] == 0x81;
        if (prologue[i] == 0x48 && (wide || prologue[i + 1] == 0x83) && prologue[i + 2] == 0xEC)
            return static_cast<std::int32_t>(Bytes(&prologue[i + 3], prologue.size() - i - 3).fixed(wide ? 4 : 1) &
                                             0xFFFFF);
    }
    return 0;
}

} // namespace

UnwindRule findUnwindRule(const std::uint8_t* header, std::uintptr_t pc)
{
    // The one form that linkers write.
    constexpr std::array<std::uint8_t, 4> form{1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
                                               DW_EH_PE_datarel | DW_EH_PE_sdata4};
    struct Entry {
        std::int32_t function;
        std::int32_t fde;
    };
    if (!std::equal(form.begin(), form.end(), header))
        return {};
    const std::span table(reinterpret_cast<const Entry*>(header + 12), Bytes(header + 8, 4).fixed(4));
    const auto place = static_cast<std::int64_t>(pc - reinterpret_cast<std::uintptr_t>(header));
    const auto after =
        std::partition_point(table.begin(), table.end(), [&](const Entry& entry) { return entry.function <= place; });
    if (after == table.begin())
        return {};
    const Entry& entry = *(after - 1);
    const auto offsetInFunction = static_cast<std::uint64_t>(place - entry.function);

    Bytes fde = entryAt(header + entry.fde);
    const std::uint8_t* const cieBase = fde.position();
    const std::uint64_t cieDistance = fde.fixed(4);
    if (cieDistance == 0)
        return {};
    const Cie cie = readCie(entryAt(cieBase - cieDistance));
    fde.encoded(cie.pointerEncoding);
    if (offsetInFunction >= fde.encoded(cie.pointerEncoding))
        return {};
    fde.take(cie.hasAugmentation ? fde.uleb() : 0);

    UnwindRule rule = RowFinder(cie, offsetInFunction).run(fde);
    if (rule.cfa == UnwindRule::Cfa::FromFp)
        rule.frameBytes += localBytes(header + entry.function, offsetInFunction);
    return rule;
}

} // namespace wg
