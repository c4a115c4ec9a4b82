#include "core/compare/line_pairs.h"

#include "core/base/text.h"

#include <numeric>

namespace wg {
namespace {

LineCost costOf(const SampledKernel& kernel, LineId id)
{
    const Listing& listing = *kernel.listing;
    const StallCounts& stalls = listing[id].cost.caused;
    LineCost cost{listing.place(id), std::string(trim(listing.sourceText(id))),
                  estimate(listing.function, stalls.samples).ofFunction};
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
    std::erase_if(pairs, [](const LinePair& pair) { return pair.largerNs() <= 0; });
    std::ranges::stable_sort(pairs, std::greater{}, &LinePair::largerNs);
    return pairs;
}

} // namespace wg
