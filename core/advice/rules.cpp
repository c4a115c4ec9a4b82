#include "core/advice/rules.h"

#include <algorithm>
#include <fmt/args.h>

namespace wg {

bool Rule::explains(const Rule& other) const
{
    return std::ranges::count(symptoms, &other) > 0;
}

bool Rule::complete(Finding& finding, const FixChoice& choice, Language language) const
{
    const auto fix = std::ranges::find_if(
        fixes, [&](const Fix& each) { return each.cure == choice.cure && (each.languages & language) != 0; });
    if (fix == fixes.end())
        return false;
    fmt::dynamic_format_arg_store<fmt::format_context> values;
    for (const std::string& value : choice.values)
        values.push_back(value);
    finding.rule = id;
    finding.fix = fmt::vformat(fix->text, values);
    finding.before = fix->before;
    finding.after = fix->after;
    finding.changesResults = fix->changesResults;
    return true;
}

std::span<const Rule* const> rules::all()
{
    static constexpr std::array every{
        &gpuIdle,         &launchBound,         &excessSync,        &pageableCopy,       &smallCopies,
        &noOverlap,       &allocationChurn,     &pageMigration,     &hostFunction,       &tensorCoresUnused,
        &unalignedMatmul, &unfusedAttention,    &memoryLayout,      &unfusedElementwise, &recompilation,
        &recomputation,   &redundantCollective, &smallGrid,         &tailWave,           &blockSize,
        &lowOccupancy,    &registerSpill,       &uncoalescedAccess, &narrowAccess,       &poorLocality,
        &bankConflicts,   &divergence,          &memoryLatency,     &barrierStall,       &atomicContention,
        &slowMath,        &scatteredConstants,  &outOfMemory,       &memoryGrowth,       &fragmentation,
        &straggler,       &emptyBlocks,         &loadImbalance};
    return every;
}

} // namespace wg
