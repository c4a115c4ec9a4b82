#include "core/advice/kernel_facts/retry_loop.h"

#include "core/base/text.h"

namespace wg {
namespace {

/// Not those of the loops inside it.
std::optional<std::uint32_t> compareAndSwapIn(const FunctionCode& code, const ControlFlow::Loop& loop)
{
    for (std::uint32_t i = loop.head; i <= loop.last; ++i) {
        const InstructionParts parts = splitInstruction(code.instructions[i].text);
        if (parts.opcode.starts_with("ATOM") && contains(parts.modifiers, "CAS") &&
            code.flow.blockOf(i).loopDepth == code.flow.blockOf(loop.head).loopDepth)
            return i;
    }
    return std::nullopt;
}

/// As when it probes a hash table. The compiler's own loop may load the same address again.
bool changesAddress(const FunctionCode& code, const ControlFlow::Loop& loop, std::string_view atomic)
{
    const std::string_view address = addressRegister(atomic);
    const std::string destination = std::string(address.substr(0, address.find('.'))) + ',';
    for (std::uint32_t i = loop.head; i <= loop.last; ++i) {
        if (splitInstruction(code.instructions[i].text).operands.starts_with(destination))
            return !contains(atomic, ".SPIN");
    }
    return false;
}

} // namespace

RetryLoop retryLoop(const Listing& listing, const InstructionMix& mix)
{
    const FunctionCode& code = *listing.code;
    RetryLoop worst;
    double inGlobal = 0;
    double inShared = 0;
    for (const ControlFlow::Loop& loop : code.flow.loops()) {
        const std::optional<std::uint32_t> atomic = compareAndSwapIn(code, loop);
        if (!atomic || loop.head == 0 || changesAddress(code, loop, code.instructions[*atomic].text))
            continue;
        // Lanes leave the loop one by one, so the code after it runs too often. But few samples may miss that before
        // it.
        const double before = mix.shares[loop.head - 1];
        const double entries = before > 0 || loop.last + 1 == mix.shares.size() ? before : mix.shares[loop.last + 1];
        if (entries <= 0)
            continue;
        RetryLoop each{.tries = mix.shares[*atomic] / entries,
                       .atomic = *atomic,
                       .isInShared = operationOf(code.instructions[*atomic].text) == Operation::SharedAtomic};
        for (std::uint32_t i = loop.head; i <= loop.last; ++i)
            each.caused += static_cast<double>(listing.instructions[i].cost.caused.samples);
        each.caused /= static_cast<double>(listing.function.samples());
        if (each.tries < 2)
            continue;
        (each.isInShared ? inShared : inGlobal) += each.caused;
        if (each.caused > worst.caused)
            worst = each;
    }
    worst.caused = worst.isInShared ? inShared : inGlobal;
    return worst;
}

} // namespace wg
