#include "core/analysis/hotspots/sample_profile.h"

#include <unordered_map>

namespace wg {
namespace {

/// A kernel whose cubin is unknown, or has no samples under that name, is matched by its name alone.
void linkKernels(const Run& run, const KernelTable& table, std::vector<FunctionProfile>& functions)
{
    std::multimap<StringId, FunctionProfile*> bySymbol;
    for (FunctionProfile& profile : functions)
        bySymbol.emplace(run[profile.function].symbol, &profile);
    for (const KernelRow& row : table.rows) {
        const Kernel& kernel = run[row.kernel];
        const auto [first, last] = bySymbol.equal_range(kernel.symbol);
        auto match = std::find_if(
            first, last, [&](const auto& entry) { return run[entry.second->function].cubin == kernel.shape.cubin; });
        if (match == last && (kernel.shape.cubin == 0 || std::distance(first, last) == 1))
            match = first;
        if (match == last)
            continue;
        match->second->kernels.push_back(row.kernel);
        match->second->kernelTimeNs += row.totalNs;
    }
}

} // namespace

void StallCounts::add(const Count& count)
{
    auto entry = std::find_if(byReason.begin(), byReason.end(),
                              [&](const Count& known) { return known.reason == count.reason; });
    if (entry == byReason.end())
        entry = byReason.insert(entry, {count.reason});
    entry->samples += count.samples;
    entry->notIssued += count.notIssued;
    samples += count.samples;
    notIssued += count.notIssued;
}

void StallCounts::add(const StallCounts& other)
{
    for (const Count& count : other.byReason)
        add(count);
}

void StallCounts::remove(const Count& count)
{
    const auto entry = std::ranges::find(byReason, count.reason, &Count::reason);
    if (entry == byReason.end())
        return;
    entry->samples -= count.samples;
    entry->notIssued -= count.notIssued;
    samples -= count.samples;
    notIssued -= count.notIssued;
    if (entry->samples == 0)
        byReason.erase(entry);
}

void StallCounts::sort()
{
    std::sort(byReason.begin(), byReason.end(), [](const Count& a, const Count& b) {
        return a.samples != b.samples ? a.samples > b.samples : a.reason < b.reason;
    });
}

StallCounts::Count StallCounts::of(const Run& run, std::string_view reason) const
{
    const auto entry =
        std::find_if(byReason.begin(), byReason.end(), [&](const Count& c) { return run[c.reason] == reason; });
    return entry == byReason.end() ? Count{} : *entry;
}

std::vector<FunctionId> sampledFunctions(const Run& run)
{
    std::vector<bool> isSampled(run.functions.size(), run.countedFunctions.empty());
    for (std::size_t i = 0; i < run.sampleIntervals.size() && !run.countedFunctions.empty(); ++i) {
        for (const PcSamples& pc : run.sampleIntervals[i].samples)
            isSampled[pc.function.index()] = true;
    }
    std::vector<FunctionId> functions;
    for (std::size_t i = 0; i < isSampled.size(); ++i) {
        if (isSampled[i])
            functions.emplace_back(i);
    }
    return functions;
}

SampleProfile sampleProfile(const Run& run, TimeRange range)
{
    SampleProfile profile;
    std::vector<std::unordered_map<std::uint32_t, StallCounts>> counts(run.functions.size());
    for (const SampleInterval& interval : run.sampleIntervals) {
        if (interval.range.begin >= range.end || interval.range.end < range.begin)
            continue;
        profile.covered = profile.covered.empty() ? interval.range : profile.covered.united(interval.range);
        profile.dropped += interval.dropped;
        for (const PcSamples& pc : interval.samples)
            counts[pc.function.index()][pc.pcOffset].add({pc.reason, pc.samples, pc.notIssued});
    }

    for (std::size_t i = 0; i < counts.size(); ++i) {
        if (counts[i].empty())
            continue;
        FunctionProfile& function = profile.functions.emplace_back(FunctionProfile{FunctionId(i)});
        for (auto& [pcOffset, stalls] : counts[i]) {
            stalls.sort();
            function.stalls.add(stalls);
            function.pcs.push_back({pcOffset, std::move(stalls)});
        }
        function.stalls.sort();
        std::sort(function.pcs.begin(), function.pcs.end(),
                  [](const auto& a, const auto& b) { return a.pcOffset < b.pcOffset; });
        profile.samples += function.stalls.samples;
    }
    if (!profile.functions.empty())
        linkKernels(run, kernelTable(run, range.united(profile.covered)), profile.functions);
    std::stable_sort(
        profile.functions.begin(), profile.functions.end(),
        [](const FunctionProfile& a, const FunctionProfile& b) { return a.kernelTimeNs > b.kernelTimeNs; });
    return profile;
}

} // namespace wg
