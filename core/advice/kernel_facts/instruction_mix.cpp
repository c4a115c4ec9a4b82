#include "core/advice/kernel_facts/instruction_mix.h"

#include "core/analysis/hotspots/stall_reasons.h"
#include "core/base/text.h"

#include <cmath>

namespace wg {
namespace {

/// A block that warps were seen in, or wait for, did run, even in a kernel so stalled that no sample caught it issuing.
constexpr double leastIssueSamples = 0.01;

// The instructions that the compiler spends, beyond the one or two of the approximate form.
constexpr double floatDivisionInstructions = 9;
constexpr double integerReciprocalInstructions = 8;
constexpr double integerQuotientInstructions = 10;

/// As nvcc 13.0 compiles them, for compute capabilities 7.5 to 12.0.
constexpr auto preciseFunctions = std::to_array<PreciseFunction>({
    {" 1.92513667", "`powf`", 68},
    {" 0.140846103", "`logf` or `log10f`", 20},
    {" 0.171688705", "`log2f`", 22},
    {" 105615,", "`sinf`, `cosf` or `tanf`", 22},
    {" 9.01091384", "`tanhf`", 15},
});

bool isOneOf(std::string_view opcode, std::initializer_list<std::string_view> opcodes)
{
    return std::ranges::find(opcodes, opcode) != opcodes.end();
}

/// "FFMA R4, R8, R9.reuse, R4": both factors are registers, and no constant is involved.
bool multipliesRegisters(const InstructionParts& parts)
{
    const std::vector<std::string> operands = split(parts.operands, ',');
    return isOneOf(parts.opcode, {"FFMA", "HFMA2"}) && operands.size() == 4 && trim(operands[1]) != trim(operands[2]) &&
           std::ranges::all_of(operands, [](const std::string& operand) { return trim(operand).starts_with('R'); });
}

/// An integer division begins with the divisor's reciprocal. The compiler computes that once for several divisions.
bool beginsIntegerReciprocal(const InstructionParts& parts)
{
    return parts.opcode == "I2F" && contains(parts.modifiers, ".RP");
}

/// "IMAD.HI.U32 R5, R4, R20, RZ": the dividend times that reciprocal.
bool estimatesQuotient(const InstructionParts& parts)
{
    return parts.opcode == "IMAD" && contains(parts.modifiers, "HI.U32") && parts.operands.ends_with("RZ") &&
           !contains(parts.operands, "0x");
}

class MixCounter {
public:
    MixCounter(const Run& run, const Listing& listing) : m_run(run), m_listing(listing), m_code(*listing.code)
    {
        for (const ControlFlow::Block& block : m_code.flow.blocks()) {
            double issued = 0;
            bool wasSeen = false;
            for (std::uint32_t i = block.begin; i < block.end; ++i) {
                issued += static_cast<double>(listing.instructions[i].cost.caused.of(run, issuingReason).samples);
                wasSeen = wasSeen || listing.instructions[i].cost.waits.samples > 0 || caused(i) > 0;
            }
            issued = std::max(issued, wasSeen ? leastIssueSamples * (block.end - block.begin) : 0);
            m_frequencies.push_back(issued / (block.end - block.begin));
            m_issued += issued;
        }
        useCounts();
        for (const Instruction& instruction : m_code.instructions)
            m_operations.push_back(operationOf(instruction.text));
        m_dividesIntegers = std::ranges::any_of(m_code.instructions, [](const Instruction& instruction) {
            return beginsIntegerReciprocal(splitInstruction(instruction.text));
        });
    }

    std::optional<InstructionMix> count()
    {
        if (m_issued <= 0)
            return std::nullopt;
        for (std::uint32_t i = 0; i < m_code.instructions.size(); ++i) {
            addInstruction(i);
            addExactMath(i);
            addPreciseFunction(i);
            addBothSides(i);
        }
        findWorst();
        addGlobalWaits();
        if (const double least = m_frequencies[0] - 1.5 * std::sqrt(varianceOf(0)); least > 0)
            m_mix.mostPerWarp = m_issued / least;
        const InstructionMix::Part& shared = m_mix[Operation::Shared];
        if (shared.issued > 0)
            m_mix.sharedWaitCycles = shared.caused * samples() / (shared.issued * m_issued);
        return m_mix;
    }

private:
    /// Counted executions divide the issue samples exactly.
    void useCounts()
    {
        double executed = 0;
        for (const ListedInstruction& instruction : m_listing.instructions)
            executed += static_cast<double>(instruction.cost.counts.executed);
        for (std::size_t i = 0; executed > 0 && i < m_frequencies.size(); ++i) {
            const ListedInstruction& first = m_listing.instructions[m_code.flow.blocks()[i].begin];
            m_frequencies[i] = m_issued * static_cast<double>(first.cost.counts.executed) / executed;
        }
    }

    double samples() const { return static_cast<double>(m_listing.function.samples()); }
    double shareOf(std::uint32_t i) const { return frequencyOf(i) / m_issued; }
    double frequencyOf(std::uint32_t i) const { return m_frequencies[m_code.flow.blockIndexOf(i)]; }
    double varianceOf(std::uint32_t i) const
    {
        const ControlFlow::Block& block = m_code.flow.blockOf(i);
        return std::max(frequencyOf(i), 1.0) / (block.end - block.begin);
    }
    std::uint64_t caused(std::uint32_t i) const { return m_listing.instructions[i].cost.caused.samples; }
    double waits(std::uint32_t i, std::string_view reason) const
    {
        return static_cast<double>(m_listing.instructions[i].cost.waits.of(m_run, reason).samples);
    }

    void addInstruction(std::uint32_t i)
    {
        const std::string& text = m_code.instructions[i].text;
        InstructionMix::Part& part = m_mix.parts.at(static_cast<std::size_t>(m_operations[i]));

        m_mix.shares.push_back(shareOf(i));
        part.issued += shareOf(i);
        part.caused += static_cast<double>(caused(i)) / samples();
        part.bytes += shareOf(i) * accessBytes(text);

        part.inLoops += m_code.flow.blockOf(i).loopDepth > 0 ? shareOf(i) : 0;

        const InstructionParts parts = splitInstruction(text);
        if (parts.opcode == "F2F" && contains(parts.modifiers, "F64"))
            m_mix.conversions += shareOf(i);
        if (isOneOf(parts.opcode, {"IADD3", "LOP3", "PLOP3", "SHF", "LEA", "PRMT", "ISETP", "FSETP", "SEL", "FSEL",
                                   "IMNMX", "VIMNMX", "FMNMX", "IABS", "MOV", "F2FP"}))
            m_mix.alu += shareOf(i);
        if (parts.opcode == "LDGSTS")
            m_mix.asyncLoads += shareOf(i);
        if (m_code.flow.blockOf(i).loopDepth == 0 || !multipliesRegisters(parts))
            return;
        if (m_mix.products == 0 || shareOf(i) > shareOf(m_mix.hottestProduct))
            m_mix.hottestProduct = i;
        m_mix.products += shareOf(i);
        m_mix.halfProducts += parts.opcode == "HFMA2" ? shareOf(i) : 0;
    }

    void addPreciseFunction(std::uint32_t i)
    {
        const PreciseFunction* function = preciseFunctionOf(m_code.instructions[i].text);
        const double cost = function ? shareOf(i) * function->extraInstructions : 0;
        m_mix.preciseFunctions += cost;
        if (cost > m_worstFunctionCost) {
            m_worstFunctionCost = cost;
            m_mix.worstPreciseFunction = i;
        }
    }

    /// By line first, since unrolling spreads a hot line over many instructions.
    void findWorst()
    {
        const auto keyOf = [&](std::uint32_t i) { return std::pair(m_operations[i], m_listing.instructions[i].line); };
        std::map<std::pair<Operation, LineId>, std::uint64_t> byLine;
        for (std::uint32_t i = 0; i < m_operations.size(); ++i)
            byLine[keyOf(i)] += caused(i);
        const auto weightOf = [&](std::uint32_t i) { return std::pair(byLine[keyOf(i)], caused(i)); };
        for (std::uint32_t i = 0; i < m_operations.size(); ++i) {
            std::uint32_t& worst = m_mix.parts.at(static_cast<std::size_t>(m_operations[i])).worst;
            if (m_operations[worst] != m_operations[i] || weightOf(i) > weightOf(worst))
                worst = i;
        }
    }

    bool isInRoutine(std::uint32_t i) const
    {
        return std::ranges::any_of(m_code.routines, [&](const auto& each) { return i >= each.begin && i < each.end; });
    }

    /// An exact division or root is a reciprocal from the special unit, its refinement, and a call to a routine for
    /// the rare cases.
    void addExactMath(std::uint32_t i)
    {
        const InstructionParts parts = splitInstruction(m_code.instructions[i].text);
        double instructions = 0;
        if (isInRoutine(i))
            instructions = 1;
        else if (beginsIntegerReciprocal(parts))
            instructions = integerReciprocalInstructions;
        else if (m_dividesIntegers && estimatesQuotient(parts))
            instructions = integerQuotientInstructions;
        else if (const auto test = testBefore(i))
            return addCost(*test, floatDivisionInstructions);
        addCost(i, instructions);
    }

    /// If `i` calls a routine: the branch that usually skips it.
    std::optional<std::uint32_t> testBefore(std::uint32_t i) const
    {
        const Instruction& call = m_code.instructions[i];
        const auto target = targetIndex(call, m_code.instructions.size());
        if (call.kind != InstructionKind::Call || !target || !isInRoutine(*target))
            return std::nullopt;
        const std::vector<std::uint32_t>& entries = m_code.flow.blockOf(i).entries;
        return entries.empty() ? i : entries.front();
    }

    void addCost(std::uint32_t i, double instructions)
    {
        const double cost = shareOf(i) * instructions;
        m_mix.exactMath += cost;
        if (cost > m_worstCost) {
            m_worstCost = cost;
            m_mix.worstExactMath = i;
        }
    }

    /// The sides of an if and its else together run as often as their branch, unless warps run both.
    void addBothSides(std::uint32_t i)
    {
        constexpr double sureDeviations = 3;
        const std::vector<Instruction>& all = m_code.instructions;
        const auto count = static_cast<std::uint32_t>(all.size());
        const std::uint32_t other = targetIndex(all[i], count).value_or(0);
        if (all[i].kind != InstructionKind::Branch || !all[i].conditional || other <= i + 1 ||
            all[other - 1].conditional)
            return;
        const Instruction& last = all[other - 1];
        const std::uint32_t join = last.kind == InstructionKind::Leave    ? count
                                   : last.kind == InstructionKind::Branch ? targetIndex(last, count).value_or(0)
                                                                          : 0;
        const auto onlyFollowsBranch = [&](std::uint32_t side) {
            return m_code.flow.blockOf(side).entries.size() == 1;
        };
        const double sides = frequencyOf(i + 1) + frequencyOf(other);
        const double deviation = std::sqrt(varianceOf(i) + varianceOf(i + 1) + varianceOf(other));
        if (join <= other || !onlyFollowsBranch(i + 1) || !onlyFollowsBranch(other) ||
            sides - frequencyOf(i) < sureDeviations * deviation)
            return;
        const auto costOf = [&](std::uint32_t begin, std::uint32_t end) {
            double share = 0;
            for (std::uint32_t at = begin; at < end; ++at)
                share += shareOf(at);
            return share;
        };
        // Which side most threads take is not known, so only the cheaper one is sure to go.
        const double skipped =
            std::min(costOf(i + 1, other), costOf(other, join)) * std::min(2 * (1 - frequencyOf(i) / sides), 1.0);
        if (skipped > m_mix.bothSides) {
            m_mix.bothSides = skipped;
            m_mix.worstBranch = i;
        }
    }

    /// Loads that are issued together are one round, however many instructions then wait for them.
    void addGlobalWaits()
    {
        double waiting = 0;
        double rounds = 0;
        for (std::size_t index = 0; index < m_frequencies.size(); ++index) {
            const ControlFlow::Block& block = m_code.flow.blocks()[index];
            double inBlock = 0;
            for (std::uint32_t i = block.begin; i < block.end; ++i)
                inBlock += waits(i, "long_scoreboard");
            const double roundsBefore = rounds;
            bool hasNewLoads = true;
            for (std::uint32_t i = block.begin; i < block.end; ++i) {
                waiting += waits(i, "long_scoreboard") + waits(i, "lg_throttle");
                if (hasNewLoads && waits(i, "long_scoreboard") > 0.05 * inBlock && inBlock > 0.01 * samples()) {
                    rounds += m_frequencies[index];
                    hasNewLoads = false;
                }
                hasNewLoads = hasNewLoads || m_operations[i] == Operation::GlobalLoad;
            }
            if (rounds > roundsBefore && inBlock > 0.1 * samples())
                m_mix.longestWaitCycles = std::max(m_mix.longestWaitCycles, inBlock / (rounds - roundsBefore));
        }
        m_mix.globalWaitCycles = rounds > 0 ? waiting / rounds : 0;
        m_mix.longestWaitCycles = std::max(m_mix.longestWaitCycles, m_mix.globalWaitCycles);
    }

    const Run& m_run;
    const Listing& m_listing;
    const FunctionCode& m_code;
    std::vector<Operation> m_operations;
    std::vector<double> m_frequencies; ///< Issue samples an instruction, by block.
    bool m_dividesIntegers = false;
    double m_issued = 0;
    double m_worstCost = 0;
    double m_worstFunctionCost = 0;
    InstructionMix m_mix;
};

} // namespace

bool InstructionMix::worksInRounds() const
{
    const InstructionMix& mix = *this;
    const double barriers = mix[Operation::Barrier].issued;
    const double accesses = mix[Operation::Shared].issued;
    return barriers >= 1.0 / 40 && accesses >= barriers / 2 && accesses <= 8 * barriers &&
           barriers >= 3 * mix[Operation::GlobalLoad].issued &&
           mix[Operation::Fp32].issued + mix[Operation::Fp64].issued <= 3 * accesses;
}

Operation operationOf(std::string_view text)
{
    const std::string_view opcode = splitInstruction(text).opcode;
    if (isOneOf(opcode, {"ATOM", "ATOMG", "RED", "REDG", "SUATOM", "SURED"}))
        return Operation::GlobalAtomic;
    if (isOneOf(opcode, {"ST", "STG", "SUST"}))
        return Operation::GlobalStore;
    if (isOneOf(opcode, {"LD", "LDG", "LDGSTS", "SULD", "TEX", "TLD", "TLD4", "TXD"}))
        return Operation::GlobalLoad;
    if (isOneOf(opcode, {"LDS", "LDSM", "STS", "STSM"}))
        return Operation::Shared;
    if (opcode == "ATOMS")
        return Operation::SharedAtomic;
    if (isOneOf(opcode, {"LDL", "STL"}))
        return Operation::Local;
    if (opcode == "LDC" && contains(text, "][R") && !contains(text, "][RZ"))
        return Operation::IndexedConstant;
    if (opcode == "BAR")
        return Operation::Barrier;
    if (isOneOf(opcode, {"FFMA", "FADD", "FMUL"}))
        return Operation::Fp32;
    if (isOneOf(opcode, {"DFMA", "DADD", "DMUL", "DSETP", "DMNMX"}))
        return Operation::Fp64;
    if (isOneOf(opcode, {"MUFU", "F2F", "F2I", "I2F", "FRND", "POPC", "FLO", "BREV"}))
        return Operation::Special;
    return opcode.ends_with("MMA") ? Operation::Tensor : Operation::Other;
}

const PreciseFunction* preciseFunctionOf(std::string_view text)
{
    const auto found =
        std::ranges::find_if(preciseFunctions, [&](const auto& f) { return contains(text, f.constant); });
    return found != preciseFunctions.end() && splitInstruction(text).opcode.starts_with('F') ? &*found : nullptr;
}

std::uint32_t accessBytes(std::string_view text)
{
    for (const std::string& modifier : split(splitInstruction(text).modifiers, '.')) {
        if (isOneOf(modifier, {"U8", "S8"}))
            return 1;
        if (isOneOf(modifier, {"U16", "S16"}))
            return 2;
        if (isOneOf(modifier, {"64", "128", "256"}))
            return static_cast<std::uint32_t>(std::stoul(modifier) / 8);
    }
    return 4;
}

std::optional<InstructionMix> instructionMix(const Run& run, const Listing& listing)
{
    return listing.code->hasSass() ? MixCounter(run, listing).count() : std::nullopt;
}

} // namespace wg
