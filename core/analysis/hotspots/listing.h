#pragma once

#include "core/analysis/hotspots/blame.h"
#include "core/analysis/hotspots/hotspots.h"
#include "core/analysis/hotspots/source_lines.h"

namespace wg {

/// Each sample is counted once on either side, so the two have the same total over a function.
enum class Side : std::uint8_t {
    Waits,  ///< Where it was taken.
    Caused, ///< Where it is blamed. Without SASS that is the same place.
};

struct Cost {
    StallCounts waits;
    StallCounts caused;
    InstructionCounts counts; ///< All 0 unless the function has them.

    const StallCounts& operator[](Side side) const { return side == Side::Waits ? waits : caused; }
};

using LineId = Id<struct ListedLineTag>;

struct ListedInstruction {
    std::uint32_t offset = 0;
    LineId line; ///< By ownLocation(). In a compiler's routine, the line that calls it most.
    Cost cost;
};

struct ListedLine {
    std::uint32_t file = 0; ///< An index into Listing::files.
    std::uint32_t number = 0;
    Cost cost;
    std::vector<std::uint32_t> instructions; ///< All that it is in the inline chain of, so more than `cost` counts.
    std::uint64_t inlinedSamples = 0;        ///< Caused on other lines, in the calls inlined here.
    bool spills = false;
};

constexpr std::string_view ptxFileName = "PTX";

struct ListedFile {
    std::string path;
    std::shared_ptr<const SourceFileRecord> source; ///< Null if it is not embedded.
    std::vector<std::string_view> text;             ///< The lines of `source`.
};

/// One function's instructions and source lines, with what each cost.
struct Listing {
    HotFunction function;
    FunctionCodePtr code;
    std::vector<ListedInstruction> instructions; ///< Those of `code`, then any sampled PC that lies outside it.
    std::vector<ListedLine> lines;
    std::vector<ListedFile> files; ///< Those that `lines` are in.
    std::vector<BlameLink> links;  ///< In order of waiter.

    const ListedLine& operator[](LineId id) const { return lines[id.index()]; }

    /// Each is empty, or false, where the code or the source is not known.
    std::string_view sass(std::uint32_t instruction) const;
    bool spills(std::uint32_t instruction) const;
    std::vector<SourceLine> chain(std::uint32_t instruction) const;
    std::string_view sourceText(LineId line) const;
    std::string place(LineId line) const;

    std::optional<std::uint32_t> instructionAt(std::uint32_t offset) const;
};

using ListingPtr = std::shared_ptr<const Listing>;

ListingPtr makeListing(const Run& run, const HotFunction& function, FunctionCodePtr code);

/// Disassembles what the library does not yet have, which takes half a second or more.
std::vector<ListingPtr> listingsOf(const Run& run, std::span<const HotFunction* const> functions, CodeLibrary& library,
                                   const std::atomic<bool>& cancelled = false);

/// The same by the lines of the PTX that a cubin with line info carries; null if it has none. For NVRTC, which keeps
/// no source anywhere, this is often all there is.
ListingPtr ptxListing(const Run& run, const Listing& listing, CodeLibrary& library);

/// The other end of the links that touch some instructions.
struct BlamePartner {
    std::uint32_t instruction = 0;
    StallCounts stalls;
};

/// With Side::Waits what the instructions wait for, with Side::Caused what waits for them. Most samples first.
/// `instructions` are in order.
std::vector<BlamePartner> partnersOf(const Listing& listing, std::span<const std::uint32_t> instructions, Side side);

/// If most of an instruction's samples are blamed on others, the one that gets the most.
std::optional<std::uint32_t> mainCause(const Listing& listing, std::uint32_t waiter);

} // namespace wg
