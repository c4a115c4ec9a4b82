#include "core/analysis/hotspots/instruction_counts.h"

#include <fmt/format.h>

namespace wg {
namespace {

/// Less comes from the edges of an array, or from rows that do not begin at a sector.
constexpr double notableExcess = 0.3;

std::uint64_t excessOf(const InstructionCounts& counts)
{
    return counts.excessSectors() + counts.excessWavefronts();
}

/// An asynchronous copy has both. The larger excess stands for it.
struct Waste {
    bool isShared = false;
    std::string used; ///< For each execution.
    std::string ideal;
    double factor = 0;

    explicit Waste(const InstructionCounts& counts) : isShared(counts.excessWavefronts() > counts.excessSectors())
    {
        const auto each = [&](std::uint64_t sum) {
            return fmt::format("{:.3g}", static_cast<double>(sum) /
                                             static_cast<double>(std::max<std::uint64_t>(counts.executed, 1)));
        };
        used = each(isShared ? counts.wavefronts : counts.sectors);
        ideal = each(isShared ? counts.idealWavefronts : counts.idealSectors);
        factor =
            static_cast<double>(isShared ? counts.wavefronts : counts.sectors) /
            static_cast<double>(std::max<std::uint64_t>(isShared ? counts.idealWavefronts : counts.idealSectors, 1));
    }
};

const char* accessName(std::string_view sass)
{
    const std::string_view opcode = splitInstruction(sass).opcode;
    if (opcodeFacts(opcode).kind == InstructionKind::AsyncCopy)
        return "copy";
    if (opcode.starts_with("ATOM") || opcode.starts_with("RED"))
        return "atomic";
    if (opcode.starts_with("LD"))
        return "load";
    return opcode.starts_with("ST") ? "store" : "access";
}

} // namespace

bool isWasteful(const InstructionCounts& counts)
{
    return static_cast<double>(counts.excessSectors()) > notableExcess * static_cast<double>(counts.idealSectors) ||
           static_cast<double>(counts.excessWavefronts()) > notableExcess * static_cast<double>(counts.idealWavefronts);
}

std::string wasteInBrief(const Listing& listing, std::uint32_t instruction)
{
    const InstructionCounts& counts = listing.instructions[instruction].cost.counts;
    if (!isWasteful(counts))
        return {};
    const Waste waste(counts);
    return fmt::format("{} {} for {}", waste.used, waste.isShared ? "wavefronts" : "sectors", waste.ideal);
}

std::string wasteAsFactor(const InstructionCounts& counts)
{
    return fmt::format("{:.2g}× ideal", Waste(counts).factor);
}

std::string describeWaste(const Listing& listing, std::uint32_t instruction)
{
    const InstructionCounts& counts = listing.instructions[instruction].cost.counts;
    if (!isWasteful(counts))
        return {};
    const Waste waste(counts);
    const char* name = accessName(listing.sass(instruction));
    return waste.isShared ? fmt::format("This {} takes {} wavefronts of shared memory where {} would do.", name,
                                        waste.used, waste.ideal)
                          : fmt::format("This {} touches {} sectors where {} would do.", name, waste.used, waste.ideal);
}

std::optional<std::uint32_t> mostWasteful(const Listing& listing, std::span<const std::uint32_t> instructions)
{
    const auto excess = [&](std::uint32_t i) {
        const InstructionCounts& counts = listing.instructions[i].cost.counts;
        return isWasteful(counts) ? excessOf(counts) : 0;
    };
    const auto worst = std::ranges::max_element(instructions, {}, excess);
    return worst != instructions.end() && excess(*worst) > 0 ? std::optional(*worst) : std::nullopt;
}

std::vector<ListingPtr> countedListings(const Run& run, std::span<const HotFunction* const> functions,
                                        CodeLibrary& library, const std::atomic<bool>& cancelled)
{
    std::vector<const HotFunction*> counted;
    std::ranges::copy_if(functions, std::back_inserter(counted), [](const HotFunction* f) { return !!f->counts; });
    return listingsOf(run, counted, library, cancelled);
}

std::vector<HotPlace> wastefulAccesses(const ListingPtr& listing)
{
    std::vector<HotPlace> places;
    for (std::uint32_t i = 0; i < listing->instructions.size(); ++i) {
        if (const Cost& cost = listing->instructions[i].cost; isWasteful(cost.counts))
            places.push_back({listing, i, estimate(listing->function, cost.caused.samples)});
    }
    std::ranges::stable_sort(places, std::greater(), [&](const HotPlace& place) {
        return excessOf(listing->instructions[place.index].cost.counts);
    });
    return places;
}

std::vector<LoopCost> loopCosts(const ListingPtr& listing)
{
    std::vector<LoopCost> loops;
    for (const ControlFlow::Loop& loop : listing->code->flow.loops()) {
        LoopCost sum{listing, loop, listing->instructions[loop.head].cost.counts.executed};
        for (std::uint32_t i = loop.head; i <= loop.last; ++i) {
            const Cost& cost = listing->instructions[i].cost;
            sum.cost.waits.add(cost.waits);
            sum.cost.caused.add(cost.caused);
            sum.cost.counts.add(cost.counts);
        }
        sum.cost.waits.sort();
        sum.cost.caused.sort();
        if (sum.iterations > 0)
            loops.push_back(std::move(sum));
    }
    std::ranges::stable_sort(loops, std::greater(), [](const LoopCost& loop) { return loop.cost.counts.executed; });
    return loops;
}

std::vector<OpcodeCount> opcodeMix(const ListingPtr& listing)
{
    std::map<std::string_view, InstructionCounts> sums;
    double all = 0;
    for (std::uint32_t i = 0; i < listing->instructions.size(); ++i) {
        const InstructionCounts& counts = listing->instructions[i].cost.counts;
        all += static_cast<double>(counts.executed);
        if (counts.executed > 0 && !listing->sass(i).empty())
            sums[splitInstruction(listing->sass(i)).opcode].add(counts);
    }
    std::vector<OpcodeCount> mix;
    for (const auto& [opcode, counts] : sums)
        mix.push_back({listing, std::string(opcode), counts, static_cast<double>(counts.executed) / all});
    std::ranges::stable_sort(mix, std::greater(), &OpcodeCount::share);
    return mix;
}

} // namespace wg
