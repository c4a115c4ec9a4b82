#include "core/analysis/hotspots/hot_places.h"

namespace wg {
namespace {

std::vector<HotPlace> rank(const std::vector<ListingPtr>& listings, auto member, Side side, bool withCounts)
{
    std::vector<HotPlace> places;
    for (const ListingPtr& listing : listings) {
        const auto& rows = (*listing).*member;
        for (std::uint32_t i = 0; i < rows.size(); ++i) {
            if (rows[i].cost.waits.samples > 0 || rows[i].cost.caused.samples > 0 ||
                (withCounts && rows[i].cost.counts.executed > 0))
                places.push_back({listing, i, estimate(listing->function, rows[i].cost[side].samples)});
        }
    }
    std::ranges::stable_sort(places, std::greater(), [member](const HotPlace& place) {
        return std::tuple(place.estimate.timeNs.value_or(0), place.estimate.samples,
                          ((*place.listing).*member)[place.index].cost.counts.executed);
    });
    return places;
}

std::vector<std::uint32_t> hottest(const auto& rows, Side side)
{
    std::vector<std::uint32_t> order;
    for (std::uint32_t i = 0; i < rows.size(); ++i) {
        if (rows[i].cost[side].samples > 0)
            order.push_back(i);
    }
    std::ranges::stable_sort(order, std::greater(), [&](std::uint32_t i) { return rows[i].cost[side].samples; });
    return order;
}

} // namespace

std::vector<HotPlace> hotLines(const Run& run, std::span<const HotFunction* const> functions, Side side,
                               CodeLibrary& library, const std::atomic<bool>& cancelled)
{
    std::vector<const HotFunction*> wanted;
    std::ranges::copy_if(functions, std::back_inserter(wanted), [&](const HotFunction* function) {
        const ImagePtr image = cubinImage(run, function->names);
        return (function->samples() > 0 || function->counts) && image && !library.open(image)->lines.empty();
    });
    return rank(listingsOf(run, wanted, library, cancelled), &Listing::lines, side, true);
}

std::vector<HotPlace> hotInstructions(const Run& run, std::span<const HotFunction* const> functions, Side side,
                                      CodeLibrary& library, const std::atomic<bool>& cancelled)
{
    std::vector<const HotFunction*> wanted;
    std::ranges::copy_if(functions, std::back_inserter(wanted), &HotFunction::samples);
    return rank(listingsOf(run, wanted, library, cancelled), &Listing::instructions, side, false);
}

std::vector<std::uint32_t> hottestLines(const Listing& listing, Side side)
{
    return hottest(listing.lines, side);
}

std::vector<std::uint32_t> hottestInstructions(const Listing& listing, Side side)
{
    return hottest(listing.instructions, side);
}

} // namespace wg
