#pragma once

#include "core/analysis/hotspots/hot_places.h"

// What the counts of one launch say about a function's accesses, loops and opcodes.

namespace wg {

/// Whether accesses take notably more sectors or wavefronts than they need.
bool isWasteful(const InstructionCounts& counts);

/// "32 sectors for 4", for each execution of one instruction. Empty unless it is wasteful.
std::string wasteInBrief(const Listing& listing, std::uint32_t instruction);

/// "8× ideal", where there is no room for more.
std::string wasteAsFactor(const InstructionCounts& counts);

/// "This load touches 32 sectors where 4 would do." Empty unless it is wasteful.
std::string describeWaste(const Listing& listing, std::uint32_t instruction);

/// Of these, the one with the most excess sectors and wavefronts, if any is wasteful.
std::optional<std::uint32_t> mostWasteful(const Listing& listing, std::span<const std::uint32_t> instructions);

/// Most excess first.
std::vector<HotPlace> wastefulAccesses(const ListingPtr& listing);

/// The listings of those functions that have counts.
std::vector<ListingPtr> countedListings(const Run& run, std::span<const HotFunction* const> functions,
                                        CodeLibrary& library, const std::atomic<bool>& cancelled = false);

/// A loop with all that lies between its head and its last branch back, inner loops too.
struct LoopCost {
    ListingPtr listing;
    ControlFlow::Loop loop;
    std::uint64_t iterations = 0; ///< How often a warp executed its head.
    Cost cost;
};

/// Those that ran, most instructions executed first.
std::vector<LoopCost> loopCosts(const ListingPtr& listing);

struct OpcodeCount {
    ListingPtr listing;
    std::string opcode;
    InstructionCounts counts;
    double share = 0; ///< Of the function's executed instructions.
};

/// Most executed first. Empty without SASS.
std::vector<OpcodeCount> opcodeMix(const ListingPtr& listing);

} // namespace wg
