#pragma once

#include "core/analysis/hotspots/listing.h"

// Lines and instructions of many functions in one ranking, by estimated time.

namespace wg {

struct HotPlace {
    ListingPtr listing;
    std::uint32_t index = 0; ///< Into the listing's lines or its instructions.
    Estimate estimate;
};

inline const ListedInstruction& instructionOf(const HotPlace& place)
{
    return place.listing->instructions[place.index];
}

/// The lines with counts or with samples on either side, ranked by one side. Only functions with line info are
/// disassembled.
std::vector<HotPlace> hotLines(const Run& run, std::span<const HotFunction* const> functions, Side side,
                               CodeLibrary& library, const std::atomic<bool>& cancelled = false);

/// Likewise the instructions with samples. Every function with samples is disassembled.
std::vector<HotPlace> hotInstructions(const Run& run, std::span<const HotFunction* const> functions, Side side,
                                      CodeLibrary& library, const std::atomic<bool>& cancelled = false);

/// The indices of a listing's lines or instructions that have samples on that side, most first.
std::vector<std::uint32_t> hottestLines(const Listing& listing, Side side);
std::vector<std::uint32_t> hottestInstructions(const Listing& listing, Side side);

} // namespace wg
