#include "core/compare/line_pairs.h"

#include "core/base/text.h"
#include "core/base/units.h"

#include <fmt/format.h>
#include <numeric>

namespace wg {
namespace {

LineCost costOf(const SampledKernel& kernel, LineId id)
{
    const Listing& listing = *kernel.listing;
    const StallCounts& stalls = listing[id].cost.caused;
    LineCost cost{listing.place(id), std::string(trim(listing.sourceText(id))),
                  estimate(listing.function, stalls.samples).ofFunction};
    cost.counts = listing[id].cost.counts;
    cost.launchNs = cost.share * kernel.launchNs;
    for (const StallCounts::Count& count : stalls.byReason)
        cost.stalls.emplace_back((*kernel.run)[count.reason], estimate(listing.function, count.samples).ofFunction);
    return cost;
}

bool hasSource(const SampledKernel& kernel)
{
    return kernel.listing && std::ranges::any_of(kernel.listing->files, [](const ListedFile& f) { return !!f.source; });
}

} // namespace

std::string LinePair::describeCountChanges() const
{
    std::vector<std::string> changes;
    for (const auto& [name, count] : {std::pair{"sectors", &InstructionCounts::sectors},
                                      {"wavefronts", &InstructionCounts::wavefronts},
                                      {"executed", &InstructionCounts::executed}}) {
        const auto before = static_cast<double>(counts ? counts->base.*count : 0);
        const auto after = static_cast<double>(counts ? counts->next.*count : 0);
        if (std::abs(after - before) > before / 100)
            changes.push_back(fmt::format("{} {} → {}", name, formatNumber(before), formatNumber(after)));
    }
    return join(changes, ", ");
}

std::vector<LinePair> pairLines(const BothSides<SampledKernel>& kernels)
{
    const bool byText = hasSource(kernels.base) && hasSource(kernels.next);
    std::vector<LinePair> pairs;
    std::map<std::pair<std::string, int>, std::size_t> known;
    for (std::size_t side = 0; side < 2; ++side) {
        if (!kernels[side].listing)
            continue;
        const std::vector<ListedLine>& lines = kernels[side].listing->lines;
        std::vector<std::size_t> order(lines.size());
        std::iota(order.begin(), order.end(), 0);
        std::ranges::sort(order, {}, [&](std::size_t i) { return std::pair(lines[i].file, lines[i].number); });
        std::map<std::string, int> occurrences;
        for (const std::size_t i : order) {
            LineCost cost = costOf(kernels[side], LineId(i));
            const std::string& key = byText && !cost.text.empty() ? cost.text : cost.place;
            const auto [entry, isNew] = known.try_emplace({key, occurrences[key]++}, pairs.size());
            if (isNew)
                pairs.emplace_back();
            pairs[entry->second].line[side] = std::move(cost);
        }
    }
    const auto isCounted = [](const SampledKernel& kernel) {
        return kernel.listing && kernel.listing->function.counts;
    };
    const auto executed = [](const LinePair& pair) {
        return pair.counts ? std::max(pair.counts->base.executed, pair.counts->next.executed) : 0;
    };
    for (LinePair& pair : isCounted(kernels.base) && isCounted(kernels.next) ? std::span(pairs) : std::span<LinePair>())
        pair.counts = {pair.line.base.value_or(LineCost()).counts, pair.line.next.value_or(LineCost()).counts};
    std::erase_if(pairs, [&](const LinePair& pair) { return pair.largerNs() <= 0 && executed(pair) == 0; });
    std::ranges::stable_sort(pairs, std::greater{},
                             [&](const LinePair& pair) { return std::pair(pair.largerNs(), executed(pair)); });
    return pairs;
}

} // namespace wg
