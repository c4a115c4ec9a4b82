#include "core/analysis/hotspots/listing.h"

#include "core/analysis/hotspots/stall_reasons.h"

namespace wg {
namespace {

constexpr std::size_t mostPtxBytes = std::size_t{16} << 20;

class ListingBuilder {
public:
    ListingBuilder(const Run& run, Listing& listing) : m_run(run), m_listing(listing), m_code(*listing.code) {}

    void build()
    {
        std::vector<StallCounts> waits(m_code.instructions.size());
        for (const PcProfile& pc : m_listing.function.profile.pcs) {
            if (pc.pcOffset / instructionBytes < waits.size())
                waits[pc.pcOffset / instructionBytes].add(pc.stalls);
        }
        for (std::uint32_t i = 0; i < waits.size(); ++i)
            m_listing.instructions.push_back({i * instructionBytes, LineId(), {waits[i], waits[i]}});
        for (const PcProfile& pc : m_listing.function.profile.pcs) {
            if (pc.pcOffset / instructionBytes >= waits.size())
                m_listing.instructions.push_back({pc.pcOffset, LineId(), {pc.stalls, pc.stalls}});
        }

        if (m_listing.function.counts)
            addCounts(*m_listing.function.counts, waits.size());

        if (m_code.hasSass()) {
            const Blame blame(m_run, m_code, waits);
            m_listing.links = blame.links();
            moveBlame(blame);
            addLines();
            addRoutines(blame);
        } else {
            addLines();
        }
        for (ListedLine& line : m_listing.lines) {
            line.cost.waits.sort();
            line.cost.caused.sort();
        }
    }

private:
    /// The lines of one inline chain.
    struct Chain {
        LineId own;
        std::vector<LineId> outer; ///< The calls that `own` is inlined at.
        std::vector<LineId> all;   ///< Each once.
    };

    void addCounts(const CountedFunction& counted, std::size_t inCode)
    {
        std::vector<ListedInstruction>& instructions = m_listing.instructions;
        for (const auto& [offset, counts] : counted.byOffset) {
            if (offset / instructionBytes < inCode) {
                instructions[offset / instructionBytes].cost.counts.add(counts);
                continue;
            }
            auto outside = std::ranges::lower_bound(instructions, offset, {}, &ListedInstruction::offset);
            if (outside == instructions.end() || outside->offset != offset)
                outside = instructions.insert(outside, {offset});
            outside->cost.counts = counts;
        }
    }

    void moveBlame(const Blame& blame)
    {
        for (std::uint32_t i = 0; i < m_code.instructions.size(); ++i) {
            StallCounts& caused = m_listing.instructions[i].cost.caused;
            if (const StallCounts::Count reported = caused.of(m_run, issuingReason); reported.samples > 0)
                caused.remove(reported);
            if (const StallCounts::Count own = blame.issued(i); own.samples > 0)
                caused.add(own);
        }
        for (const BlameLink& link : m_listing.links) {
            m_listing.instructions[link.waiter].cost.caused.remove(link.count);
            m_listing.instructions[link.cause].cost.caused.add(link.count);
        }
        for (ListedInstruction& instruction : m_listing.instructions)
            instruction.cost.caused.sort();
    }

    ListedFile listedFile(const std::string& path) const
    {
        ListedFile file{path};
        if (m_code.linesArePtx) {
            file.path = ptxFileName;
            // A damaged table could name many sections, and a function's PTX is all in one.
            std::string text(m_listing.files.empty() ? m_code.cubin->cubin->section(path).substr(0, mostPtxBytes) : "");
            std::ranges::replace(text, '\0', '\n');
            file.source = std::make_shared<SourceFileRecord>(SourceFileRecord{file.path, std::move(text)});
        } else if (const auto source = m_run.sourceFiles.find(path); source != m_run.sourceFiles.end()) {
            file.source = source->second;
        }
        if (file.source)
            file.text = linesOf(*file.source);
        return file;
    }

    LineId lineOf(const Location& location)
    {
        const auto [file, isNewFile] = m_files.try_emplace(location.file, m_listing.files.size());
        if (isNewFile)
            m_listing.files.push_back(listedFile(m_code.cubin->lines.files()[location.file].path));
        const auto [line, isNew] = m_lines.try_emplace({file->second, location.line}, m_listing.lines.size());
        if (isNew)
            m_listing.lines.push_back({file->second, location.line});
        return line->second;
    }

    const Chain& chainOf(LocationId innermost)
    {
        const auto [entry, isNew] = m_chains.try_emplace(innermost);
        Chain& chain = entry->second;
        if (!isNew || !innermost.valid())
            return chain;
        const LineTable& table = m_code.cubin->lines;
        const LocationId own = ownLocation(table, innermost);
        for (LocationId id = innermost; id.valid(); id = table[id].caller) {
            if (table[id].line == 0)
                continue;
            const LineId line = lineOf(table[id]);
            const bool seen = std::ranges::find(chain.all, line) != chain.all.end();
            if (!seen)
                chain.all.push_back(line);
            if (!seen && chain.own.valid())
                chain.outer.push_back(line);
            if (id == own)
                chain.own = line;
        }
        return chain;
    }

    void charge(const Chain& chain, const Cost& cost)
    {
        if (!chain.own.valid())
            return;
        m_listing.lines[chain.own.index()].cost.waits.add(cost.waits);
        m_listing.lines[chain.own.index()].cost.caused.add(cost.caused);
        m_listing.lines[chain.own.index()].cost.counts.add(cost.counts);
        for (const LineId line : chain.outer)
            m_listing.lines[line.index()].inlinedSamples += cost.caused.samples;
    }

    void attach(const Chain& chain, std::uint32_t instruction)
    {
        m_listing.instructions[instruction].line = chain.own;
        for (const LineId line : chain.all)
            m_listing.lines[line.index()].instructions.push_back(instruction);
        if (chain.own.valid() && m_listing.spills(instruction))
            m_listing.lines[chain.own.index()].spills = true;
    }

    void addLines()
    {
        for (std::uint32_t i = 0; i < m_code.locations.size(); ++i) {
            const Chain& chain = chainOf(m_code.locations[i]);
            attach(chain, i);
            charge(chain, m_listing.instructions[i].cost);
        }
    }

    /// A routine's samples go to the lines that call it, by how often each does, and its counts to the busiest.
    void addRoutines(const Blame& blame)
    {
        for (const FunctionCode::Routine& routine : m_code.routines) {
            if (routine.begin == routine.end)
                continue;
            std::vector<const Chain*> callers;
            std::vector<double> weights;
            for (const std::uint32_t entry : m_code.flow.blockOf(routine.begin).entries) {
                if (m_code.instructions[entry].kind == InstructionKind::Call) {
                    callers.push_back(&chainOf(m_code.locations[entry]));
                    weights.push_back(blame.frequency(entry));
                }
            }
            if (callers.empty())
                continue;
            Cost total;
            const Chain& busiest = *callers[std::ranges::max_element(weights) - weights.begin()];
            for (std::uint32_t i = routine.begin; i < routine.end; ++i) {
                attach(busiest, i);
                charge(busiest, {.counts = m_listing.instructions[i].cost.counts});
                total.waits.add(m_listing.instructions[i].cost.waits);
                total.caused.add(m_listing.instructions[i].cost.caused);
            }
            std::vector<Cost> parts(callers.size());
            for (const auto side : {&Cost::waits, &Cost::caused}) {
                for (const StallCounts::Count& count : (total.*side).byReason) {
                    const std::vector<StallCounts::Count> divided = divideSamples(count, weights);
                    for (std::size_t i = 0; i < parts.size(); ++i)
                        (parts[i].*side).add(divided[i]);
                }
            }
            for (std::size_t i = 0; i < parts.size(); ++i)
                charge(*callers[i], parts[i]);
        }
        for (ListedLine& line : m_listing.lines)
            std::ranges::sort(line.instructions);
    }

    const Run& m_run;
    Listing& m_listing;
    const FunctionCode& m_code;
    std::map<std::uint32_t, std::uint32_t> m_files;
    std::map<std::pair<std::uint32_t, std::uint32_t>, LineId> m_lines;
    std::map<LocationId, Chain> m_chains;
};

} // namespace

std::string_view Listing::sass(std::uint32_t instruction) const
{
    return instruction < code->instructions.size() ? code->instructions[instruction].text : std::string_view();
}

bool Listing::spills(std::uint32_t instruction) const
{
    return instruction < code->instructions.size() &&
           code->instructions[instruction].kind == InstructionKind::LocalMemory;
}

std::vector<SourceLine> Listing::chain(std::uint32_t instruction) const
{
    return instruction < code->locations.size() ? inlineChain(code->cubin->lines, code->locations[instruction])
                                                : std::vector<SourceLine>();
}

std::string_view Listing::sourceText(LineId line) const
{
    if (!line.valid())
        return {};
    const std::vector<std::string_view>& text = files[(*this)[line].file].text;
    return (*this)[line].number <= text.size() ? text[(*this)[line].number - 1] : std::string_view();
}

std::string Listing::place(LineId line) const
{
    return line.valid() ? formatSourceLine(files[(*this)[line].file].path, (*this)[line].number) : "";
}

std::optional<std::uint32_t> Listing::instructionAt(std::uint32_t offset) const
{
    const auto found = std::ranges::lower_bound(instructions, offset, {}, &ListedInstruction::offset);
    if (found == instructions.end() || found->offset != offset)
        return std::nullopt;
    return static_cast<std::uint32_t>(found - instructions.begin());
}

ListingPtr makeListing(const Run& run, const HotFunction& function, FunctionCodePtr code)
{
    const auto listing = std::make_shared<Listing>(Listing{function, std::move(code)});
    ListingBuilder(run, *listing).build();
    return listing;
}

std::vector<ListingPtr> listingsOf(const Run& run, std::span<const HotFunction* const> functions, CodeLibrary& library,
                                   const std::atomic<bool>& cancelled)
{
    std::vector<CodeLibrary::Request> requests;
    for (const HotFunction* function : functions)
        requests.push_back({cubinImage(run, function->names), run[function->names.symbol]});
    const std::vector<FunctionCodePtr> codes = library.functions(requests, cancelled);
    std::vector<ListingPtr> listings;
    for (std::size_t i = 0; i < codes.size() && !cancelled; ++i)
        listings.push_back(makeListing(run, *functions[i], codes[i]));
    return listings;
}

ListingPtr ptxListing(const Run& run, const Listing& listing, CodeLibrary& library)
{
    FunctionCodePtr code = library.withPtxLines(listing.code, run[listing.function.names.symbol]);
    return code ? makeListing(run, listing.function, std::move(code)) : nullptr;
}

std::vector<BlamePartner> partnersOf(const Listing& listing, std::span<const std::uint32_t> instructions, Side side)
{
    std::map<std::uint32_t, StallCounts> sums;
    for (const BlameLink& link : listing.links) {
        if (std::ranges::binary_search(instructions, side == Side::Waits ? link.waiter : link.cause))
            sums[side == Side::Waits ? link.cause : link.waiter].add(link.count);
    }
    std::vector<BlamePartner> partners;
    for (auto& [instruction, stalls] : sums) {
        stalls.sort();
        partners.push_back({instruction, std::move(stalls)});
    }
    std::ranges::stable_sort(partners, std::greater(), [](const BlamePartner& p) { return p.stalls.samples; });
    return partners;
}

std::optional<std::uint32_t> mainCause(const Listing& listing, std::uint32_t waiter)
{
    std::map<std::uint32_t, std::uint64_t> byCause;
    std::uint64_t moved = 0;
    for (const BlameLink& link : std::ranges::equal_range(listing.links, waiter, {}, &BlameLink::waiter)) {
        byCause[link.cause] += link.count.samples;
        moved += link.count.samples;
    }
    if (2 * moved <= listing.instructions[waiter].cost.waits.samples)
        return std::nullopt;
    return std::ranges::max_element(byCause, {}, [](const auto& entry) { return entry.second; })->first;
}

} // namespace wg
